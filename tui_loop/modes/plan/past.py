"""What earlier runs made of a task: its commit, its last failure, and its kept work."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from tui_loop.errors import BadInput
from tui_loop.plan import select
from tui_loop.plan.file import PlanFile
from tui_loop.plan.match import match
from tui_loop.plan.model import Plan, Task
from tui_loop.plan.naming import labelled, named
from tui_loop.protocol import events as ev
from tui_loop.protocol.view import RunView
from tui_loop.records import stretch
from tui_loop.repo import refs, reverting
from tui_loop.repo.git import Git
from tui_loop.repo.history import History


class TaskCommit(NamedTuple):
    id: str
    boxes: list[Task]  # those that it ticked, in the plan as it is now


async def commit_of(
    git: Git, state_dir: Path, file: PlanFile, boxes: list[Task]
) -> TaskCommit | None:
    """Return the commit in which these ticked boxes landed; None if a person ticked them.

    Raises `BadInput` if they landed in several.
    """
    work, path = select.work_in(boxes), git.inside(file.path) or ""
    if edits := await reverting.commits_changing(git, path) if path else []:
        found = await _by_the_plans_history(History(git), file, path, edits, work[-1])
    else:
        found = await _by_the_records(git, state_dir, file.read(), work[-1])
    if len(work) > 1 and not (found and set(work) <= set(found.boxes)):
        raise BadInput(f"These did not land in one commit: {named(work)}. Name one of them.")
    return found


async def unfinished_undo(
    git: Git, state_dir: Path, file: PlanFile, boxes: list[Task]
) -> tuple[TaskCommit, str] | None:
    """Return the commit of these boxes and its revert, if the run that made that did not finish."""
    task, path = select.work_in(boxes)[-1], git.inside(file.path) or ""
    edits = dict(await reverting.commits_changing(git, path) if path else [])
    for commit in _undone_in_unfinished_runs(state_dir):
        if commit in edits:
            only = [(commit, edits[commit])]
            found = await _by_the_plans_history(History(git), file, path, only, task)
        else:
            found = await _by_the_records(git, state_dir, file.read(), task)
        if found and found.id == commit and (revert := await reverting.revert_of(git, commit)):
            return found, revert
    return None


def _undone_in_unfinished_runs(state_dir: Path) -> Iterator[str]:
    """Yield each commit that `undo` has begun to revert since a run last succeeded."""
    for run in stretch.plan_runs(state_dir, lambda _: True):
        if run.digest.code == 0:
            return
        for event in run.events:
            if isinstance(event, ev.JobStarted) and event.item.startswith(ev.UNDO):
                yield event.item.removeprefix(ev.UNDO)


async def _by_the_plans_history(
    history: History, file: PlanFile, path: str, edits: list[tuple[str, str]], task: Task
) -> TaskCommit | None:
    """Find the commit that last ticked the box. Labels and titles may have changed since."""

    async def plan_in(commit: str) -> Plan:
        version = PlanFile(file.path, file.settings)
        try:
            return version.load(await history.file(commit, path) or b"")
        except BadInput:
            return version.load(b"")

    for commit, label in edits:
        after = await plan_in(commit)
        now = {then: box for box, then in match(file.read(), after).items()}
        ours = next((then for then, box in now.items() if box is task), None)
        if ours is None or ours.state != "done":
            return None
        before = await plan_in(f"{commit}^")
        earlier = match(after, before)
        if ours in earlier and earlier[ours].state == "done":
            continue
        # The person's own tick may have gone into the commit of another task.
        its_own = {*labelled(after, label), *labelled(before, label)}
        is_its_own = ours in its_own or earlier.get(ours) in its_own or bool(ours.criterion_of)
        ticked = (
            box
            for box in after.tasks
            if box.state == "done" and box in now
            if (earlier[box].state != "done" if box in earlier else box in its_own)
        )
        return TaskCommit(commit, [now[box] for box in ticked]) if label and is_its_own else None
    return None


async def _by_the_records(git: Git, state_dir: Path, plan: Plan, task: Task) -> TaskCommit | None:
    """Find the task's commit in the records of runs. This is for a plan that git does not track."""
    for job, items in _jobs(state_dir, [task.key]):
        if job.commit and await refs.is_ancestor(git, job.commit, "HEAD"):
            return TaskCommit(job.commit, [plan.by_key[key] for key in items if key in plan.by_key])
    return None


def _views(state_dir: Path) -> Iterator[RunView]:
    return (RunView(run.events) for run in stretch.plan_runs(state_dir, lambda _: True))


def _jobs(state_dir: Path, keys: Collection[str]) -> Iterator[tuple[ev.JobEnded, tuple[str, ...]]]:
    """Return the jobs that worked on one of these tasks, the latest first, with all their items."""
    for view in _views(state_dir):
        for job in reversed(view.jobs.values()):
            items = view.began[job.item].items if job.item in view.began else (job.item,)
            if any(key in items for key in keys):
                yield job, items


def last_failure(state_dir: Path, keys: Collection[str]) -> ev.JobEnded | None:
    """Return the job in which one of these tasks last failed, unless it has passed since."""
    ended = (job for job, _ in _jobs(state_dir, keys) if job.ending in ("done", "failed"))
    job = next(ended, None)
    return job if job and job.ending == "failed" else None


async def kept_work(git: Git, state_dir: Path, keys: Collection[str]) -> ev.WorkKept | None:
    """Return the latest work on one of these tasks that is still on its ref."""
    for view in _views(state_dir):
        for kept in reversed(view.kept):
            if kept.item in keys and kept.ref and await refs.resolve(git, kept.ref):
                return kept
    return None
