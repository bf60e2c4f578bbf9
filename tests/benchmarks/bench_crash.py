"""What the crash-reporting block adds to a Python app's start."""

import sys

from tests.benchmarks.measure import Row, medians, seconds
from tui_loop.crash import wrap

APP = b"print('hello')\n"


def rows(folder):
    (folder / "plain.py").write_bytes(APP)
    (folder / "main.py").write_bytes(APP)
    for name, data in wrap.wrapped_files(folder, "main.py").items():
        (folder / name).write_bytes(data)
    plain, wrapped = medians(
        15,
        lambda: seconds([sys.executable, folder / "plain.py"], env={}),
        lambda: seconds([sys.executable, folder / "main.py"], env={}),
    )
    yield Row(
        "start of a wrapped Python app",
        f"{wrapped * 1000:.0f} ms, against {plain * 1000:.0f} ms unwrapped",
        "under 100 ms more",
        wrapped - plain < 0.1,
    )
