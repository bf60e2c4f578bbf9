"""What four lanes save on twelve independent tasks."""

from tests.benchmarks.bench_loop import NEW_FILE_AGENT, Bench, where
from tests.benchmarks.measure import TUI_LOOP, Row, seconds


def rows(folder):
    project = Bench(folder).project(12, f"sleep 3; {NEW_FILE_AGENT}", tag="[P] ")
    took = seconds([TUI_LOOP, "--jobs", "4"], **where(project))
    summed = sum(event["seconds"] for event in project.events("session_ended"))
    result = f"{took:.1f} s, the sessions summed {summed:.1f} s: {summed / took:.2f}x faster"
    yield Row("Twelve 3-second tasks on four lanes", result, "at least 3.2x", summed / took >= 3.2)
