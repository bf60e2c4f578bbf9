"""Leaving out the work that a list's own tool would not start, and all that waits for it."""

from __future__ import annotations

import re
from collections import defaultdict

from tui_loop.plan.importing.model import ForeignList, ForeignTask
from tui_loop.text import listing, one_line

CANCELLED = "cancelled"
_DONE = ("done", "completed", "closed")
_READY = ("", "pending", "open", "todo", "to do", "not started", "in progress")
_IN_WORDS = {"canceled": CANCELLED, "review": "in review"}
_WAITING = "waiting for work that is left out"
_UNDER_DONE = "open under a task that is done"
_MOST_NAMED = 100


def read_status(status: str | None) -> tuple[bool, str]:
    """Return whether a task is done, and why it is held back if it is.

    The tools start only the statuses that they know as ready, so any other one holds.
    """
    word = one_line(re.sub(r"[-_]", " ", status or ""), 40).casefold()
    if word in _DONE:
        return True, ""
    if word in _READY:
        return False, ""
    return False, _IN_WORDS.get(word, word)


def leave_out_held(found: ForeignList) -> None:
    """Remove the held tasks from the list, and add a sentence for each reason."""
    everything = [each for task in found.tasks for each in task.with_subtasks()]
    for task in everything:
        is_empty = not (task.title.strip() or task.details or task.criteria or task.subtasks)
        if is_empty and not task.done:  # Cursor saves a row that was added and left blank
            task.held = "empty"
        for subtask in task.subtasks:
            if task.done and not (subtask.done or subtask.held):
                subtask.held = _UNDER_DONE
    _spread(everything)
    named: dict[str, list[str]] = defaultdict(list)
    for task in everything:
        if task.held and not task.done:
            named[task.held].append(f"{task.id} ({one_line(task.title, 50)})")
    found.left_out[:0] = [
        f"Left out, as {why}: {listing(names, _MOST_NAMED)}." for why, names in named.items()
    ]
    found.held = [task for task in everything if task.held]
    gone = {task.id for task in found.held}
    found.tasks = [task for task in found.tasks if not task.held]
    for task in everything:
        task.subtasks = [each for each in task.subtasks if not each.held]
        task.needs = [need for need in task.needs if need not in gone]


def _spread(everything: list[ForeignTask]) -> None:
    """Hold each task that is under a held one, needs one, or has no other work left."""
    parents = {each: task for task in everything for each in task.subtasks}
    needed_by: dict[str, list[ForeignTask]] = defaultdict(list)
    open_subtasks: dict[ForeignTask, int] = defaultdict(int)
    for task in everything:
        if task.done:
            continue
        for need in task.needs:
            needed_by[need].append(task)
        if task in parents and task.held != CANCELLED:
            open_subtasks[parents[task]] += 1
    pending = [task for task in everything if task.held]
    cancelled = {task for task in pending if task.held == CANCELLED}

    def hold(task: ForeignTask, why: str) -> None:
        if not task.held:
            task.held = why
            pending.append(task)

    while pending:
        task = pending.pop()
        for subtask in task.subtasks:
            hold(subtask, task.held)
        if task.done:
            continue
        for waiting in needed_by.pop(task.id, ()):
            hold(waiting, _WAITING)
        if task in cancelled or task not in parents or parents[task].done:
            continue
        # Without its subtasks, a parent would run as one task, and do their work after all.
        open_subtasks[parents[task]] -= 1
        if not open_subtasks[parents[task]]:
            hold(parents[task], _WAITING)
        while task in parents and not (task := parents[task]).done:  # none of these can finish
            for waiting in needed_by.pop(task.id, ()):
                hold(waiting, _WAITING)
