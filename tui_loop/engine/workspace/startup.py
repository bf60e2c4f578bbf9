"""Making the workspace of a run, and cleaning up after the last run first."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from tui_loop.checks.unreadable import warnings_about_guesses
from tui_loop.engine.folders.in_place import LentCheckout
from tui_loop.engine.folders.originals import Originals
from tui_loop.engine.folders.pool import Pool
from tui_loop.engine.folders.private import PrivateFolder
from tui_loop.engine.folders.project_checks import ProjectChecks
from tui_loop.engine.landing.plan import CheckoutPlan
from tui_loop.engine.landing.target import Target
from tui_loop.engine.run.run import Run
from tui_loop.engine.workspace import checkout
from tui_loop.engine.workspace.checkout_recovery import recover_checkout
from tui_loop.engine.workspace.recovery import recover_lanes
from tui_loop.engine.workspace.workspace import Shared, Workspace
from tui_loop.errors import Paused, SetupFault
from tui_loop.plan.file import PlanFile
from tui_loop.plan.guard import PlanGuard
from tui_loop.plan.labels import named
from tui_loop.protocol.events import OnBranch
from tui_loop.records.journal import Interruptions
from tui_loop.repo import refs, waiting_branch
from tui_loop.repo import status as statuses
from tui_loop.repo.git import Git
from tui_loop.repo.status import DETACHED, GitStatus
from tui_loop.text import listing

_FROM_DETACHED = "tui-loop/from-"


async def use_an_identity(run: Run) -> None:
    """Commit as tui-loop, and say so, if git has no name and address for the person."""
    if run.own_branch:
        await run.checkout.git.ensure_identity()
    if not await run.git.ensure_identity():
        run.notice(
            "git has no user.name or user.email, so commits are made as tui-loop. Set yours with "
            "'git config --global user.email ...'.",
            "warning",
            once=True,
        )


def shared_for(
    run: Run, git: Git, branch: str, plan: PlanFile | None, originals: Originals | None = None
) -> Shared:
    """Return what the lanes share. `git` is the checkout or worktree that has the branch."""
    target = Target(run, git, branch, PlanGuard(plan, run.warn) if plan else None)
    pool = Pool(ProjectChecks(run, git), originals or Originals(run, run.checkout.git))
    project = git.root / run.project.relative_to(run.git.root)
    return Shared(
        target,
        pool,
        Interruptions(git.state_dir, project),
        checkout.FinalCommands(target, pool.shared),
    )


async def open_workspace(run: Run, plan: PlanFile | None = None, *, fill: bool = True) -> Workspace:
    """Return a workspace whose commits land on the branch that is checked out now.

    Filling its folder can take long. Without `fill`, that is left to `set_up_checks`.
    """
    git = run.git
    await use_an_identity(run)
    status = await statuses.read(git)
    checkout.require_steady(git, status)
    if not status.head:
        await checkout.make_first_commit(run)
        status = await statuses.read(git)
    shared = shared_for(run, git, await _branch_for(run, status), plan)
    target = shared.target
    await shared.final_commands.note_start()
    run.emit(OnBranch(target.branch))
    for text in warnings_about_guesses(run.checkout.project, run.config):
        run.notice(text, "warning", summary=True, once=True)
    await recover_checkout(shared)
    await recover_lanes(shared)
    if plan and target.plan and await target.plan.is_committed():
        await _require_the_ticked_work(target, target.plan)
        if status.branch == DETACHED:
            await target.plan.follow(status.head, await target.tip(), with_text=False)
        else:
            plan.hold_while(lambda: refs.branch_now(git) != target.branch or bool(git.unfinished()))
    if run.config.in_place:
        space = await lend_checkout(shared)
    else:
        space = await add_lane(shared)
        await target.land_waiting(space.clean)
    if not (run.own_branch or run.config.in_place or await target.why_work_waits()):
        await checkout.offer_to_commit(run, await statuses.read(git), target.plan_path)
    if fill:
        await hold_newest(space)
    run.finishers.add(partial(_finish, space))
    return space


async def open_worktree(
    run: Run, git: Git, branch: str, plan: PlanFile | None = None, *, own: Collection[str] = ()
) -> Workspace:
    """Return a workspace whose sessions work in this worktree, which has the branch to itself.

    The caller recovers the worktree, or goes on with what it holds. `own` has the paths of the
    mode's own files in it, which no reset touches.
    """
    shared = shared_for(run, git, branch, plan)
    pool = shared.pool
    clean = await pool.take("clean", await shared.target.tip())
    folder = PrivateFolder(pool.shared, git, pool.originals, branch, own=own)
    space = Workspace(shared, folder, clean)
    await hold_newest(space)
    return space


async def add_lane(shared: Shared) -> Workspace:
    """Return a workspace with two private folders that no other has."""
    tip, pool = await shared.target.tip(), shared.pool
    return Workspace(shared, await pool.take("work", tip), await pool.take("clean", tip))


async def hold_newest(space: Workspace) -> None:
    """Put the clean folder on the newest commit, and fix the checks that it has."""
    await space.clean.reset(await space.target.tip())
    space.clean.checks.adopt()


async def _require_the_ticked_work(target: Target, plan: CheckoutPlan) -> None:
    """Refuse ticks that came here without their work, as `git switch` takes an edited plan."""
    tip = await target.tip()
    if not await plan.differs_from(tip):
        return
    prefixes = (_FROM_DETACHED, waiting_branch.branch_for(""))
    for branch in await refs.unmerged_branches(target.git, tip, *prefixes):
        if tasks := await plan.ticks_from(await refs.commit_id(target.git, branch), tip):
            raise SetupFault(
                f"{plan.path} has ticks for work that is only on {branch}: {named(tasks)}. Stash "
                "the plan and merge that branch, or reopen those boxes. If the ticks are right, "
                "commit them."
            )


async def _branch_for(run: Run, status: GitStatus) -> str:
    if status.branch != DETACHED:
        return status.branch
    if run.config.in_place:
        raise SetupFault(
            "--in-place needs a branch, and HEAD is detached. Run 'git switch -c NAME'."
        )
    branch = f"{_FROM_DETACHED}{status.head[:7]}"
    if not await refs.has_branch(run.git, branch):
        await refs.set_branch(run.git, branch, status.head)
    run.notice(
        f"HEAD is detached, so the work goes on the branch {branch}.", summary=True, once=True
    )
    return branch


async def for_branch(space: Workspace, branch: str) -> Workspace:
    """Return a workspace with the same folders, whose commits land on another branch."""
    run = space.run
    shared = replace(space.shared, target=Target(run, space.target.git, branch))
    if run.config.in_place:
        moved = await lend_checkout(shared)
    else:
        moved = Workspace(shared, space.folder, space.clean)
    await moved.target.land_waiting(moved.clean)
    run.finishers.add(partial(_finish, moved))
    return moved


async def lend_checkout(shared: Shared, *, must_be_clean: bool = True) -> Workspace:
    """Return the workspace of --in-place."""
    run, target = shared.target.run, shared.target
    await _land_earlier_work(shared)
    status = await statuses.read(target.git)
    paths = checkout.uncommitted(run.checkout, status, target.plan_path)
    if paths and must_be_clean:
        raise SetupFault(
            f"--in-place lends your checkout to the agent, and it has uncommitted changes: "
            f"{listing(paths, 5)}. Commit or stash them, and run again."
        )
    theirs = checkout.persons_paths(run.checkout)
    edited = [p for p in (*status.tracked_changes, *status.untracked) if statuses.covers(theirs, p)]
    spared = [*edited, *checkout.reports_paths(run.checkout), *filter(None, [target.plan_path])]
    folder = LentCheckout(shared.pool.shared, target.git, target.branch, spared)
    await folder.note_start()
    run.notice(
        "Your checkout is lent to the agent. What changes in it during the run counts as the "
        "agent's, and files that git ignores are not put back.",
        "warning",
        once=True,
    )
    return Workspace(shared, folder, folder)


async def _land_earlier_work(shared: Shared) -> None:
    """Land what a run in a copy has left waiting. A lent checkout could not go on from it."""
    target = shared.target
    landed, waits = await target.tips()
    if not waits:
        return
    clean = await shared.pool.take("clean", landed)
    await clean.reset(landed)
    clean.checks.adopt()
    await target.land_waiting(clean)
    if why := await target.why_work_waits():
        raise Paused(why)


async def _finish(space: Workspace, has_succeeded: bool) -> None:
    """Land what waits. If it cannot land, say so, and do not let the run end as a success."""
    run, target = space.run, space.target
    if not run.stopping:
        await target.land_waiting(space.clean)
        if not run.own_branch:
            await space.shared.final_commands.run()
    if why := await target.why_work_waits():
        if has_succeeded:
            raise Paused(why)
        run.notice(why, "warning", summary=True, once=True)
    if run.own_branch:
        space.shared.pool.close()  # the branch is finished next, in the same folders
