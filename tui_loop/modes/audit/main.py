"""The audit as a command of its own, and as the end of a plan."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from tui_loop.engine.job.read_only import read_only_workspace
from tui_loop.engine.job.starting_checks import ready_to_commit
from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.agents import check_agents
from tui_loop.engine.workspace.startup import open_workspace
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Paused, Stop
from tui_loop.modes.audit.plan_work import plan_work
from tui_loop.modes.audit.resume import offer_resume
from tui_loop.modes.audit.rounds import Audit
from tui_loop.plan.file import PlanFile


async def run_audit(
    run: Run,
    plan: PlanFile | None,
    *,
    report_only: bool,
    afresh: bool,
    forget: bool,
    reviewing: Callable[[Workspace], AbstractAsyncContextManager[object]],
) -> str:
    """Audit the project. The fixes are committed inside the block that `reviewing` opens."""
    if report_only:
        space = await read_only_workspace(run, plan)
    else:
        await check_agents(run)
        space = await open_workspace(run, plan, fill=False)
    if not await offer_resume(space):
        return "Nothing was audited."
    audit = Audit(space, report_only=report_only, afresh=afresh, forget=forget)
    if report_only:
        result = await audit.run()
    else:
        async with reviewing(space):
            await ready_to_commit(space)
            result = await audit.run()
    if audit.unread:
        # Repeating --all would read the same parts again, and never come to the rest.
        words = run.record.info.command
        run.record.resumes_with(*(w for w in words if w not in ("--all", "--forget-declined")))
        raise Paused(result)
    return result


async def after_plan(space: Workspace) -> tuple[str, bool]:
    """Audit after a plan. Return a sentence on the result, and whether all the code was read."""
    audit = Audit(space, work=await plan_work(space))
    try:
        return await audit.run(), not audit.unread
    except Stop as stop:
        if type(stop) is not Stop:
            raise
        raise Stop(
            f"The plan's tasks are done, but not its audit. {stop}\n"
            "Run again to go on with it, or pass --no-audit to do without."
        ) from None
