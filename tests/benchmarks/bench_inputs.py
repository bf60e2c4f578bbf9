"""The time to read each kind of input, at its usual size and at ten times that."""

import gc
import statistics
import tempfile
import time
from pathlib import Path

from tests.benchmarks.measure import Row
from tests.support.large_inputs import INPUTS

MOST = 20  # linear growth gives 10, and quadratic growth 100


def cpu_seconds(make, folder, size):
    samples = []
    for extra in range(3):  # each round has another text, so no cache helps it
        read = make(Path(tempfile.mkdtemp(dir=folder)), size + extra)
        # A full collection would walk the benchmark's own objects, and only in the large rounds.
        gc.collect()
        gc.freeze()
        began = time.process_time()
        read()
        samples.append(time.process_time() - began)
        gc.unfreeze()
    return statistics.median(samples)


def rows(folder):
    for name, (size, make) in INPUTS.items():
        usual, large = (cpu_seconds(make, folder, each) for each in (size, size * 10))
        result = f"{usual * 1000:.1f} ms for {size:,}, {large * 1000:.1f} ms for {size * 10:,}"
        yield Row(name, f"{result}: {large / usual:.1f}x", f"{MOST}x", large <= usual * MOST)
