"""The main loop: take the next task, converge on it, and go on."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import dropwhile
from typing import Protocol

from tui_loop.engine.job.converge import converge
from tui_loop.engine.job.job import Attempt, Job, Outcome
from tui_loop.engine.landing.persons_plan import PersonsPlan
from tui_loop.engine.run.failure import ask_after_failure
from tui_loop.engine.tasks import answers, briefing, jobs, observation_store
from tui_loop.engine.tasks.action_runner import Observer
from tui_loop.engine.tasks.board import LOOK_EVERY, TaskDisplay
from tui_loop.engine.tasks.carried_work import Carrier
from tui_loop.engine.tasks.manual_tasks import observe
from tui_loop.engine.tasks.markers import ask_about_markers
from tui_loop.engine.tasks.open_questions import NotAnswered, OpenQuestions
from tui_loop.engine.tasks.stages import Stages
from tui_loop.engine.tasks.statuses import BoxStatuses, findings_of
from tui_loop.engine.tasks.still_open import StillOpen
from tui_loop.engine.tasks.suite import full_suite
from tui_loop.engine.tasks.task_controls import steer
from tui_loop.engine.tasks.unfinished import (
    MOST_IN_A_ROW,
    UnfinishedTasks,
    waits_for_person,
)
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Stop
from tui_loop.plan import select
from tui_loop.plan.labels import named
from tui_loop.plan.model import Plan, Section, Task
from tui_loop.protocol.controls import Control, ControlReply, Steer
from tui_loop.protocol.events import PlanEditable, StateChanged
from tui_loop.text import one_line


class TaskFailed(Stop):
    def __init__(self, item: str, message: str) -> None:
        super().__init__(message)
        self.item = item


class Lanes(Protocol):
    """A way to run several tasks at once."""

    def can_run_several(self) -> bool: ...

    async def work(self) -> list[TaskFailed]: ...


class AfterTasks(Protocol):
    """Called whenever tasks have ended and none is running, and once more after the last."""

    async def __call__(self, *, at_the_end: bool) -> None: ...


class TaskRunner:
    takes_statuses = True  # whether sessions may split a box, carry it, or hand it to the person

    def __init__(
        self,
        space: Workspace,
        display: TaskDisplay,
        lanes: Callable[[TaskRunner], Lanes] | None = None,
        after_tasks: AfterTasks | None = None,
        keeps_going: bool = False,
    ) -> None:
        assert space.plan_guard is not None
        self.space = space
        self.run = space.run
        self.plan_guard = space.plan_guard
        self.display = display
        display.name_of = self.plan_guard.name_of
        self.stages = Stages(self.plan_guard)
        self._singly: set[str] = set()
        self._reviewed: Plan | None = None
        self.keeps_going = keeps_going
        self.spared: list[str] = []  # paths whose changes are part of no task
        self.unfinished = UnfinishedTasks()
        self.carrier = Carrier(space)
        self._still_open = StillOpen(space, self.plan_guard)
        self._questions = OpenQuestions()
        theirs = PersonsPlan.of(self.run)
        self._persons_plan = (
            theirs if theirs and theirs.is_copied_to(self.plan_guard.file) else None
        )
        self._has_new_marks = False
        self._lanes = lanes
        self._after_tasks = after_tasks

    @cached_property
    def observer(self) -> Observer:
        return Observer(self.space, self._questions if self.keeps_going else None)

    @contextmanager
    def attending(self) -> Iterator[None]:
        """While the block runs, take the person's controls and show their edits to the plan."""
        watcher = asyncio.ensure_future(self.display.show_edits(self.plan_guard.file))
        self.run.emit(PlanEditable(str(self.plan_guard.file.path)))
        try:
            with self.run.controls.handled_by(self._steer):
                yield
        finally:
            watcher.cancel()
            self._questions.withdraw()
            self.run.emit(PlanEditable(""))
            self.display.show(self.plan_guard.plan, self.plan_guard.plan.tasks)

    def _steer(self, control: Control) -> ControlReply | bool:
        was_left_open = False
        if isinstance(control, Steer) and control.kind != "skip":
            was_left_open = self.unfinished.try_again(control.item)
        meant_something = steer(self.space, self.plan_guard, self.display, control)
        self._follow_unfinished()
        return was_left_open if meant_something is False else meant_something

    def _follow_unfinished(self) -> None:
        plan = self.plan_guard.plan
        self.unfinished.follow(plan)
        self._questions.withdraw(lambda key: not waits_for_person(plan, key))

    async def work(self, *, only_bugs: bool = False) -> None:
        """Run what is in scope. A failed task raises Stop, unless the run keeps going."""
        lanes = self._lanes(self) if self._lanes else None
        while task := await self.next_task() or await self._after_an_answer():
            if only_bugs and not task.section.is_bugs:
                return
            if self.has_failed_too_often and task.key not in self._questions.answered():
                raise self.unfinished.too_many_in_a_row(self.plan_guard.plan)
            was_paused = self.run.paused
            await self.run.between_jobs()
            if was_paused:
                continue  # the plan may be another by now
            await self.put_open_questions()
            if lanes and not only_bugs and lanes.can_run_several():
                failures = await lanes.work()
            else:
                failures = await self.do(self.with_batch(task))
            if self.plan_guard.file.is_held:  # no file has the marks, so a commit must
                await self.space.commit_plan()
            for failure in failures:
                await self.failed(failure)
            await self.commit_marks()
            if self._after_tasks:
                await self._after_tasks(at_the_end=False)
        if self._after_tasks:
            await self._after_tasks(at_the_end=True)

    @property
    def has_failed_too_often(self) -> bool:
        return self.keeps_going and len(self.unfinished.in_a_row) >= MOST_IN_A_ROW

    async def _after_an_answer(self) -> Task | None:
        """While a question is open, wait for a task that can run, and return it."""
        if self._questions.any_open:
            self.run.emit(StateChanged("idle", detail="waiting for your answer"))
        while self._questions.any_open:
            await self.run.between_jobs()
            await asyncio.sleep(LOOK_EVERY)
            if task := await self.next_task():
                self.run.emit(StateChanged("working"))
                return task
        return None

    async def commit_marks(self) -> None:
        """Commit new questions, and new [!] marks in a run that goes on after them."""
        if self._has_new_marks:
            self._has_new_marks = False
            await self.space.commit_plan()

    def pending(self) -> Iterator[Task]:
        """Return the tasks that this run may still try, in order."""
        return select.pending(self.plan_guard.plan, self.unfinished.skipped_keys)

    async def next_task(self) -> Task | None:
        await self.space.target.land_waiting(self.space.clean)
        while await self.reread() and (task := next(self.pending(), None)):
            if task.stage is None or self.stages.has_reached(task):
                break
            finished = self.stages.current
            if finished and not self.run.config.all_stages:
                return None
            self.stages.enter(task.stage)
            if finished:
                await full_suite(self.space)
                self._tell_end_of(finished)
        return next(self.pending(), None)

    def _tell_end_of(self, stage: Section) -> None:
        left = self.stages.not_done_in(stage)
        if left:
            text = f"{stage.title} is left with work not done: {named(left)}."
            self.run.notice(text, "warning", topic="stage")
        else:
            self.run.notice(f"{stage.title} is finished.", topic="stage")

    async def reread(self) -> Plan:
        await self.carrier.load()
        if self._persons_plan:
            await self._persons_plan.merge_edits(self.plan_guard.edit)
        plan = self.plan_guard.current()
        if plan is not self._reviewed:
            self.plan_guard.file.require_runnable()
            await ask_about_markers(self.run, self.plan_guard.file)
            plan = self._reviewed = self.plan_guard.current()
            finished = [task for task in plan.tasks if task.state == "done" and task.parent]
            last = {task.parent: task for task in finished}.values()
            parents = [parent for task in last for parent in select.completed_parents(task)]
            self.plan_guard.file.set_state(parents, "done")
            self.display.show(plan, plan.tasks)
        self._follow_unfinished()
        self.unfinished.waiting -= set(self._questions.answered())
        return plan

    def with_batch(self, task: Task) -> list[Task]:
        """Return the boxes of the task's job. Carried work takes its next box along."""
        plan = self.plan_guard.plan
        carried = self.carrier.of(plan, task)
        if carried is None:
            return self.batch_of(task, [])
        done, following = carried.boxes(plan), plan.by_key.get(carried.next_key)
        if following and (following.key in self.unfinished.waiting or following in self.pending()):
            return list(dict.fromkeys([*done, *self.batch_of(following, done)]))
        return done

    def _next_box(self, boxes: list[Task]) -> Task | None:
        """Return the box that this run does after these, if that is an agent's."""
        later = dropwhile(lambda task: task not in boxes, self.pending())
        task = next((task for task in later if task not in boxes), None)
        if task is None or task.is_for_the_person or task.is_observation:
            return None
        if self.run.config.all_stages or self.stages.has_reached(task):
            return task
        return None

    def batch_of(self, task: Task, earlier: list[Task]) -> list[Task]:
        """Return the boxes that share the task's session. The `earlier` ones count as done."""
        config, singly = self.run.config, self._singly | self.unfinished.skipped_keys
        room = config.max_tasks and max(config.max_tasks - self.run.budget.jobs_done, 1)
        most = room if config.batch else 1
        return select.with_batch(self.plan_guard.plan, task, singly, most=most, earlier=earlier)

    async def do(self, tasks: list[Task]) -> list[TaskFailed]:
        """Do one task or batch, with none beside it."""
        names = self.plan_guard.follow(tasks)
        try:
            if asked := next((task for task in tasks if task.open_question), None):
                outcome = await self._ask(asked, tasks)
                failure = self.record(outcome, [asked], [asked.key]) if outcome else None
            elif select.observed(tasks[0]):
                outcome = await self._observe(tasks[0], names[0])
                failure = self.record(outcome, tasks[:1], names[:1]) if outcome else None
            else:
                failure = await self.run_job(self.job_for(self.space, tasks, names), tasks)
        finally:
            self.plan_guard.unfollow(names)
        return [failure] if failure else []

    async def put_open_questions(self) -> None:
        """If the run keeps going, ask now what sessions have asked, and leave those tasks aside."""
        if not (self.keeps_going and any(t.open_question for t in self.plan_guard.plan.asked)):
            return
        for task in [each for each in self.pending() if each.open_question]:
            if not await self._questions.ask(task.key, partial(answers.ask, self.run, task)):
                self.unfinished.waiting.add(task.key)

    async def _ask(self, task: Task, boxes: list[Task]) -> Outcome | None:
        """Ask the task's open question. Return how the task ended, or None if it has not."""
        if not self.keeps_going:
            answer = await answers.ask(self.run, task)
        else:
            await self._questions.ask(task.key, partial(answers.ask, self.run, task))
            if (given := self._questions.take(task.key)) is None:
                self.unfinished.waiting.add(task.key)
                self.unfinished.behind |= {box.key: task.key for box in boxes if box is not task}
                return None
            answer = given
        return await answers.follow(self.space, self.plan_guard, task.key, answer)

    async def _observe(self, task: Task, name: str) -> Outcome | None:
        """Return how a `[USER]` or `[AUTO]` task ended, or None if it waits for the person."""
        observer = self.observer
        if not self.keeps_going:
            return await observe(self.space, observer, self.plan_guard, task, name)
        try:
            if task.tag("AUTO") is None:
                detail = briefing.for_the_person(task)
                await observer.require_answer(name, task.label, task.title, detail)
            return await observe(self.space, observer, self.plan_guard, task, name)
        except NotAnswered as reason:
            self.unfinished.waiting.add(task.key)
            await observer.probe.end_apps()
            text = f"Task {task.label} stays open while other work goes on. {reason}"
            self.run.notice(text, "warning", item=name)
            return None

    def job_for(self, space: Workspace, tasks: list[Task], names: list[str]) -> Job:
        statuses = None
        if self.takes_statuses:
            statuses = BoxStatuses(space, self.plan_guard, names, self.carrier, self._next_box)
        job = jobs.job_for(space, self.plan_guard, tasks, names, self._missing, statuses)
        job.spared = self.spared
        return job

    def _missing(self) -> str:
        return self.unfinished.for_prompt(self.plan_guard.plan) if self.keeps_going else ""

    async def run_job(self, job: Job, tasks: list[Task]) -> TaskFailed | None:
        carried = self.carrier.of(self.plan_guard.plan, tasks[0])
        outcome = await converge(job)
        if outcome.passed and outcome.last:
            self._tell_later_sessions(outcome.last, tasks[0])
        failure = self.record(outcome, tasks, list(job.items))
        if carried and outcome.is_a_part and len(tasks) > len(carried.keys):
            await self.carrier.keep_boxes(carried)
        elif carried and outcome.ending not in ("carried", "asked"):
            await self.carrier.end(carried, job.label, has_landed=outcome.passed)
        return failure

    def _tell_later_sessions(self, attempt: Attempt, task: Task) -> None:
        """Tell later sessions of the work. Findings are also kept for later runs."""
        found = findings_of(attempt)
        if found:
            entry = f"{attempt.job.label} {one_line(attempt.job.title, 150)}. Found: {found}"
            observation_store.remember(self.space, self.plan_guard, task, entry)
        if attempt.changes.paths or not found:
            self.space.shared.earlier.append(jobs.summary_of(attempt.job, attempt))

    def record(self, outcome: Outcome, tasks: list[Task], names: list[str]) -> TaskFailed | None:
        """Mark the plan as the outcome requires. Return the failure that should stop the run."""
        found, failure = self.plan_guard.find(names), None
        is_carried = self.carrier.of(self.plan_guard.plan, tasks[0]) is not None
        is_batch = select.can_run_apart(tasks) and not is_carried
        if outcome.passed:
            self.run.budget.count_jobs(len(select.work_in(tasks)))
            self._singly -= set(names)
            self.unfinished.in_a_row.clear()
            parts = outcome.last.parts if outcome.last else {}
            for name, task in zip(names, tasks, strict=True):
                if name in parts or not parts:  # a part leaves the job's other boxes to do
                    self._has_new_marks |= self._still_open.hand_over(name, task)
        elif outcome.ending == "asked" and is_batch:
            self._singly |= {task.key for task in found}
        elif outcome.ending in ("asked", "carried"):
            self._has_new_marks |= outcome.ending == "asked"
        elif outcome.ending == "failed" and is_batch:
            self._singly |= {task.key for task in found}
            self.run.notice("The batch failed; its tasks now run one at a time.", "warning")
        elif outcome.ending == "failed" and outcome.failure:
            if not outcome.failure.only_old:
                self._mark_failed(found)
            message = self.unfinished.note_failure(tasks[0], found, outcome.failure)
            if self.keeps_going:
                self.run.notice(message.partition("\n")[0], "warning", item=names[0])
            else:
                failure = TaskFailed(found[0].key if found else names[0], message)
        else:
            self._mark_failed(found)
        self.display.show(
            self.plan_guard.plan, [t for each in found for t in (*each.ancestors(), each)]
        )
        return failure

    def _mark_failed(self, tasks: list[Task]) -> None:
        """Mark the tasks. Their criteria stay open, and are not run without them."""
        work = [task for task in tasks if not task.criterion_of] or tasks
        self.plan_guard.file.set_state([task for task in work if task.state == "open"], "failed")
        self._has_new_marks |= self.keeps_going

    async def failed(self, failure: TaskFailed) -> None:
        """Ask the person to retry, describe or skip. If nobody watches, end the run."""
        control = await ask_after_failure(self.run, failure.item, str(failure))
        if control is None:
            raise failure
        self._steer(control)
