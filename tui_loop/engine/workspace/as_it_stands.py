"""The workspace of a mode that commits nothing: a copy of the work tree as it stands.

It has the uncommitted changes too, and needs no repository.
"""

from __future__ import annotations

from tui_loop.engine.folders.originals import Originals
from tui_loop.engine.folders.private import PrivateFolder
from tui_loop.engine.run.run import Run
from tui_loop.engine.workspace.checkout_recovery import recover_checkout
from tui_loop.engine.workspace.startup import shared_for
from tui_loop.engine.workspace.workspace import Shared, Workspace
from tui_loop.plan.file import PlanFile
from tui_loop.protocol.events import OnBranch
from tui_loop.records.journal import Journal
from tui_loop.repo import refs
from tui_loop.repo import status as statuses
from tui_loop.repo.git import Git, require_own_folder
from tui_loop.repo.probe import git_for_reading
from tui_loop.repo.status import DETACHED


class WorkTreeCopy(Workspace):
    def __init__(self, shared: Shared, folder: PrivateFolder) -> None:
        super().__init__(shared, folder, folder)
        self.copy = folder

    async def refresh(self) -> str:
        commit = await newest_commit(self.target.git)
        await self.copy.copy_work_tree(commit, DETACHED, undo=True)
        return commit


async def open_as_it_stands(
    run: Run, plan: PlanFile | None = None, *, dry_run: bool = False
) -> WorkTreeCopy:
    """Return the workspace. With `dry_run`, what a killed run left in the checkout stays there."""
    space = await take_copy(await look_at_checkout(run, plan, dry_run=dry_run))
    await space.refresh()
    space.checks.adopt()
    return space


async def take_copy(shared: Shared) -> WorkTreeCopy:
    """Return a workspace whose files may be anything until it is refreshed."""
    commit = await newest_commit(shared.target.git)
    return WorkTreeCopy(shared, await shared.pool.take("work", commit))


async def look_at_checkout(
    run: Run, plan: PlanFile | None = None, *, dry_run: bool = False
) -> Shared:
    """Return what a workspace needs, also for a folder with no repository or no commit."""
    if not run.git.exists:
        require_own_folder(run.project)
    git = await git_for_reading(run.git)
    branch = (await statuses.read(git)).branch
    shared = shared_for(run, git, branch, plan, Originals(run, git, with_untracked=True))
    if run.git.exists:
        run.emit(OnBranch(branch))
        if not dry_run:
            await recover_checkout(shared)  # or a killed session's work would pass for built
        elif Journal(git.state_dir).exists():
            run.notice("The tree holds the unfinished work of a run that was killed.", "warning")
    return shared


async def newest_commit(git: Git) -> str:
    """Return the checkout's commit, or an empty one if it has none."""
    return await refs.resolve(git, "HEAD") or await refs.empty_commit(git)
