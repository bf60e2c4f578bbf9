"""`--task`, `redo` and `accept`: running one task of the plan, and no other."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from tui_loop.engine.job.job import Attempt, Failure, Job
from tui_loop.engine.job.judgment import Refusal
from tui_loop.engine.job.starting_checks import ready_to_commit
from tui_loop.engine.run.run import Run
from tui_loop.engine.tasks.board import TaskDisplay
from tui_loop.engine.tasks.markers import ask_about_markers
from tui_loop.engine.tasks.runner import TaskFailed, TaskRunner
from tui_loop.engine.tasks.suite import full_suite
from tui_loop.engine.turn.agents import check_agents
from tui_loop.engine.workspace.startup import open_workspace
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import BadInput, Paused, Stop
from tui_loop.modes.plan import past, startup, undo
from tui_loop.modes.plan.past import TaskCommit
from tui_loop.plan import select
from tui_loop.plan.file import PlanFile
from tui_loop.plan.labels import boxes_called, to_run_alone
from tui_loop.plan.model import Task
from tui_loop.protocol.events import WorkKept
from tui_loop.repo.git import Git
from tui_loop.text import listing, plural


@dataclass(frozen=True, slots=True)
class Redo:
    """What a task that is done again starts from."""

    boxes: list[Task]
    landed: TaskCommit | None = None  # this is undone first
    note: str = ""
    failure: Failure | None = None
    kept: WorkKept | None = None
    problems: str = ""  # for which the judge refused the kept work
    is_accepted: bool = False  # the kept work lands as it is, with no session and no judge
    remaining: dict[str, list[str]] = field(default_factory=dict)  # if that work is only a part


async def prepare_redo(
    git: Git, state_dir: Path, file: PlanFile, label: str, note: str, from_kept: bool
) -> Redo:
    """Look up all that a redo needs, and change nothing. Raises `Stop` if it cannot be done."""
    boxes, landed, failure = boxes_called(file.read(), label), None, None
    name = select.label_of(boxes)
    if all(box.state == "done" or box.skipped for box in boxes):
        landed = await past.commit_of(git, state_dir, file, boxes)
        if landed:
            boxes = [box for box in landed.boxes if not box.children] + boxes
    else:
        boxes = to_run_alone(boxes)
    keys = [box.key for box in boxes]
    kept = await past.kept_work(git, state_dir, keys) if from_kept else None
    if from_kept and not kept:
        raise BadInput(f"No work on task {name} is kept. Leave out --from-kept to start afresh.")
    problems = ""
    if landed:
        await undo.require_undoable(git, file, landed)
        advice = f"`git show {landed.id}` shows that result."
        failure = Failure("It passed the checks, but the person has undone it", advice=advice)
    elif job := past.last_failure(state_dir, keys):
        failure = Failure(job.reason, job.detail, "That was in an earlier run.")
        if kept and kept.time <= job.time:  # or else a later session was cut short
            problems = job.problems
        if problems not in job.detail:
            failure = replace(
                failure, advice=f"{failure.advice} The judge refused it:\n{problems}\n"
            )
    return Redo(list(dict.fromkeys(boxes)), landed, note.strip(), failure, kept, problems)


async def prepare_accept(git: Git, state_dir: Path, file: PlanFile, label: str) -> Redo:
    """Look up a refused task's kept work. Raises `BadInput` if there is none."""
    boxes = boxes_called(file.read(), label)
    name = select.label_of(boxes)
    if all(box.state == "done" for box in select.work_in(boxes)):
        raise BadInput(f"Task {name} is done, so there is nothing to accept.")
    boxes = to_run_alone(boxes)
    keys = [box.key for box in boxes]
    failed = past.last_failure(state_dir, keys)
    if not (failed and failed.refused):
        kept = await past.kept_work(git, state_dir, keys)
        how = f"redo {name} --from-kept" if kept else f"--task {name}"
        raise BadInput(f"The judge has not refused task {name}. To run it: tui-loop {how}")
    # What a later session left when it was cut short is not the work that was refused.
    kept = await past.kept_work(git, state_dir, keys, until=failed.time)
    if not kept:
        raise BadInput(f"No work on task {name} is kept. If it is done, tick it in the plan.")
    return Redo(
        boxes, kept=kept, problems=failed.problems, is_accepted=True, remaining=failed.remaining
    )


