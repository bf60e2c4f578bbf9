"""Whether the person wrote a task. Only then may it run a command unasked, or grant a right."""

from __future__ import annotations

from collections.abc import Sequence

from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.plan import actions
from tui_loop.plan.model import Task
from tui_loop.plan.parse import parse
from tui_loop.plan.syntax import ALLOW_CONFIG
from tui_loop.repo.log import edits_mentioning

_LINES_THAT_NEED_TRUST = f"AUTO:|accept:|{ALLOW_CONFIG}"


async def is_from_a_session(space: Workspace, task: Task) -> bool:
    return actions.is_gated(task) or await _was_committed_by_a_job(space, task)


async def person_allows_config(space: Workspace, tasks: Sequence[Task]) -> bool:
    """Return whether the person has tagged one of these tasks `[ALLOW:config]`."""
    for task in tasks:
        if ALLOW_CONFIG in task.tags and not await is_from_a_session(space, task):
            return True
    return False


async def _was_committed_by_a_job(space: Workspace, task: Task) -> bool:
    """A workflow's or a supervised session may edit the plan, so only the history can tell."""
    if space.target.plan_path is None:
        return False
    edits = await edits_mentioning(space.git, _LINES_THAT_NEED_TRUST, space.target.plan_path)
    for patch, is_from_a_job in edits:
        if _boxes_like(task, patch, "+") > _boxes_like(task, patch, "-"):
            return is_from_a_job
    return False


def _boxes_like(task: Task, patch: str, sign: str) -> int:
    """Count the boxes with this task's title among the patch's added or removed lines."""
    lines = (line[1:].lstrip() for line in patch.split("\n") if line.startswith(sign))
    return sum(box.title == task.title for line in lines for box in parse(line).tasks)
