"""The runs of one plan that belong together, and which of their commits the person has reviewed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from tui_loop.protocol import events as ev
from tui_loop.protocol.view import RunView
from tui_loop.records import record, store
from tui_loop.records.record import RunInfo

_LONGEST_BREAK = 12 * 3600
_REVIEWED = "reviewed.json"
_MOST_REVIEWED = 5000


class PastRun(NamedTuple):
    info: RunInfo
    events: list[ev.Event]  # without output

    @property
    def ended(self) -> float:
        """When it ended, or was last heard of."""
        return self.info.ended or (self.events[-1].time if self.events else self.info.started)

    @property
    def has_worked(self) -> bool:
        """Whether it has worked on anything but the audit."""
        jobs = (event for event in self.events if isinstance(event, ev.JobStarted))
        return any(not job.item.startswith(ev.AUDIT_ITEMS) for job in jobs)


def plan_runs(state_dir: Path, is_ours: Callable[[RunInfo], bool]) -> Iterator[PastRun]:
    """Return the runs of plans, undo and redo that `is_ours` accepts, the latest first."""
    for folder in reversed(record.run_folders(state_dir)):
        info = record.read_info(folder)
        if info and info.traits.is_on_plan and is_ours(info):
            yield PastRun(info, list(record.read_events(folder, [ev.Output, ev.CheckOutput])))


def latest_group(
    latest_first: Iterator[PastRun], longest_break: float = _LONGEST_BREAK
) -> list[PastRun]:
    """Return the latest runs that belong together, oldest first.

    A group begins when work starts after the plan was finished, or after a long break. An undo,
    a redo, an audit, or a run that found nothing to do, begins none.
    """
    group: list[PastRun] = []
    may_begin = False  # with the earliest run that was taken so far
    for run in latest_first:
        if may_begin:
            is_finished = run.info.code == 0 and not RunView(run.events).remaining
            if is_finished or group[-1].info.started - run.ended > longest_break:
                break
        group.append(run)
        may_begin = run.info.traits.runs_plan and (may_begin or run.has_worked)
    return group[::-1]


class _Reviewed(store.Stored):
    marks: list[str] = []


def reviewed(state_dir: Path) -> list[str]:
    stored = store.load_if_whole(state_dir / _REVIEWED, _Reviewed)
    return stored.marks if stored else []


def mark_reviewed(state_dir: Path, mark: str, is_reviewed: bool) -> None:
    marks = [each for each in reviewed(state_dir) if each != mark]
    if is_reviewed:
        marks.append(mark)
    store.save(state_dir / _REVIEWED, _Reviewed(marks[-_MOST_REVIEWED:]))
