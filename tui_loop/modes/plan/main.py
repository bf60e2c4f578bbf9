"""Plan mode from start to end."""

from __future__ import annotations

from functools import partial

from tui_loop.engine.run.run import Run
from tui_loop.engine.workspace.preparation import check_agents, own_checkout, ready_to_commit
from tui_loop.modes.audit.resume import wants_audit
from tui_loop.modes.heal.main import heal
from tui_loop.modes.lanes.pool import clear_away
from tui_loop.modes.plan import finish, startup
from tui_loop.modes.plan.board import Display
from tui_loop.modes.plan.runner import Runner
from tui_loop.modes.plan.watching import keep_watch
from tui_loop.modes.review.reviewer import reviewing
from tui_loop.plan.file import PlanFile


async def run_plan(run: Run, file: PlanFile, *, watch: bool = False) -> str:
    display = Display(run)
    display.show(file.read())
    await startup.settle_markers(run, file)
    if choices := startup.choices(run, file.read()):
        await check_agents(run, choices)
    space = await own_checkout(run, file)
    await clear_away(space)
    runner = Runner(space, display)
    with runner.attending(), finish.reminders(space):
        await startup.offer_resume(space)
        audit = await wants_audit(space)
        startup.name_what_is_passed_over(run, await runner.reread())
        async with reviewing(space, display.show) as reviewer:
            await ready_to_commit(space)
            if last_word := await heal(runner):
                return last_word
            conclude = partial(finish.conclude, runner, reviewer=reviewer, audit=audit)
            if watch:
                return await keep_watch(runner, conclude)
            await runner.work()
            return await conclude()
