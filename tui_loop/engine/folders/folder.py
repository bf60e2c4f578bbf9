"""A work tree in which sessions or checks run, and whose files tui-loop may change."""

from __future__ import annotations

import shutil
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from tui_loop.engine.folders.failure import Failure
from tui_loop.engine.folders.project_checks import Checks, ProjectChecks
from tui_loop.engine.run.run import Run
from tui_loop.repo import checkouts, shelf
from tui_loop.repo.git import Git
from tui_loop.repo.screening import CommitFilter, without_litter
from tui_loop.repo.status import DETACHED, GitStatus, own_output


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A folder's files, as far as git may hold them."""

    tree: str
    held: Mapping[str, str]  # new files that no git tree may hold, and why
    submodules: list[str]  # those with uncommitted work inside


class Folder(ABC):
    def __init__(
        self, shared: ProjectChecks, git: Git, branch: str, env: Mapping[str, str]
    ) -> None:
        """`branch` is the one that HEAD is kept on, or DETACHED. `env` is for all commands."""
        run = shared.run
        self.run: Run = run
        self.git = git
        self.branch = branch
        self.env = env
        self.project = git.root / run.project.relative_to(run.git.root)
        self.checks = Checks(shared, self.project, git, env)
        self.screen = CommitFilter(git, run.config.max_file_mb, run.config.commit_anyway)
        self._spellings: Mapping[str, str] = {}

    @property
    def is_on_a_branch(self) -> bool:
        return self.branch != DETACHED

    @abstractmethod
    async def reset(self, commit: str, tree: str | None = None, *, undo: bool = True) -> None:
        """Put HEAD on the commit, and its files or those of `tree` in the index and on the disk.

        With `undo`, what was done to files that git ignores is undone too, where that can be.
        """

    @abstractmethod
    async def set_up(self, item: str = "", *, keep_output: bool = False) -> Failure | None:
        """Run the setup command, unless it has run for the manifests that are here now.

        With `keep_output`, a lock file that it writes is left for `snapshot` to find.
        """

    @abstractmethod
    def is_not_work(self, path: str) -> bool:
        """Return whether this untracked file was put here for the work, and not by it."""

    async def hold(self, commit: str, tree: str, item: str = "") -> Failure | None:
        """Reset to the tree on this commit, and set it up. Return the setup's failure."""
        await self.reset(commit, tree)
        return await self.set_up(item)

    async def give_up(self, commit: str) -> None:
        """Take work out of the folder, unless nobody sees it before the next reset."""
        if self.is_on_a_branch:
            await self.reset(commit)

    @abstractmethod
    async def update_copies(self) -> None:
        """Copy the person's ignored files that are new or have changed, and undo nothing."""

    def note_kept(self, tree: str) -> None:  # noqa: B027
        """Note that a ref holds this tree, so that a reset from it loses nothing."""

    async def has_new_packages(self, status: GitStatus) -> bool:
        """Return whether a session has installed packages here that the clean folder lacks."""
        return False

    async def _objection(self, path: str) -> str | None:
        return await self.screen.objection(path)

    async def status(self) -> GitStatus:
        return await checkouts.read_status(self.git, self._spellings)

    async def snapshot(self, status: GitStatus, without: Collection[str] = ()) -> Snapshot:
        """Return the index with every change in this status, except to the paths in `without`."""
        left_out = {*without, *own_output(self.git.root)}
        paths = [p for p in (*status.tracked_changes, *status.conflicted) if p not in left_out]
        held = {}
        for path in without_litter(status.untracked):
            if path in left_out or self.is_not_work(path):
                continue
            if why := await self._objection(path):
                held[path] = why
            else:
                paths.append(path)
        return Snapshot(await shelf.snapshot(self.git, paths), held, status.dirty_submodules)

    async def rewritten(self, tree: str) -> str:
        """Return the tree with what has been written to its files since, as by a formatter."""
        paths = await checkouts.differing_from(self.git, tree)
        paths = [path for path in paths if not self._is_spared(path)]
        return await shelf.tree_with(self.git, tree, paths, {}) if paths else tree

    def _is_spared(self, path: str) -> bool:
        """Return whether changes to this tracked file are the person's, and so are left alone."""
        return False

    def set_aside(self, paths: Collection[str], name: str) -> dict[str, str]:
        """Move these files out of the folder, to where they last. Return the new place of each."""
        places = {}
        for path in paths:
            file = self.git.root / path.rstrip("/")
            if file.is_symlink() or file.exists():
                target: Path = self.git.aside / name.replace("/", "-") / path.rstrip("/")
                target.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                places[path] = str(shutil.move(file, target))
                checkouts.drop_empty_folders(self.git.root, path)
        return places
