"""A candidate: one version of a job's work, frozen, as a git tree on a base commit."""

from __future__ import annotations

import asyncio
from collections.abc import Collection
from dataclasses import dataclass, replace

from tui_loop.engine.folders.folder import Folder, Snapshot
from tui_loop.prompts.notes import SHARED_NOTES, is_shared_note
from tui_loop.repo import changes, patches, rebase, refs, shelf
from tui_loop.repo.changes import Changes
from tui_loop.repo.git import Git


@dataclass(frozen=True, slots=True)
class Candidate:
    git: Git
    base: str
    tree: str
    commit: str  # the tree on the base, on no branch
    changes: Changes

    @classmethod
    async def of(cls, git: Git, base: str, snapshot: Snapshot) -> Candidate:
        found, commit = await asyncio.gather(
            changes.between(git, base, snapshot.tree),
            shelf.commit_tree(git, snapshot.tree, base, "tui-loop: work in flight"),
        )
        found = replace(found, held=snapshot.held, submodules=snapshot.submodules)
        return cls(git, base, snapshot.tree, commit, found)

    @classmethod
    async def in_commit(cls, git: Git, commit: str) -> Candidate:
        """Return the changes that a commit makes to its parent."""
        base, tree = [await refs.commit_id(git, f"{commit}{end}") for end in ("^", "^{tree}")]
        return await cls.of(git, base, Snapshot(tree, {}, []))

    @property
    def own_files(self) -> frozenset[tuple[str, str]]:
        """Each changed file with its content's id. It stays the same on another base.

        The shared notes are left out, since they change whenever the work is moved.
        """
        entries = self.changes.entries.items()
        return frozenset(e for e in entries if not is_shared_note(e[0])) or frozenset(entries)

    async def with_tree(self, tree: str, base: str | None = None) -> Candidate:
        """Return the candidate that has this tree in place of its own."""
        if (base or self.base, tree) == (self.base, self.tree):
            return self
        snapshot = Snapshot(tree, self.changes.held, self.changes.submodules)
        return await Candidate.of(self.git, base or self.base, snapshot)

    async def tree_with_only(self, paths: Collection[str], base: str | None = None) -> str:
        """Return the base's tree with the work's changes to these paths, and no others."""
        entries = {path: self.changes.entries[path] for path in paths}
        return await shelf.tree_with(self.git, base or self.base, [], entries)

    async def copied_onto(self, base: str) -> Candidate:
        """Return the same changes on a commit that has not touched their files."""
        if base == self.base:
            return self
        return await self.with_tree(await self.tree_with_only(self.changes.paths, base), base)

    async def replayed_onto(
        self, base: str, folder: Folder, *, join_additions: bool = False
    ) -> tuple[Candidate, list[str]]:
        """Return the work merged onto another commit, and the paths that conflict.

        Those are left as that commit has them. `folder` is reset if a merge is needed.
        """
        moved = await shelf.differing(self.git, self.base, base)
        if not _overlap(moved, self.changes.paths):
            return await self.copied_onto(base), []
        await folder.reset(base)
        conflicts = await rebase.replay(
            folder.git, self.commit, union=SHARED_NOTES, join_additions=join_additions
        )
        status = await folder.status()
        paths = [
            *status.tracked_changes,
            *(p for p in status.untracked if p in self.changes.entries),
        ]
        return await self.with_tree(await shelf.snapshot(folder.git, paths), base), conflicts

    async def patch(self, *options: str) -> str:
        return await patches.patch_between(self.git, self.base, self.tree, *options)


def _overlap(one: list[str], other: list[str]) -> bool:
    """Return whether the lists share a path, or one has a file where the other has a folder."""
    return not (_with_folders(one).isdisjoint(other) and _with_folders(other).isdisjoint(one))


def _with_folders(paths: list[str]) -> set[str]:
    found = set(paths)
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in found:
            found.add(path)
    return found
