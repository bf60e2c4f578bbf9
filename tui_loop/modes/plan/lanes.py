"""`--jobs N`: keeping the lanes supplied with the tasks that the plan lets run together."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator

from tui_loop.engine.tasks.runner import TaskFailed, TaskRunner
from tui_loop.engine.workspace.startup import add_lane
from tui_loop.errors import Stop
from tui_loop.plan import parallel, select
from tui_loop.plan.model import Task
from tui_loop.process.child import uninterrupted

_LOOK_EVERY = 1.0  # seconds between looks for a task that a resume or an edit has freed


class Dispatcher:
    def __init__(self, runner: TaskRunner) -> None:
        self._runner = runner
        self._run = runner.run
        self._idle = [runner.space]  # more are made as they are needed
        self._running: dict[asyncio.Future[TaskFailed | None], list[str]] = {}

    def _ready(self) -> Iterator[list[Task]]:
        runner = self._runner
        taken = runner.plan_guard.find(name for names in self._running.values() for name in names)
        for task in parallel.ready(
            runner.plan_guard.plan, taken.copy(), runner.unfinished.skipped_keys
        ):
            if task not in taken and runner.stages.has_reached(task):
                if self._running and runner.carrier.of(runner.plan_guard.plan, task):
                    return  # the box that it lands with may be running, or may have to run alone
                batch = runner.with_batch(task)
                taken += batch
                yield batch

    def can_run_several(self) -> bool:
        """Return whether two jobs could start now."""
        ready = self._ready()
        return next(ready, None) is not None and next(ready, None) is not None

    async def work(self) -> list[TaskFailed]:
        """Run lanes until none is busy. Once the run is to end, none starts and the rest finish."""
        failures: list[TaskFailed] = []
        stop: Stop | None = None
        try:
            while True:
                try:
                    if not (failures or stop or self._run.paused):
                        await self._start_more()
                except Stop as error:
                    stop = error
                if not self._running:
                    break
                finished, _ = await asyncio.wait(
                    self._running, timeout=_LOOK_EVERY, return_when=asyncio.FIRST_COMPLETED
                )
                for lane in finished:
                    self._runner.plan_guard.unfollow(self._running.pop(lane))
                    try:
                        failures += filter(None, [lane.result()])
                    except Stop as error:
                        stop = stop or error
        finally:
            for lane in self._running:
                lane.cancel()
            await uninterrupted(asyncio.gather(*self._running, return_exceptions=True))
        if stop:
            raise stop
        return failures

    async def _start_more(self) -> None:
        config, runner = self._run.config, self._runner
        if len(self._running) >= config.jobs or runner.has_failed_too_often:
            return
        async with runner.space.target.lock:  # so that the plan and the tip agree
            await runner.space.target.restore_ticks()
            await runner.reread()
            await runner.put_open_questions()
            for batch in self._ready():
                promised = self._run.budget.jobs_done + sum(map(len, self._running.values()))
                if len(self._running) >= config.jobs or promised >= (config.max_tasks or 1e9):
                    break
                if any(map(select.observed, batch)):
                    break
                self._run.require_budget()
                names = runner.plan_guard.follow(batch)
                self._running[asyncio.ensure_future(self._in_lane(batch, names))] = names

    async def _in_lane(self, tasks: list[Task], names: list[str]) -> TaskFailed | None:
        runner = self._runner
        lane = self._idle.pop(0) if self._idle else await add_lane(runner.space.shared)
        try:
            failure = await runner.run_job(runner.job_for(lane, tasks, names), tasks)
            await lane.target.land_waiting(lane.clean)
            return failure
        finally:
            self._idle.append(lane)
