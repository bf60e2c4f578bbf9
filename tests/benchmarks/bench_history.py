"""How long `tui-loop history` takes to open, with 1,000 runs in 20 projects."""

import time

import pexpect

from tests.benchmarks.measure import TUI_LOOP, Row, medians, seconds
from tests.support.project import Project
from tests.support.records import add_run


def first_paint(project, text):
    began = time.perf_counter()
    child = pexpect.spawn(TUI_LOOP, ["history"], cwd=project.root, env=project.env)
    child.expect(text)
    took = time.perf_counter() - began
    child.close(force=True)
    return took


def table(project):
    return seconds([TUI_LOOP, "history"], cwd=project.root, env=project.env)


def rows(folder):
    empty, full = Project(folder / "empty"), Project(folder / "full")
    for number in range(1000):
        add_run(full, f"run-{number:04}", f"Task {number}", place=f"project-{number % 20}")
    timers = {
        "screen": (lambda: first_paint(full, "Task 999"), lambda: first_paint(empty, "No run")),
        "table": (lambda: table(full), lambda: table(empty)),
    }
    for name, pair in timers.items():
        ours, baseline = medians(7, *pair)
        result = f"{ours:.2f} s; {baseline:.2f} s with no runs"
        yield Row(f"history {name}, 1,000 runs", result, "under 1 s", ours < 1)
