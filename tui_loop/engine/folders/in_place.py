"""The person's checkout, when `--in-place` lends it to the agent.

One rule holds there: what changes is the agent's, and is kept on a ref before any reset.
"""

from __future__ import annotations

from collections.abc import Collection

from tui_loop.engine.folders.failure import Failure
from tui_loop.engine.folders.folder import Folder, Snapshot
from tui_loop.engine.folders.project_checks import ProjectChecks
from tui_loop.repo import case, changes, checkouts, reflog, refs, shelf
from tui_loop.repo.git import Git
from tui_loop.repo.status import GitStatus, covers
from tui_loop.text import listing


class LentCheckout(Folder):
    def __init__(
        self, shared: ProjectChecks, git: Git, branch: str, spared: Collection[str]
    ) -> None:
        """`spared` has the paths that stay the person's, such as the plan and the config."""
        super().__init__(shared, git, branch, reflog.OURS)
        self._spared = spared
        self._ignored: list[str] = []
        self._kept: list[str] = []  # trees that a reset may leave, since they are not lost by it
        self._set_up_for: list[str] = []

    async def note_start(self) -> None:
        """Note what is no work, whatever sessions do to the rules of git. Call it before any.

        That is the ignored files, and the names whose case differs from git's.
        """
        self._spellings = case.spellings_of(await case.misspelled(self.git))
        self._ignored = list((await self.status()).ignored)

    def note_kept(self, tree: str) -> None:
        self._kept.append(tree)

    async def snapshot(self, status: GitStatus, without: Collection[str] = ()) -> Snapshot:
        spared = filter(self._is_spared, (*status.tracked_changes, *status.untracked))
        return await super().snapshot(status, [*without, *spared])

    async def reset(self, commit: str, tree: str | None = None, *, undo: bool = True) -> None:
        git, status, wanted = self.git, await self.status(), tree or commit
        now, name = await self.snapshot(status), shelf.new_name("in-place", "reset")
        await self._keep_commits(status, commit)
        if not await self._is_among(now.tree, [wanted, *reversed(self._kept), status.head]):
            message = "tui-loop: before a reset"
            ref = await shelf.keep_tree(git, name, now.tree, status.head, message)
            files = listing(await self._differing(now.tree, wanted), 5)
            text = f"Changes to {files} were taken out of the checkout, and are on {ref}."
            self.run.notice(text, "warning", summary=True)
        for path, place in self.set_aside(now.held, name).items():
            self.run.notice(f"{path} was moved to {place}.", "warning", summary=True)
        await checkouts.move_files(git, now.tree, await self._with_spared(now.tree, wanted))
        await checkouts.move_head(git, self.branch, commit)
        if tree:
            await checkouts.stage_tree(git, tree)
        self._kept = [wanted]

    async def _keep_commits(self, status: GitStatus, commit: str) -> None:
        """Keep on a ref the commits that a reset to this one would take off the branch."""
        tips = await refs.branch_tips(self.git, self.branch)
        for tip in {status.head, *tips.values()} - {commit}:
            if not await refs.is_ancestor(self.git, tip, commit):
                ref = await shelf.keep_commit(self.git, shelf.new_name("commits", "reset"), tip)
                text = f"Commits up to {tip[:7]} were taken out of the checkout, and are on {ref}."
                self.run.notice(text, "warning", summary=True)

    async def _is_among(self, tree: str, others: list[str]) -> bool:
        for other in others:
            if not await self._differing(tree, other):
                return True
        return False

    async def _differing(self, one: str, other: str) -> list[str]:
        paths = await shelf.differing(self.git, one, other)
        return [path for path in paths if not self._is_spared(path)]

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
        return self._is_spared(path) or covers(self._ignored, path)

    def _is_spared(self, path: str) -> bool:
        return covers(self._spared, path)
