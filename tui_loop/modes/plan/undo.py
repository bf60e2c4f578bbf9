"""`undo`: reverting a commit with its follow-ups and reopening its boxes, as one checked commit."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from tui_loop.engine.job.job import Failure, Outcome
from tui_loop.engine.job.starting_checks import ready_to_commit
from tui_loop.engine.run.run import Run
from tui_loop.engine.tasks.board import TaskDisplay
from tui_loop.engine.workspace.startup import open_workspace
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import BadInput, Paused, SetupFault, Stop
from tui_loop.modes.plan import past
from tui_loop.modes.plan.past import TaskCommit
from tui_loop.modes.plan.revert_job import Revert
from tui_loop.plan import dependencies, select
from tui_loop.plan.file import PlanFile
from tui_loop.plan.labels import innermost_of, named, tasks_called
from tui_loop.plan.model import Task
from tui_loop.prompts.notes import SHARED_NOTES
from tui_loop.protocol.events import AUDIT_FIX
from tui_loop.repo import log, refs, reversals
from tui_loop.repo.git import Git
from tui_loop.repo.log import JobCommit
from tui_loop.repo.reversals import Reversal
from tui_loop.text import listing, one_line, plural

_HOLDS_PERSONS_CHANGES = "Includes-checkpoint"  # a trailer that earlier releases wrote
_UNCHANGED = "Nothing was undone."
_COMMIT_ID = re.compile(r"[0-9a-fA-F]{7,64}")


@dataclass(frozen=True, slots=True)
class Undoable:
    commits: list[JobCommit]  # the one that was named, and then its follow-ups
    reversal: Reversal


async def run_undo(run: Run, file: PlanFile | None, name: str) -> str:
    run.record.covers_only_a_part()
    display = TaskDisplay(run)
    if file:
        display.show(file.read())
    space = await open_workspace(run, file, fill=False)
    await require_all_landed(space, "undone")
    landed, commit = await look_up(run.git, run.record.folder.parents[1], file, name)
    if commit:
        await ready_to_commit(space)  # this pushes it
    else:
        await require_undoable(run.git, file, landed)
        await ready_to_commit(space)
        commit = await undo(space, landed)
    if file:
        display.show(file.read(), file.read().tasks)
    undone = f"{landed.name.capitalize()} is undone"
    if commit:
        undone += f" in {commit[:7]}"
    if landed.part_of and landed.part_of.is_split:
        return (
            f"{undone}. Its [PART] subtasks stay in the plan. Delete them to have the whole task "
            "done again."
        )
    return f"{undone}, and open again." if landed.boxes else f"{undone}."


async def require_all_landed(space: Workspace, what: str) -> None:
    """Raise `Paused` if commits wait, since a task's commit is looked for on the branch."""
    if why := await space.target.why_work_waits():
        raise Paused(f"{why}\nNothing more is {what} before that has landed.")


def may_name_a_commit(name: str) -> bool:
    """Return whether this is a commit's id, or the label of an audit's fix."""
    return bool(_COMMIT_ID.fullmatch(name) or re.fullmatch(rf"{AUDIT_FIX}\d+", name))


async def look_up(
    git: Git, state_dir: Path, file: PlanFile | None, name: str
) -> tuple[TaskCommit, str]:
    """Return the commit that a label or an id stands for. Raises `BadInput` if there is none.

    With it comes its revert, if a run was cut short after it had made that.
    """
    try:
        tasks = tasks_called(file.read(), name) if file else []
    except BadInput:
        if not may_name_a_commit(name):
            raise
        tasks = []
    if file and tasks:
        if part := await _first_part(git, state_dir, file, tasks):
            return part
        return await _by_its_boxes(git, state_dir, file, innermost_of(tasks))
    commit = await _job_commit_called(git, name)
    if revert := await reversals.revert_of(git, commit.id):
        if commit.id in past.undone_in_unfinished_runs(state_dir):
            return TaskCommit(commit.id, []), revert
        raise BadInput(f"Commit {commit.id[:7]} is undone already, in {revert[:7]}.")
    if file:
        return await past.with_its_boxes(git, state_dir, file, commit), ""
    return TaskCommit(commit.id, []), ""


async def _first_part(
    git: Git, state_dir: Path, file: PlanFile, tasks: list[Task]
) -> tuple[TaskCommit, str] | None:
    """Return the first part of a task that was split, as `look_up` does. None if it has none.

    Raises `BadInput` if later parts have landed too.
    """
    done = [box for box in select.work_in(innermost_of(tasks)) if box.state == "done"]
    if any(box in tasks for box in done):  # the commit that ticked it is the later one
        return None
    standing = []
    for part in await past.first_parts(git, state_dir, file, tasks):
        revert = await reversals.revert_of(git, part.id)
        if not revert:
            standing.append(part)
        elif part.id in past.undone_in_unfinished_runs(state_dir):
            return part, revert
    if not standing:
        return None
    split = [part.part_of for part in standing if part.part_of]
    ticked = [box for box in innermost_of(split) if box.is_part and box.state == "done"]
    if later := {*split[:-1], *done, *ticked}:
        labels = [box.label for box in sorted(later, key=lambda box: box.line, reverse=True)]
        raise BadInput(
            f"Task {select.label_of(tasks)} has landed in several commits. Undo its later parts "
            f"first, from the last: {listing(labels, 20)}."
        )
    return standing[0], ""


