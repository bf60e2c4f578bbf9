"""The workspace of a mode that commits nothing: a copy of the work tree as it stands.

It has the uncommitted changes too, and needs no repository.
"""

from __future__ import annotations

from tui_loop.engine.folders.originals import Originals
from tui_loop.engine.folders.private import PrivateFolder
from tui_loop.engine.run.run import Run
from tui_loop.engine.workspace.checkout_recovery import recover_checkout
from tui_loop.engine.workspace.opening import shared_for
from tui_loop.engine.workspace.workspace import Shared, Workspace
from tui_loop.plan.file import PlanFile
from tui_loop.protocol.events import OnBranch
from tui_loop.records.journal import Journal
from tui_loop.repo import refs
from tui_loop.repo import status as statuses
from tui_loop.repo.git import require_own_folder
from tui_loop.repo.probing import git_for_reading


class WorkTreeCopy(Workspace):
    def __init__(self, shared: Shared, folder: PrivateFolder) -> None:
        super().__init__(shared, folder, folder)
        self._copy = folder

    async def refresh(self) -> str:
        commit = await _commit_of(self.shared)
        await self._copy.copy_work_tree(commit)
        return commit


async def open_as_it_stands(
    run: Run, plan: PlanFile | None = None, *, dry_run: bool = False
) -> WorkTreeCopy:
    """Return the workspace. With `dry_run`, what a killed run left in the checkout stays there."""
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
    space = WorkTreeCopy(shared, await shared.pool.take("work", await _commit_of(shared)))
    await space.refresh()
    space.checks.adopt()
    return space


async def _commit_of(shared: Shared) -> str:
    git = shared.target.git
    return await refs.resolve(git, "HEAD") or await refs.empty_commit(git)
