"""The subtasks that hold what is left of a task, once a session has done a part of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tui_loop.plan.file import PlanFile
from tui_loop.plan.model import Task

MOST_LEVELS = 3
MOST_PARTS = 20  # under one task of the person's, at all levels

Parts = Mapping[str, Sequence[str]]  # the titles of new subtasks, by their task's key


def why_not_split(file: PlanFile, task: Task, titles: Sequence[str]) -> str | None:
    """Return why the task cannot get these subtasks, or None if it can."""
    whole = _counted_from(task)
    if task.depth - whole.depth >= MOST_LEVELS:
        return f"Task {whole.label} has been split {MOST_LEVELS} levels deep, and keeps growing"
    if sum(each.is_part for each in whole.descendants()) + len(titles) > MOST_PARTS:
        return f"Task {whole.label} would have more than {MOST_PARTS} parts"
    before = set(file.read().by_key)
    after = file.in_memory(file.data).add_parts(task, titles)
    added = [each for each in after.tasks if each.key not in before]
    is_in_place = all(each.parent and each.parent.key == task.key for each in added)
    if len(added) != len(titles) or not is_in_place or after.faults:
        return f"The plan's text around task {task.label} leaves no place for subtasks"
    return None


def _counted_from(task: Task) -> Task:
    """Return the task whose parts count toward the bounds. A person's answer starts them anew."""
    while task.is_part and task.parent and not task.questions:
        task = task.parent
    return task


def add(file: PlanFile, parts: Parts) -> None:
    """Add the subtasks, unless their task is gone or has them already."""
    for key, titles in parts.items():
        task = file.read().by_key.get(key)
        if task and not any(each.is_part and each.is_unfinished for each in task.children):
            file.add_parts(task, titles)


def added_to(file: PlanFile, data: bytes, parts: Parts) -> bytes:
    """Return `data`, a version of this plan, with the subtasks."""
    if not parts:
        return data
    copy = file.in_memory(data)
    add(copy, parts)
    return copy.data
