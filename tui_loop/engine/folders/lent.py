"""The person's checkout, when `--in-place` lends it to the agent.

One rule holds there: what changes is the agent's, and is kept on a ref before any reset.
"""

from __future__ import annotations

from collections.abc import Collection

from tui_loop.engine.folders.checking import ProjectChecks
from tui_loop.engine.folders.failure import Failure
from tui_loop.engine.folders.folder import Folder, Snapshot
from tui_loop.repo import case, changes, checkouts, shelf
from tui_loop.repo.git import Git
from tui_loop.repo.status import GitStatus, covers
from tui_loop.text import listing


class LentCheckout(Folder):
    def __init__(
        self, shared: ProjectChecks, git: Git, branch: str, spared: Collection[str]
    ) -> None:
        """`spared` has the paths that stay the person's, such as the plan and the config."""
        super().__init__(shared, git, branch, {})
        self._spared = spared
        self._safe: set[str] = set()  # the trees that the work in flight, or a commit, holds
        self._set_up_for: list[str] = []

    async def note_spellings(self) -> None:
        """Take the names whose case differs from git's for no work. Call it before any session."""
        self._spellings = case.spellings_of(await case.misspelled(self.git))

    async def snapshot(self, status: GitStatus, without: Collection[str] = ()) -> Snapshot:
        spared = filter(self._is_spared, (*status.tracked_changes, *status.untracked))
        found = await super().snapshot(status, [*without, *spared])
        self._safe.add(found.tree)
        return found

    async def reset(self, commit: str, tree: str | None = None, *, undo: bool = True) -> None:
        git, status = self.git, await self.status()
        safe = {*self._safe, await shelf.snapshot(git, [])}
        now, name = await self.snapshot(status), shelf.new_name("in-place", "reset")
        if now.tree not in safe:
            ref = await shelf.keep_tree(
                git, name, now.tree, status.head, "tui-loop: before a reset"
            )
            files = listing(await shelf.differing(git, await shelf.snapshot(git, []), now.tree), 5)
            self.run.notice(f"Changes to {files} were taken out of the checkout, and are on {ref}.")
        for path, place in self.set_aside(now.held, name).items():
            self.run.notice(f"{path} was moved to {place}.", "warning", summary=True)
        await checkouts.move_files(git, now.tree, await self._with_spared(now.tree, tree or commit))
        await checkouts.move_head(git, self.branch, commit)
        if tree:
            await checkouts.stage_tree(git, tree)
        self._safe = set()

    async def _with_spared(self, now: str, wanted: str) -> str:
        """Return the wanted tree, with the spared files as they are in `now`."""
        back = await changes.between(self.git, wanted, now)
        entries = {path: entry for path, entry in back.entries.items() if self._is_spared(path)}
        return await shelf.tree_with(self.git, wanted, [], entries) if entries else wanted

    async def set_up(self, item: str = "", *, keep_output: bool = False) -> Failure | None:
        lines, manifests = await self.checks.setup_lines()
        if not lines or manifests in self._set_up_for:
            return None
        if failure := await self.checks.run_setup(item, lines):
            return failure
        self._set_up_for = [manifests, (await self.checks.setup_lines())[1]]
        return None

    async def update_copies(self) -> None:
        """Do nothing: the files here are the originals."""

    def is_not_work(self, path: str) -> bool:
        return self._is_spared(path)

    def _is_spared(self, path: str) -> bool:
        return covers(self._spared, path)
