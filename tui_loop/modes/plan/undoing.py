"""`undo`: reverting a task's commit and reopening its boxes, as one checked commit."""

from __future__ import annotations

from pathlib import Path

from tui_loop.engine.job.attempt import attempt
from tui_loop.engine.job.converge import reported
from tui_loop.engine.job.job import Attempt, Failure, Job, Outcome
from tui_loop.engine.job.starting import ready_to_commit
from tui_loop.engine.job.steps import may_change_nothing
from tui_loop.engine.run.run import Run
from tui_loop.engine.tasks.board import TaskDisplay
from tui_loop.engine.turn.report import SessionReport
from tui_loop.engine.turn.request import Reply
from tui_loop.engine.workspace.opening import open_workspace
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import BadInput, Paused, SetupFault, Stop
from tui_loop.modes.plan.past import TaskCommit, commit_of, unfinished_undo
from tui_loop.plan import dependencies, select
from tui_loop.plan.file import PlanFile
from tui_loop.plan.model import Task
from tui_loop.plan.naming import boxes_called, named
from tui_loop.process.child import uninterrupted
from tui_loop.prompts.notes import SHARED_NOTES
from tui_loop.protocol.events import UNDO
from tui_loop.records.journal import UNDO_JOB
from tui_loop.repo import log, reverting
from tui_loop.repo.git import Git
from tui_loop.repo.reverting import Reversal
from tui_loop.text import listing, one_line

_HOLDS_PERSONS_CHANGES = "Includes-checkpoint"  # a trailer that earlier releases wrote
_UNCHANGED = "Nothing was undone."


async def run_undo(run: Run, file: PlanFile, label: str) -> str:
    run.record.digest.is_partial = True
    display = TaskDisplay(run)
    display.show(file.read())
    space = await open_workspace(run, file)
    await require_all_landed(space)
    state_dir = run.record.folder.parents[1]
    if begun := await begun_earlier(run.git, state_dir, file, label):
        landed, commit = begun
        name = label_of(landed)
        await ready_to_commit(space)  # this pushes it
    else:
        landed = await landed_commit(run.git, state_dir, file, label)
        name = label_of(landed)
        await require_undoable(run.git, file, landed)
        await ready_to_commit(space)
        commit = await undo(space, landed)
    display.show(file.read(), file.read().tasks)
    return f"Task {name} is undone{commit and f' in {commit[:7]}'}, and open again."


async def require_all_landed(space: Workspace) -> None:
    """Raise `Paused` if commits wait, since a task's commit is looked for on the branch."""
    if why := await space.target.why_work_waits():
        raise Paused(f"{why}\nNothing more is undone before that has landed.")


async def begun_earlier(
    git: Git, state_dir: Path, file: PlanFile, label: str
) -> tuple[TaskCommit, str] | None:
    """Return the task's commit and its revert, if a run was cut short after it had made that."""
    boxes = boxes_called(file.read(), label)
    if all(box.state == "done" for box in boxes):
        return None
    return await unfinished_undo(git, state_dir, file, boxes)


async def landed_commit(git: Git, state_dir: Path, file: PlanFile, label: str) -> TaskCommit:
    """Return the commit of the task with this label. Raises `BadInput` if it has none."""
    boxes = boxes_called(file.read(), label)
    name = select.label_of(boxes)
    if not (done := [box for box in boxes if box.state == "done"]):
        raise BadInput(f"Task {name} has not landed, so there is nothing to undo.")
    if landed := await commit_of(git, state_dir, file, done):
        return landed
    raise BadInput(
        f"No commit of tui-loop's on this branch ticked task {name}, so there is nothing to "
        "revert. To reopen it, change [x] to [ ]."
    )


def _work(landed: TaskCommit) -> list[Task]:
    leaves = [box for box in landed.boxes if all(each.criterion_of for each in box.children)]
    return select.work_in(leaves or landed.boxes)


def label_of(landed: TaskCommit) -> str:
    return select.label_of(_work(landed))


def reopened_by(landed: TaskCommit) -> list[Task]:
    """Return the commit's boxes, and the parents and criteria that no longer hold without them."""
    criteria = (box for task in landed.boxes for each in task.criteria for box in each.boxes)
    boxes = (each for box in (*landed.boxes, *criteria) for each in (*box.ancestors(), box))
    return [box for box in dict.fromkeys(boxes) if box.state == "done"]


