"""What earlier runs made of a task: its commit, its last failure, and its kept work."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from tui_loop.checks.proof import may_hold_code
from tui_loop.errors import BadInput
from tui_loop.plan import select
from tui_loop.plan.file import PlanFile
from tui_loop.plan.labels import labelled, named
from tui_loop.plan.match import match
from tui_loop.plan.model import Plan, Task
from tui_loop.protocol import events as ev
from tui_loop.protocol.view import RunView
from tui_loop.records import run_groups
from tui_loop.repo import log, refs, reversals, shelf
from tui_loop.repo.follow_ups import follow_ups_of
from tui_loop.repo.git import Git
from tui_loop.repo.history import History
from tui_loop.repo.log import JobCommit


class TaskCommit(NamedTuple):
    id: str
    boxes: list[Task]  # those that it ticked, in the plan as it is now
    part_of: Task | None = None  # the task whose first part it is; such a commit ticks no box

    @property
    def tasks(self) -> list[Task]:
        """The boxes that asked for its work."""
        leaves = [box for box in self.boxes if all(each.criterion_of for each in box.children)]
        return select.work_in(leaves or self.boxes)

    @property
    def label(self) -> str:
        return select.label_of(self.tasks)

    @property
    def name(self) -> str:
        if self.part_of:
            return f"the first part of task {self.part_of.label}"
        return f"task {self.label}" if self.boxes else f"commit {self.id[:7]}"


async def commit_of(
    git: Git, state_dir: Path, file: PlanFile, boxes: list[Task]
) -> TaskCommit | None:
    """Return the commit in which these ticked boxes landed; None if a person ticked them.

    Raises `BadInput` if they landed in several.
    """
    work, path = select.work_in(boxes), git.inside(file.path) or ""
    edits = await reversals.commits_changing(git, path) if path else []
    found = await _by_the_plans_history(History(git), file, path, edits, work[-1])
    if found is None:
        found = await _by_the_records(git, state_dir, file.read(), work[-1])
        if found and edits and await reversals.revert_of(git, found.id):
            found = None
    if len(work) > 1 and not (found and set(work) <= set(found.boxes)):
        raise BadInput(f"These did not land in one commit: {named(work)}. Name one of them.")
    return found


async def first_parts(
    git: Git, state_dir: Path, file: PlanFile, tasks: list[Task]
) -> list[TaskCommit]:
    """Return each first part that has work on these tasks or their subtasks, the latest first."""
    plan, path = file.read(), git.inside(file.path) or ""
    keys = {box.key for task in tasks for box in (task, *task.descendants())}
    found = await _splits_in_the_history(git, file, path, keys) if path else {}
    for job, _ in _jobs(state_dir, keys):  # for a plan that the commits do not hold
        for key in job.remaining.keys() & plan.by_key.keys():
            if job.commit and await refs.is_ancestor(git, job.commit, "HEAD"):
                found.setdefault(job.commit, plan.by_key[key])
    return [
        TaskCommit(commit, [], task)
        for commit, task in found.items()
        if set(await shelf.differing(git, f"{commit}^", commit)) - {path}
    ]


async def _splits_in_the_history(
    git: Git, file: PlanFile, path: str, keys: Collection[str]
) -> dict[str, Task]:
    """Return each commit for one of these tasks that added parts, with the task that got them."""
    found, history = {}, History(git)
    for commit, label in await reversals.commits_changing(git, path):
        after = await _plan_in(history, file, path, commit)
        if not any(box.is_part for box in after.tasks):
            break
        now = {then: box for box, then in match(file.read(), after).items()}
        earlier = match(after, await _plan_in(history, file, path, f"{commit}^"))
        split = [box.parent for box in after.tasks if box.is_part and box not in earlier]
        is_wanted = any(now[box].key in keys for box in labelled(after, label) if box in now)
        if is_wanted and split and split[0] in now:
            found[commit] = now[split[0]]
    return found


async def with_its_boxes(
    git: Git, state_dir: Path, file: PlanFile, commit: JobCommit
) -> TaskCommit:
    """Return the commit with the boxes that are ticked because of it. It may have none."""
    path, plan = git.inside(file.path) or "", file.read()
    keys = (items for job, items in _jobs(state_dir, plan.by_key) if job.commit == commit.id)
    recorded = [plan.by_key[key] for key in next(keys, ()) if key in plan.by_key]
    boxes = []
    if path and await reversals.commits_changing(git, path):
        for version in (commit.id, f"{commit.id}^"):
            then = await _plan_in(History(git), file, path, version)
            its_own = labelled(then, commit.label)
            boxes += [box for box, old in match(plan, then).items() if old in its_own]
    for box in dict.fromkeys(boxes or recorded):
        if later := [part for part in box.children if part.is_part and part.state == "done"]:
            raise BadInput(
                f"Commit {commit.id[:7]} is the first part of task {box.label}. Undo its later "
                f"parts first, from the last: {named(later)}."
            )
        found = await commit_of(git, state_dir, file, [box]) if box.state == "done" else None
        if found and found.id == commit.id:
            return found
    split = [box for box in boxes or recorded if box.is_split]
    parts = await first_parts(git, state_dir, file, split) if split else []
    return next((part for part in parts if part.id == commit.id), TaskCommit(commit.id, []))


def _is_an_audits_fix(commit: JobCommit) -> bool:
    return re.fullmatch(rf"{ev.AUDIT_FIX}\d+", commit.label) is not None


async def with_follow_ups(git: Git, commit: str) -> list[JobCommit]:
    """Return the commit, and then its revisions and the audit's fixes to it, oldest first."""
    first = await log.job_commit(git, commit)
    later = await follow_ups_of(git, first, is_a_fix=_is_an_audits_fix, is_code=may_hold_code)
    return [first, *later]


