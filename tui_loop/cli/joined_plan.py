"""Plan mode, joined with the modes that take part in a plan run."""

from __future__ import annotations

from tui_loop.engine.run.run import Run
from tui_loop.modes.audit.main import after_plan
from tui_loop.modes.audit.resume import wants_audit
from tui_loop.modes.heal.main import heal
from tui_loop.modes.heal.wrapping import AutoWrap
from tui_loop.modes.plan.hooks import PlanHooks
from tui_loop.modes.plan.main import run_plan
from tui_loop.modes.review.reviewer import reviewing
from tui_loop.plan.file import PlanFile

_HOOKS = PlanHooks(
    wants_audit=wants_audit,
    audit=after_plan,
    reviewing=reviewing,
    repair_crashes=heal,
    after_tasks=lambda space: AutoWrap(space).if_runnable,
)


async def run_joined_plan(run: Run, file: PlanFile, *, watch: bool = False) -> str:
    return await run_plan(run, file, _HOOKS, watch=watch)