async def require_undoable(git: Git, file: PlanFile, landed: TaskCommit) -> Reversal:
    """Return how to revert the commit. Raises `Stop` if later work depends on it."""
    name = label_of(landed)
    if later := _dependants(file, reopened_by(landed)):
        raise Stop(
            f"Later work depends on task {name}, as the plan says: {named(later)}. Undo that "
            f"first. {_UNCHANGED}"
        )
    if await log.has_trailer(git, landed.id, _HOLDS_PERSONS_CHANGES):
        raise Stop(
            f"The commit of task {name} also holds changes of yours, which failed the checks "
            f"without it. Add a task that makes the change. {_UNCHANGED}"
        )
    plan = git.inside(file.path)
    reversal = await reverting.reversal_of(git, landed.id, leave=plan, optional=SHARED_NOTES)
    if reversal.conflicts:
        commits = await reverting.later_commits(git, landed.id, reversal.conflicts)
        raise Stop(
            f"Later work depends on task {name}. It builds on that task's lines in "
            f"{listing(reversal.conflicts, 5)}: {listing([one_line(c, 70) for c in commits], 5)}. "
            f"Undo that first, or add a task that makes the change. {_UNCHANGED}"
        )
    if reversal.in_the_way:
        raise SetupFault(
            f"Undoing task {name} brings back {listing(reversal.in_the_way, 5)}, where you have a "
            f"file of your own. Move it, and run again. {_UNCHANGED}"
        )
    return reversal


def _dependants(file: PlanFile, reopened: list[Task]) -> list[Task]:
    """Return the ticked tasks that, by the plan's own words, depend on one of these."""
    gone, copy = {box.key for box in reopened}, PlanFile(file.path, file.settings).read()
    done = [task for task in copy.tasks if task.state == "done" and task.key not in gone]
    for task in done:  # dependencies are read only for tasks that are not done
        task.state = "open"
    dependencies.resolve(copy)
    return [
        task
        for task in done
        if any(need.key in gone for owner in (*task.ancestors(), task) for need in owner.needs)
    ]


async def undo(space: Workspace, landed: TaskCommit) -> str:
    """Commit the revert, and return its id. Raises `Stop` if the checks fail without the work."""
    guard, name = space.plan_guard, label_of(landed)
    assert guard is not None
    reversal = await require_undoable(space.run.git, guard.file, landed)
    subject = await reverting.subject_of(space.git, landed.id)
    title = one_line(select.title_of(guard.plan, _work(landed)), 150)
    keys = guard.follow(reopened_by(landed))

    async def revert(attempt: Attempt) -> Failure | None:
        reverted = await reverting.reversal_of(
            space.git, landed.id, leave=space.target.plan_path, optional=SHARED_NOTES
        )
        if reverted.conflicts:
            return Failure(f"Your new commits change {listing(reverted.conflicts, 5)}", final=True)
        await reverting.write(space.git, reverted)
        attempt.notes.append(f"This reverts commit {landed.id}, and reopens task {name}.")
        # This subject is tried if a hook refuses git's usual one.
        report = SessionReport(subject=f"revert: {one_line(subject, 60)}")
        attempt.reply = Reply(attempt.choice, report=report)
        return None

    async def try_once(job: Job) -> Outcome:
        try:
            return await attempt(job)
        finally:
            if space.work and space.work.entry.commit:
                job.has_landed = await uninterrupted(space.abandon("interrupted"))
            elif space.work:  # a revert can be made again, so it is not kept
                await uninterrupted(space.work.discard())

    job = Job(
        space=space,
        kind=UNDO_JOB,
        item=UNDO + landed.id,
        label="",
        title=f"Undo {name} {title}",
        brief="\n".join(reversal.paths),  # the tests in these may go
        steps=[revert],
        # The person asks for the earlier code, with the tests and settings that it had.
        waived=("guards", "proof", "judge"),
        subject=f'Revert "{one_line(subject, 180)}"',
        attempts=1,
        if_unchanged=may_change_nothing,
        reopens=keys,
    )
    try:
        outcome = await reported(job, try_once)
    finally:
        guard.unfollow(keys)
    if outcome.failure:
        raise Stop(_why_not(name, outcome))
    return (outcome.last and outcome.last.commit) or ""


def _why_not(name: str, outcome: Outcome) -> str:
    failure = outcome.failure or Failure("")
    if failure.only_old:
        cure = "Mend them, or pass --accept-failures."
        return f"The checks fail as they did before. {cure} {_UNCHANGED}"
    if outcome.last and not outcome.last.checks.is_green and not outcome.last.checked:
        return (
            f"Later work depends on task {name}, or the checks need it. Without it: "
            f"{failure.reason}. Undo the later work first, or add a task that makes the change. "
            f"{_UNCHANGED}"
        )
    return f"The revert of task {name} cannot be committed: {failure.reason}. {_UNCHANGED}"