async def unfinished_undo(
    git: Git, state_dir: Path, file: PlanFile, boxes: list[Task]
) -> tuple[TaskCommit, str] | None:
    """Return the commit of these boxes and its revert, if the run that made that did not finish."""
    task, path = select.work_in(boxes)[-1], git.inside(file.path) or ""
    edits = dict(await reversals.commits_changing(git, path) if path else [])
    for commit in undone_in_unfinished_runs(state_dir):
        if commit in edits:
            only = [(commit, edits[commit])]
            found = await _by_the_plans_history(History(git), file, path, only, task)
        else:
            found = await _by_the_records(git, state_dir, file.read(), task)
        if found and found.id == commit and (revert := await reversals.revert_of(git, commit)):
            return found, revert
    return None


def undone_in_unfinished_runs(state_dir: Path) -> Iterator[str]:
    """Yield each commit that `undo` has begun to revert since a run last succeeded."""
    for run in run_groups.plan_runs(state_dir, lambda _: True):
        if run.info.code == 0:
            return
        for event in run.events:
            if isinstance(event, ev.JobStarted) and event.item.startswith(ev.UNDO):
                yield event.item.removeprefix(ev.UNDO)


async def _plan_in(history: History, file: PlanFile, path: str, commit: str) -> Plan:
    version = PlanFile(file.path, file.settings)
    try:
        return version.load(await history.file(commit, path) or b"")
    except BadInput:
        return version.load(b"")


async def _by_the_plans_history(
    history: History, file: PlanFile, path: str, edits: list[tuple[str, str]], task: Task
) -> TaskCommit | None:
    """Find the commit that last ticked the box. Labels and titles may have changed since."""
    for commit, label in edits:
        after = await _plan_in(history, file, path, commit)
        now = {then: box for box, then in match(file.read(), after).items()}
        ours = next((then for then, box in now.items() if box is task), None)
        if ours is None or ours.state != "done":
            return None
        before = await _plan_in(history, file, path, f"{commit}^")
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
    """Find the task's commit in the records of runs. This is for a tick that it does not hold."""
    for job, items in _jobs(state_dir, [task.key]):
        if job.commit and await refs.is_ancestor(git, job.commit, "HEAD"):
            return TaskCommit(job.commit, [plan.by_key[key] for key in items if key in plan.by_key])
    return None


def _views(state_dir: Path) -> Iterator[RunView]:
    """Yield each run, the latest first. Its commits have the ids that they have now."""
    later: list[ev.Event] = []
    for run in run_groups.plan_runs(state_dir, lambda _: True):
        yield RunView([*run.events, *later])
        later[:0] = [event for event in run.events if isinstance(event, ev.Replayed)]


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


async def kept_work(
    git: Git, state_dir: Path, keys: Collection[str], until: float = math.inf
) -> ev.WorkKept | None:
    """Return the latest work on one of these tasks, up to that time, that is still on its ref."""
    for view in _views(state_dir):
        for kept in reversed(view.kept):
            if kept.item not in keys or kept.time > until:
                continue
            if kept.ref and await refs.resolve(git, kept.ref):
                return kept
    return None
