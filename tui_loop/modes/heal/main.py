"""Plan mode's entry to self-healing. With nothing captured, it only tests for three files."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tui_loop.crash import captured
from tui_loop.plan.file import PlanFile

if TYPE_CHECKING:
    from tui_loop.engine.tasks.runner import TaskRunner


def has_only_crashes(project: Path, file: PlanFile) -> bool:
    """Return whether there are crashes and no tasks.

    A missing plan not named PLAN.md is likely a typo.
    """
    if not captured.exists(project):
        return False
    no_tasks = not file.read().tasks if file.path.exists() else file.path.name == "PLAN.md"
    return no_tasks and bool(captured.load(project))


async def offer_repair(runner: TaskRunner) -> Callable[[], Awaitable[str | None]] | None:
    """Ask whether to repair captured crashes, and return the repair if so."""
    if not captured.exists(runner.run.checkout.project):
        return None
    from tui_loop.modes.heal.offer import offer
    from tui_loop.modes.heal.repair import repair

    crashes = await offer(runner.run, runner.plan_guard.current())
    return partial(repair, runner, crashes) if crashes else None
