"""The main loop: take the next task, converge on it, and go on."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Protocol

from tui_loop import errors
from tui_loop.engine.job.converge import converge
from tui_loop.engine.job.job import Job, Outcome
from tui_loop.engine.run.controls import Control
from tui_loop.engine.tasks import jobs
from tui_loop.engine.tasks.board import Display
from tui_loop.engine.tasks.markers import settle_markers
from tui_loop.engine.tasks.observations import observe
from tui_loop.engine.tasks.steering import steer
from tui_loop.engine.tasks.suite import full_suite
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import BadInput, Stop
from tui_loop.plan import select
from tui_loop.plan.file import PlanFile
from tui_loop.plan.model import Plan, Section, Task
from tui_loop.process.child import uninterrupted
from tui_loop.protocol.events import StateChanged
from tui_loop.repo.backups import signature
from tui_loop.text import one_line

_LOOK_EVERY = 0.4  # seconds between looks at the plan, for edits to show


class Failed(Stop):
    def __init__(self, item: str, message: str) -> None:
        super().__init__(message)
        self.item = item


class Lanes(Protocol):
    """A way to run several tasks at once."""

    def can_run_several(self) -> bool: ...

    async def work(self) -> list[Failed]: ...

    async def close(self) -> None: ...


class AfterTasks(Protocol):
    """Called whenever tasks have ended and none is running, and once more after the last."""

    async def __call__(self, *, at_the_end: bool) -> None: ...


class Runner:
    def __init__(
        self,
        space: Workspace,
        display: Display,
        lanes: Callable[[Runner], Lanes] | None = None,
        after_tasks: AfterTasks | None = None,
    ) -> None:
        assert space.plan_guard is not None
        self.space = space
        self.run = space.run
        self.plan_guard = space.plan_guard
        self.display = display
        display.name_of = self.plan_guard.name_of
        self._stage: tuple[str, int] | None = None  # its title, and its place among the stages
        self._singly: set[str] = set()
        self._reviewed: Plan | None = None
        self._lanes = lanes
        self._after_tasks = after_tasks

    @contextmanager
    def attending(self) -> Iterator[None]:
        """For the block, take the person's controls and show their edits to the plan."""
        watcher = asyncio.ensure_future(self._show_edits())
        self.run.plan_path = self.plan_guard.file.path
        try:
            with self.run.controls.handled_by(
                partial(steer, self.space, self.plan_guard, self.display)
            ):
                yield
        finally:
            watcher.cancel()
            self.run.plan_path = None
            self.display.show(self.plan_guard.plan, self.plan_guard.plan.tasks)

    async def _show_edits(self) -> None:
        ours = self.plan_guard.file
        preview, seen = PlanFile(ours.path, ours.settings), signature(ours.path.resolve())
        while True:
            await asyncio.sleep(_LOOK_EVERY)
            if seen != (seen := signature(ours.path.resolve())):
                with suppress(BadInput, OSError):
                    if ours.path.read_bytes() != ours.data:
                        preview.settings = ours.settings
                        self.display.show(preview.read())

    @property
    def stage(self) -> Section | None:
        """The stage that is being worked."""
        if self._stage is None:
            return None
        title, place = self._stage
        stages = self._stages()
        # Its heading may have been reworded, or moved, or may not be the only one of its title.
        titled = [n for n, each in enumerate(stages) if each.title == title]
        place = min(titled, key=lambda n: abs(n - place), default=place)
        return stages[place] if place < len(stages) else None

    def _stages(self) -> list[Section]:
        return [each for each in self.plan_guard.plan.sections if each.is_stage]

    async def work(self, *, only_bugs: bool = False) -> None:
        """Run what is in scope. A task that fails for good raises Stop."""
        lanes = self._lanes(self) if self._lanes else None
        try:
            while task := await self.next_task():
                if only_bugs and not task.section.is_bugs:
                    return
                was_paused = self.run.paused
                await self.run.between_jobs()
                if was_paused:
                    continue  # the plan may be another by now
                if lanes and not only_bugs and lanes.can_run_several():
                    failures = await lanes.work()
                else:
                    failures = await self.do(self.with_batch(task))
                for failure in failures:
                    await self.failed(failure)
                if self._after_tasks:
                    await self._after_tasks(at_the_end=False)
            if self._after_tasks:
                await self._after_tasks(at_the_end=True)
        finally:
            if lanes:
                await uninterrupted(lanes.close())

    def forget_stage(self) -> None:
        self._stage = None

    def in_scope(self, task: Task) -> bool:
        if task.stage is None:
            return True
        stage = self.stage
        return stage is not None and task.stage.line <= stage.line

    async def next_task(self) -> Task | None:
        while task := next(select.pending(await self.reread()), None):
            if task.stage is None or self.in_scope(task):
                break
            finished = self.stage
            if finished and not self.run.config.all_stages:
                return None
            self._stage = task.stage.title, self._stages().index(task.stage)
            if finished:
                await full_suite(self.space)
                self.run.notice(f"{finished.title} is finished.", topic="stage")
        return task

    async def wait_for_tasks(self) -> None:
        """`--watch`: return once the plan has an open task, and its editor has gone quiet."""
        path, seen = self.plan_guard.file.path, ""
        self.run.emit(StateChanged("idle", detail=f"watching {path.name}"))
        while True:
            await asyncio.sleep(_LOOK_EVERY)
            self.run.require_budget()
            if seen == (seen := signature(path.resolve())):
                try:
                    if next(select.pending(await self.reread()), None):
                        return
                except BadInput as error:  # the person is still writing
                    self.run.notice(str(error), "warning", once=True)

    async def reread(self) -> Plan:
        try:
            plan = self.plan_guard.current()
        except BadInput:
            await asyncio.sleep(0.5)  # an editor may be in the middle of saving it
            plan = self.plan_guard.current()
        if plan is not self._reviewed:
            self.plan_guard.file.require_runnable()
            await settle_markers(self.run, self.plan_guard.file)
            plan = self._reviewed = self.plan_guard.current()
            finished = [task for task in plan.tasks if task.state == "done" and task.parent]
            last = {task.parent: task for task in finished}.values()
            parents = [parent for task in last for parent in select.completed_parents(task)]
            self.plan_guard.file.set_state(parents, "done")
            self.display.show(plan, plan.tasks)
        return plan

    def with_batch(self, task: Task) -> list[Task]:
        if not self.run.config.batch:
            return [task]
        most = self.run.config.max_tasks
        batch = select.with_batch(self.plan_guard.plan, task, self._singly)
        return batch[: max(most - self.run.jobs_done, 1)] if most else batch

    async def do(self, tasks: list[Task]) -> list[Failed]:
        """Do one task or batch in the checkout itself."""
        names = self.plan_guard.follow(tasks)
        try:
            if select.observed(tasks[0]):
                outcome = await observe(self.space, self.plan_guard, tasks[0], names[0])
                failure = self.record(outcome, tasks, names)
            else:
                failure = await self.carry_out(self.job_for(self.space, tasks, names), tasks)
        finally:
            self.plan_guard.unfollow(names)
        return [failure] if failure else []

    def job_for(self, space: Workspace, tasks: list[Task], names: list[str]) -> Job:
        return jobs.job_for(space, self.plan_guard, tasks, names)

    async def carry_out(self, job: Job, tasks: list[Task]) -> Failed | None:
        outcome = await converge(job)
        if outcome.passed and outcome.last:
            self.space.earlier.append(jobs.summary_of(job, outcome.last))
        return self.record(outcome, tasks, list(job.items))

    def record(self, outcome: Outcome, tasks: list[Task], names: list[str]) -> Failed | None:
        """Mark the plan as the outcome requires. Gives the failure that should stop the run."""
        found, failure = self.plan_guard.find(names), None
        if outcome.passed:
            self.run.jobs_done += len(tasks)
            self._singly -= set(names)
        elif len(tasks) > 1 and outcome.ending == "failed":
            self._singly |= {task.key for task in found}
            self.run.notice("The batch failed; its tasks now run one at a time.", "warning")
        else:
            self.plan_guard.file.set_state([t for t in found if t.state == "open"], "failed")
            if outcome.ending == "failed":
                told = f"Task {tasks[0].label} failed and is marked [!]: {one_line(tasks[0].title)}"
                cure = "To try it again, change [!] to [ ]; otherwise the next run passes over it."
                if not found:
                    told = told.replace(" and is marked [!]", "", 1)
                    cure = "It was removed from the plan meanwhile. To try it again, add it back."
                failure = Failed(found[0].key if found else names[0], f"{told}\n{cure}")
        self.display.show(
            self.plan_guard.plan, [t for each in found for t in (*each.ancestors(), each)]
        )
        return failure

    async def failed(self, failure: Failed) -> None:
        """Headless, the run ends. On screen it waits for the person to retry, describe or skip."""
        run, name = self.run, failure.item
        if not run.on_screen:
            raise failure

        def quit_as_failed(control: Control) -> bool:
            if control.kind == "stop":
                run.stop(errors.FAILED, str(failure))
            return control.kind == "stop"

        run.emit(StateChanged("failed", name, detail=str(failure).partition("\n")[0]))
        with run.controls.handled_by(quit_as_failed):
            control = await run.controls.next_steering([name])
        steer(self.space, self.plan_guard, self.display, Control(control.kind, name, control.text))
        run.emit(StateChanged("working"))
