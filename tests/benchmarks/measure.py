"""What the benchmarks share. Each `bench_*.py` has `rows(folder)`, which yields Rows."""

import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

TUI_LOOP = str(Path(sys.executable).with_name("tui-loop"))


@dataclass(frozen=True)
class Row:
    measure: str
    result: str  # ours, beside its baseline
    target: str
    holds: bool


def seconds(command, **options):
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **options)
    return time.perf_counter() - began


def medians(rounds, *timers):
    """Run the timers in turn, so that a busy moment on the machine falls on all of them."""
    samples = [[timer() for timer in timers] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]