async def _by_its_boxes(
    git: Git, state_dir: Path, file: PlanFile, boxes: list[Task]
) -> tuple[TaskCommit, str]:
    name, done = select.label_of(boxes), [box for box in boxes if box.state == "done"]
    if done != boxes and (begun := await past.unfinished_undo(git, state_dir, file, boxes)):
        return begun
    if not done:
        raise BadInput(f"Task {name} has not landed, so there is nothing to undo.")
    if landed := await past.commit_of(git, state_dir, file, done):
        return landed, ""
    raise BadInput(
        f"No commit of tui-loop's on this branch ticked task {name}, so there is nothing to "
        "revert. To reopen it, change [x] to [ ]."
    )


async def _job_commit_called(git: Git, name: str) -> JobCommit:
    """Return the commit with this id, or the latest fix with this label."""
    commit = await refs.resolve(git, f"{name}^{{commit}}") if _COMMIT_ID.fullmatch(name) else None
    if commit and await refs.is_ancestor(git, commit, "HEAD"):
        if ours := await log.job_commits(git, commit, walk=False):
            return ours[0]
        raise BadInput(f"Commit {name} is not the work of a task or a fix. Use 'git revert'.")
    for each in await log.job_commits(git, "HEAD"):
        if each.label == name:
            return each
    raise BadInput(f"This branch has no task or commit '{name}'. 'tui-loop report' lists them.")


def reopened_by(landed: TaskCommit) -> list[Task]:
    """Return the commit's boxes, and the parents and criteria that no longer hold without them."""
    criteria = (box for task in landed.boxes for each in task.criteria for box in each.boxes)
    own = [landed.part_of] if landed.part_of else landed.boxes
    boxes = (each for box in (*own, *criteria) for each in (*box.ancestors(), box))
    return [box for box in dict.fromkeys(boxes) if box.state == "done"]


async def require_undoable(git: Git, file: PlanFile | None, landed: TaskCommit) -> Undoable:
    """Return how to revert the commit. Raises `Stop` if that is plainly not possible."""
    name = landed.name
    if file and (later := _dependants(file, reopened_by(landed))):
        raise Stop(
            f"Later work depends on {name}, as the plan says: {named(later)}. Undo that "
            f"first. {_UNCHANGED}"
        )
    if await log.has_trailer(git, landed.id, _HOLDS_PERSONS_CHANGES):
        raise Stop(
            f"The commit of {name} also holds changes of yours, which failed the checks "
            f"without it. Add a task that makes the change. {_UNCHANGED}"
        )
    commits = await past.with_follow_ups(git, landed.id)
    plan = git.inside(file.path) if file else None
    ids = [commit.id for commit in commits]
    reversal = await reversals.reversal_of(git, ids, leave=plan, optional=SHARED_NOTES)
    if reversal.in_the_way:
        raise SetupFault(
            f"Undoing {name} brings back {listing(reversal.in_the_way, 5)}, where you have a "
            f"file of your own. Move it, and run again. {_UNCHANGED}"
        )
    return Undoable(commits, reversal)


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
    """Commit the revert, and return its id. Raises `Stop` if later work needs what it removes."""
    run, guard = space.run, space.plan_guard
    found = await require_undoable(run.git, guard.file if guard else None, landed)
    keys = guard.follow(reopened_by(landed)) if guard else []
    revert, reversal = Revert(space, landed, found.commits, keys), found.reversal
    overlap = list(dict.fromkeys([*reversal.conflicts, *reversal.shared]))
    try:
        outcome = None if reversal.conflicts else await revert.by_itself(reversal)
        if outcome is None or (overlap and _fails_the_checks(outcome)):
            failure = outcome.failure if outcome else None
            outcome = await revert.with_a_session(reversal, overlap, failure)
        else:
            overlap = []
    finally:
        if guard:
            guard.unfollow(keys)
    if outcome.failure and overlap:
        commits = await reversals.later_commits(run.git, landed.id, overlap)
        raise Stop(
            f"Later work depends on {landed.name}. It builds on its lines in "
            f"{listing(overlap, 5)}: {listing([one_line(c, 70) for c in commits], 5)}. A session "
            f"could not part the two: {outcome.failure.reason}. Undo the later work first, or add "
            f"a task that makes the change. {_UNCHANGED}"
        )
    if outcome.failure:
        raise Stop(_why_not(landed.name, outcome))
    if along := [one_line(commit.subject, 70) for commit in found.commits[1:]]:
        count = plural(len(along), "follow-up commit")
        run.notice(f"Undone with it, {count}: {listing(along, 5)}.", summary=True)
    return (outcome.last and outcome.last.commit) or ""


def _fails_the_checks(outcome: Outcome) -> bool:
    last, failure = outcome.last, outcome.failure
    if last is None or failure is None or failure.only_old:
        return False
    return last.failed_the_checks


def _why_not(name: str, outcome: Outcome) -> str:
    failure = outcome.failure or Failure("")
    if failure.only_old:
        hint = "Fix them, or pass --accept-failures."
        return f"The checks fail as they did before. {hint} {_UNCHANGED}"
    if _fails_the_checks(outcome):
        return (
            f"Later work depends on {name}, or the checks need it. Without it: "
            f"{failure.reason}. Undo the later work first, or add a task that makes the change. "
            f"{_UNCHANGED}"
        )
    return f"The revert of {name} cannot be committed: {failure.reason}. {_UNCHANGED}"