async def run_accept(run: Run, file: PlanFile, label: str) -> str:
    space, display = await _open(run, file)
    accepted = await prepare_accept(run.git, run.record.folder.parents[1], file, label)
    return await _run_alone(space, display, accepted)


async def run_task(run: Run, file: PlanFile, label: str) -> str:
    """Run one task for `--task`, even if it is marked [!]."""
    space, display = await _open(run, file)
    return await _run_alone(space, display, Redo(to_run_alone(boxes_called(file.read(), label))))


async def run_redo(run: Run, file: PlanFile, label: str, note: str, from_kept: bool) -> str:
    space, display = await _open(run, file)
    state_dir = run.record.folder.parents[1]
    if any(box.state == "done" for box in boxes_called(file.read(), label)):
        await undo.require_all_landed(space, "undone")
    redo = await prepare_redo(run.git, state_dir, file, label, note, from_kept)
    return await _run_alone(space, display, redo)


async def _open(run: Run, file: PlanFile) -> tuple[Workspace, TaskDisplay]:
    run.record.covers_only_a_part()
    display = TaskDisplay(run)
    display.show(file.read())
    await ask_about_markers(run, file)
    space = await open_workspace(run, file, fill=False)
    return space, display


async def _run_alone(space: Workspace, display: TaskDisplay, redo: Redo) -> str:
    run, name = space.run, select.label_of(sorted(redo.boxes, key=lambda box: box.line))
    if not redo.is_accepted and (choices := startup.choices(run, redo.boxes)):
        await check_agents(run, choices)
    runner = _Alone(space, display, redo)
    guard = runner.plan_guard
    await ready_to_commit(space)
    if redo.landed:
        await undo.undo(space, redo.landed)
    closed = (each for box in guard.find(runner.keys) for each in (*box.ancestors(), box))
    if marked := [box for box in dict.fromkeys(closed) if box.state != "open"]:
        guard.edit(lambda file: file.set_state(marked, "open"))
        await runner.space.commit_plan()
    display.show(guard.plan, guard.plan.tasks)
    with runner.attending():
        await runner.work()
        plan = guard.current()
        scope = [box for box in plan.tasks if runner.is_chosen(box) and not box.awaits_verifying]
        failures, waits = runner.unfinished.for_last_message(plan, scope)
        if failures or waits:
            raise (Stop if failures else Paused)("\n".join([*failures, *waits]))
        if redo.remaining:
            raise Paused(f"A part of task {name} has landed. Run tui-loop for the rest of it.")
        if not scope or any(box.is_unfinished and box.is_leaf for box in scope):
            raise Paused(f"Task {name} is not done: the plan was changed meanwhile.")
        await full_suite(space)
        await runner.space.commit_plan()
    if not any(task.state == "failed" for task in guard.plan.tasks):
        run.record.covers_the_plan()
    left = sum(task.is_leaf and task.is_unfinished for task in guard.plan.tasks)
    return f"Task {name} is done." + (f" The plan has {plural(left, 'task')} left." if left else "")


