"""The way in from plan mode. With nothing captured, it costs three looks at the disk."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from tui_loop.crash import captured
from tui_loop.plan.file import PlanFile

if TYPE_CHECKING:
    from tui_loop.engine.tasks.runner import TaskRunner


def has_only_crashes(project: Path, file: PlanFile) -> bool:
    """Whether there are crashes and no tasks. A missing plan of another name is likely a slip."""
    if not captured.exists(project):
        return False
    no_tasks = not file.read().tasks if file.path.exists() else file.path.name == "PLAN.md"
    return no_tasks and bool(captured.load(project))


async def heal(runner: TaskRunner) -> str | None:
    """The run's last word if it was spent on crashes; None if the plan should run."""
    if not captured.exists(runner.space.project):
        return None
    from tui_loop.modes.heal.repair import repair

    return await repair(runner)
