"""How long a plan may take and what it may cost, going by the project's own past tasks."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tui_loop.protocol.activity import Usage
from tui_loop.protocol.events import CheckOutput, JobEnded, Output, SessionEnded
from tui_loop.records import record

_TASKS_READ = 50
_RUNS_READ = 50


@dataclass(frozen=True, slots=True)
class Estimate:
    past_tasks: int
    seconds: tuple[float, float]
    cost: tuple[float, float] | None  # in dollars, if the sessions reported any


def estimate(state_dir: Path, project: Path, tasks: int) -> Estimate | None:
    """Return the ranges for that many tasks, one at a time, or None if there are no past ones."""
    past = list(islice(_past_tasks(state_dir, project), _TASKS_READ))
    if not past or not tasks:
        return None
    costs = [cost for _, cost in past if cost is not None]
    seconds = _range([seconds for seconds, _ in past], tasks)
    return Estimate(len(past), seconds, _range(costs, tasks) if costs else None)


def _range(values: list[float], count: int) -> tuple[float, float]:
    """Return a range for the sum of `count` more values. A few past ones say little."""
    mean = statistics.fmean(values)
    if len(values) < 4:
        return count * mean / 2, count * mean * 2
    low, _, high = statistics.quantiles(values, method="inclusive")
    return count * min(low, mean), count * max(high, mean)


def _past_tasks(state_dir: Path, project: Path) -> Iterator[tuple[float, float | None]]:
    """Yield the time and cost of each task that had a session and an end, newest run first."""
    for folder in record.run_folders(state_dir)[::-1][:_RUNS_READ]:
        info = record.read_info(folder)
        if not info or not info.traits.is_on_plan or info.project != str(project):
            continue
        spent: dict[str, Usage] = {}
        worked_on: set[str] = set()
        for event in record.read_events(folder, without=(Output, CheckOutput)):
            if isinstance(event, SessionEnded):
                spent[event.item] = spent.get(event.item, Usage()) + event.usage
                if event.role == "worker":
                    worked_on.add(event.item)
            elif isinstance(event, JobEnded):
                usage = spent.pop(event.item, Usage())
                if event.item in worked_on and event.ending in ("done", "failed"):
                    yield event.seconds, usage.cost