class _Alone(TaskRunner):
    """A runner that sees only the chosen tasks, and tells their sessions of the redo."""

    def __init__(self, space: Workspace, display: TaskDisplay, redo: Redo) -> None:
        super().__init__(space, display, keeps_going=space.run.config.keep_going)
        self.keys = [box.key for box in redo.boxes]
        self._redo = redo
        self._is_from_kept = redo.kept is not None

    def pending(self) -> Iterator[Task]:
        if self._redo.is_accepted:  # what remains of an accepted part needs sessions
            return (task for task in super().pending() if task.key in self.keys)
        return filter(self.is_chosen, super().pending())

    def is_chosen(self, task: Task) -> bool:
        if task.is_part and task.parent and self.is_chosen(task.parent):
            return True
        return task.key in self.keys

    async def next_task(self) -> Task | None:
        await self.reread()  # a stage's end does not hold back a task that was asked for by name
        return next(self.pending(), None)

    def batch_of(self, task: Task, earlier: list[Task]) -> list[Task]:
        plan = self.plan_guard.plan
        others = {each.key for each in plan.tasks} - set(self.keys)
        most = None if self.run.config.batch else 1
        return select.with_batch(plan, task, others | self._singly, most=most, earlier=earlier)

    def job_for(self, space: Workspace, tasks: list[Task], names: list[str]) -> Job:
        job, redo = super().job_for(space, tasks, names), self._redo
        job.feedback = redo.failure
        job.steps = [self._before_the_session, *job.steps]
        if redo.note:  # the judge reads the brief, and the note may ask for a change to a test
            job.brief += f"\n\nThe person adds: {redo.note}"
        job.may_start_afresh &= not self._is_from_kept
        if redo.kept:
            space.shared.interruptions.forget()  # or its work would be brought back twice
        if redo.is_accepted:
            job.is_accepted, job.steps = True, [self._take_kept_work]
            job.ladder, job.attempts = job.rungs[:1], 1
        return job

    async def failed(self, failure: TaskFailed) -> None:
        if self._redo.is_accepted:  # with no session, a retry would fail in the same way
            raise failure
        await super().failed(failure)

    async def _take_kept_work(self, attempt: Attempt) -> Failure | None:
        job, kept = attempt.job, self._redo.kept
        if not (kept and kept.ref and kept.item in job.all_items):
            return Failure(f"No work on task {job.label} is kept")
        attempt.parts = dict(self._redo.remaining)
        if self._redo.problems:
            job.refusal = Refusal("", self._redo.problems)
        # The night's later tasks have often added their tests at the end of the same file.
        if conflicts := await job.work.bring_back(kept.ref, job.space.clean, join_additions=True):
            await job.space.folder.reset(job.work.base)  # or a part would pass for the kept work
            return Failure(
                f"The kept work conflicts with later changes to {listing(conflicts)}",
                f"For a session to bring the two together: tui-loop redo {job.label} --from-kept",
            )
        return None

    async def _before_the_session(self, attempt: Attempt) -> None:
        redo = self._redo
        if attempt.is_restored:
            return
        if redo.note:
            self.run.messages.insert(0, redo.note)
        if redo.kept and redo.kept.ref and redo.kept.item in attempt.job.all_items:
            self._redo = replace(redo, kept=None)
            told = await self._bring_back(attempt.job, redo.kept.ref)
            failure = attempt.feedback or Failure("It did not come to an end")
            attempt.feedback = replace(failure, advice=f"{failure.advice} {told}".strip())

    async def _bring_back(self, job: Job, ref: str) -> str:
        """Put the kept work into the tree, and return what the session is told of that."""
        conflicts = await job.work.bring_back(ref, job.space.clean)
        if self._redo.problems:
            folder = job.space.folder
            refused = await folder.snapshot(await folder.status())
            job.refusal = Refusal("" if conflicts else refused.tree, self._redo.problems)
        if not conflicts:
            self.run.notice(f"Starting from the work on {ref}.")
            return "That attempt's changes are back in the work tree. Go on from them."
        files = listing(conflicts)
        self.run.notice(f"The kept work conflicts with later changes to {files}.", "warning")
        return (
            f"That attempt's changes to {files} conflict with later ones, so not all of its work "
            f"is back in the work tree. `git show {ref}` shows all of it."
        )
