"""Plan mode from start to end."""

from __future__ import annotations

from functools import partial

from tui_loop.engine.job.starting_checks import ready_to_commit
from tui_loop.engine.run.run import Run
from tui_loop.engine.tasks.board import TaskDisplay
from tui_loop.engine.tasks.markers import ask_about_markers
from tui_loop.engine.tasks.runner import TaskRunner
from tui_loop.engine.turn.agents import check_agents
from tui_loop.engine.workspace.startup import open_workspace
from tui_loop.modes.plan import finish, startup
from tui_loop.modes.plan.hooks import PlanHooks
from tui_loop.modes.plan.lanes import Dispatcher
from tui_loop.modes.plan.watch import keep_watch
from tui_loop.plan import select
from tui_loop.plan.file import PlanFile


async def check_plan(run: Run, file: PlanFile) -> None:
    """Ask what the plan's markers mean, and see that the agents of its open tasks can work."""
    await ask_about_markers(run, file)
    if choices := startup.choices(run, select.pending(file.read())):
        await check_agents(run, choices)


async def runner_for(run: Run, file: PlanFile, hooks: PlanHooks | None = None) -> TaskRunner:
    """Show the plan, see that its agents can work, and clean up after a killed run."""
    display = TaskDisplay(run)
    display.show(file.read())
    await check_plan(run, file)
    space = await open_workspace(run, file, fill=False)  # the start's questions come first
    return TaskRunner(
        space,
        display,
        Dispatcher if run.config.jobs > 1 and not run.config.in_place else None,
        hooks.after_tasks(space) if hooks else None,
        keeps_going=run.config.keep_going,
    )


async def run_plan(run: Run, file: PlanFile, hooks: PlanHooks, *, watch: bool = False) -> str:
    runner = await runner_for(run, file, hooks)
    space, display = runner.space, runner.display
    with runner.attending(), finish.reminders(space), finish.failures_before_pauses(runner):
        await startup.offer_resume(space)
        audit = hooks.audit if await hooks.wants_audit(space) else None
        startup.name_what_is_skipped(run, await runner.reread())
        startup.say_if_lanes_stay_idle(run, runner.plan_guard.plan)
        repair = await hooks.offer_repair(runner) if hooks.offer_repair else None
        if not repair:
            startup.say_where_it_stops(run, runner.plan_guard.plan)
        async with hooks.reviewing(space, display.show) as reviewer:
            await ready_to_commit(space)
            if repair and (closing_message := await repair()):
                return closing_message
            startup.say_safe_to_leave(run)
            conclude = partial(finish.conclude, runner, reviewer=reviewer, audit=audit)
            if watch:
                return await keep_watch(runner, conclude)
            await runner.work()
            return await conclude()
