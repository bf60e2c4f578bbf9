"""`--watch`: when the plan is done, stay up and run tasks as they are added."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable

from tui_loop import errors
from tui_loop.engine.tasks.board import LOOK_EVERY
from tui_loop.engine.tasks.runner import TaskRunner
from tui_loop.engine.turn.agents import check_agents
from tui_loop.errors import BadInput, Stop
from tui_loop.files import signature
from tui_loop.modes.plan import startup
from tui_loop.modes.plan.finish import Unfinished
from tui_loop.plan import select
from tui_loop.protocol.controls import Control, StopRun
from tui_loop.protocol.events import StateChanged


async def keep_watch(runner: TaskRunner, conclude: Callable[[], Awaitable[str]]) -> str:
    run = runner.run
    code, message = errors.OK, ""

    def end_as_it_stands(control: Control) -> bool:
        if isinstance(control, StopRun):
            run.stop(code, message)
        return isinstance(control, StopRun)

    while True:
        await runner.work()
        try:
            code, message = errors.OK, await conclude()
        except Stop as stop:
            if stop.code != errors.FAILED and not isinstance(stop, Unfinished):
                raise
            code, message = stop.code, str(stop)  # a new task may be just what fixes it
        if next(runner.pending(), None):  # a stage has ended, and not the plan
            if code:
                raise (Stop if code == errors.FAILED else Unfinished)(message)
            return message
        name = runner.plan_guard.file.path.name
        run.notice(f"{message}\nWatching {name} for new tasks.", "warning" if code else "info")
        with run.controls.handled_by(end_as_it_stands):
            while not await _has_runnable_tasks(runner):
                continue
        runner.stages.leave()
        runner.unfinished.in_a_row.clear()


async def _wait_for_tasks(runner: TaskRunner) -> None:
    """Wait until the plan has an open task and is no longer being saved."""
    run, path, seen = runner.run, runner.plan_guard.file.path, ""
    run.emit(StateChanged("idle", detail=f"watching {path.name}"))
    while True:
        await asyncio.sleep(LOOK_EVERY)
        run.require_budget()
        if seen == (seen := signature(path.resolve())):
            try:
                await runner.reread()
                if next(runner.pending(), None):
                    return
            except BadInput as error:  # the person is still writing
                run.notice(str(error), "warning", once=True)


async def _has_runnable_tasks(runner: TaskRunner) -> bool:
    await _wait_for_tasks(runner)
    try:
        if choices := startup.choices(runner.run, select.pending(runner.plan_guard.plan)):
            await check_agents(runner.run, choices)
    except BadInput as error:  # a slip in a [CLI:...] tag, which the person can fix
        runner.run.notice(str(error), "warning", once=True)
        return False
    return True
