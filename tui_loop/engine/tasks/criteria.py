"""A task's criteria: those that no verdict has found met are left to the person."""

from __future__ import annotations

from tui_loop.engine.job.job import Attempt
from tui_loop.engine.job.judgment import Criterion
from tui_loop.engine.tasks import briefing
from tui_loop.plan.model import Task
from tui_loop.plan.naming import named
from tui_loop.plan.syntax import TO_VERIFY


def criteria_among(boxes: list[Task], names: list[str]) -> list[Criterion]:
    pairs = zip(names, boxes, strict=True)
    return [Criterion(name, briefing.written(box)) for name, box in pairs if box.criterion_of]


def leave_unverified_to_person(attempt: Attempt) -> None:
    """Tag the criteria that the task's commit has left open, so that they cost no session."""
    job, guard = attempt.job, attempt.job.space.plan_guard
    if guard is None:
        return
    boxes = [
        box
        for box in guard.find(attempt.unverified)
        if box.state == "open" and box.criterion_of and not any(box.criterion_of.unfinished_work())
    ]
    if untagged := [box for box in boxes if not box.awaits_verifying]:
        guard.edit(lambda file: file.tag(untagged, f"[{TO_VERIFY}]"))
    if boxes:
        text = f"Criteria of {job.label} stay open, for you to verify: {named(boxes)}."
        job.run.notice(text, "warning", item=job.item, summary=True)
