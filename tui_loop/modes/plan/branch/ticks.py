"""Comparing the ticks on a plan's branch with those in the person's checkout."""

from __future__ import annotations

import os
import shlex
from typing import TYPE_CHECKING

from tui_loop.config.model import PlanSettings
from tui_loop.engine.run.own_branch import Checkout, OwnBranch
from tui_loop.errors import BadInput, Paused
from tui_loop.files import decode, read_text
from tui_loop.plan.file import PlanFile
from tui_loop.plan.match import match
from tui_loop.plan.model import Plan, Task
from tui_loop.plan.parse import parse
from tui_loop.repo import contents, refs, shelf, worktrees
from tui_loop.repo.git import Git
from tui_loop.text import plural

if TYPE_CHECKING:  # `status` has no need of the engine
    from tui_loop.engine.run.run import Run


async def _plan_in(git: Git, commit: str, path: str) -> Plan:
    try:
        return parse(decode(await contents.content_in(git, commit, path)))
    except BadInput:
        return parse("")


def _ticked_only_in(plan: Plan, other: Plan) -> list[Task]:
    same = match(plan, other)
    done = (task for task in plan.tasks if task.is_leaf and task.state == "done")
    return [task for task in done if task not in same or same[task].state != "done"]


async def was_squashed(own: OwnBranch) -> bool:
    """Return whether HEAD has all of the branch's ticks or changes, but not its commits.

    That is what a squash or a rebase of its pull request leaves.
    """
    git, path = own.checkout.git, own.plan
    tip = await refs.resolve(git, f"refs/heads/{own.name}")
    if tip is None or await refs.is_ancestor(git, tip, "HEAD"):
        return False
    if own.stored.pull_request and not await own.has_its_ticks_in(tip):
        return await _has_the_changes_of(git, tip)
    theirs = await _plan_in(git, tip, path)
    has_ticks = any(task.state == "done" for task in theirs.tasks)
    if not has_ticks or _ticked_only_in(theirs, await _plan_in(git, "HEAD", path)):
        return False
    fork = await refs.merge_base(git, "HEAD", tip)
    return bool(_ticked_only_in(theirs, await _plan_in(git, fork, path)))


async def _has_the_changes_of(git: Git, tip: str) -> bool:
    changed = set(await shelf.differing(git, await refs.merge_base(git, "HEAD", tip), tip))
    return bool(changed) and changed.isdisjoint(await shelf.differing(git, tip, "HEAD"))


async def bring_ticks_of_squashed(checkout: Checkout, path: str, settings: PlanSettings) -> None:
    """Tick the person's plan for each squashed pull request whose commits had no plan."""
    from tui_loop.engine.landing.persons_plan import PersonsPlan

    for own in _branches_of(checkout, path):
        if not own.has_own_plan or own.stored.is_merged or not await was_squashed(own):
            continue
        # The run that follows says what is wrong with the plan, if anything is.
        if await PersonsPlan(own, settings, lambda *_, **__: None).bring_uncommitted_ticks():
            with own.storing() as stored:
                stored.is_merged = True


def _branches_of(checkout: Checkout, path: str) -> list[OwnBranch]:
    made = worktrees.made_by_us(checkout.git)
    every = (OwnBranch(each.branch or "", checkout, each.path, path) for each in made)
    return [own for own in every if path in own.stored.plans]


async def ask_if_done_on_a_branch(run: Run, file: PlanFile) -> None:
    """Ask before a run in the checkout repeats tasks that are done on the plan's branch."""
    from tui_loop.engine.landing.persons_plan import PersonsPlan

    git, path = run.git, os.path.relpath(file.path.resolve(), run.git.root)
    await bring_ticks_of_squashed(run.checkout, path, run.config.plan)
    for own in _branches_of(run.checkout, path):
        name, stored, tip = own.name, own.stored, f"refs/heads/{own.name}"
        if await refs.is_ancestor(git, tip, "HEAD"):
            if await refs.resolve(git, tip) != stored.start:
                await PersonsPlan(own, run.config.plan, run.notice).bring_uncommitted_ticks()
            continue
        if await own.has_its_ticks_in(tip):
            theirs = await _plan_in(git, tip, path)
        else:
            theirs = parse(read_text(own.worktree / path))
        same = match(theirs, file.read())
        twice = sum(
            here.is_leaf and here.state != there.state == "done" for there, here in same.items()
        )
        flags = f"--branch {shlex.quote(name)}"
        if stored.is_for_a_pull_request:
            flags = f"--pr {flags}"
        if twice:
            done = f"{name} has done {plural(twice, 'task')} of this plan that your checkout lacks."
            await _ask(run, f"{done} To go on with that branch, add {flags}.")


async def _ask(run: Run, why: str) -> None:
    title, wait = "Run the plan in your checkout all the same?", run.config.timeouts.approval
    answer = await run.questions.ask("branch", title, default="yes", wait=wait, why=why)
    if answer.option != "yes":
        raise Paused(f"Nothing was run. {why}")
    if answer.unanswered:
        run.notice(f"This run works in your checkout. {why}", "warning", summary=True)
