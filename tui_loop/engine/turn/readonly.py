"""Keeping a custom agent read-only. It has no tool list or sandbox, so the tree is compared."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass

from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.request import Request, WaitListener
from tui_loop.files import write_atomic
from tui_loop.process.child import uninterrupted
from tui_loop.protocol.events import WorkKept
from tui_loop.repo import case, contents, refs, shelf
from tui_loop.repo import status as statuses
from tui_loop.repo.backups import Backups, signature
from tui_loop.repo.git import Git
from tui_loop.repo.probing import git_for_reading
from tui_loop.repo.screening import CommitFilter, has_secret_name, without_litter
from tui_loop.repo.status import GitStatus


@dataclass(frozen=True, slots=True)
class TreeSnapshot:
    """A work tree as it was before a session, uncommitted work included."""

    git: Git
    status: GitStatus
    staged: bytes
    index: bytes
    loose: dict[str, str]  # the signature of each file that git could not bring back
    backups: Backups
    misspelled: dict[str, str]  # the tracked files that the disk spells in another case

    @classmethod
    async def take(cls, run: Run, request: Request) -> TreeSnapshot:
        git = await git_for_reading(run.git)
        if request.place.root != git.root:
            git = await Git.find(request.place.root, git.timeout) or git
        status = await statuses.read(git)
        paths = [*_uncommitted_paths(git, status), *filter(has_secret_name, status.ignored)]
        loose = {path: signature(git.root / path) for path in paths}
        backups = Backups(git.root, git.state_dir / "spares-of-readers")
        backups.hold({path: version for path, version in loose.items() if version})
        index = git.dir / "index"
        listed = index.read_bytes() if index.exists() else b""
        staged = await contents.staged_state(git)
        return cls(git, status, staged, listed, loose, backups, await case.misspelled(git))

    async def restore(
        self, run: Run, request: Request, excused: Callable[[str], bool]
    ) -> list[str]:
        """Keep on a ref, and revert, whatever has changed since.

        Return the names of those things.
        """
        name = shelf.new_name("read-only", request.label)
        moved = await self._rewind(run, request, name) + await self._undo_renames()
        now = await statuses.read(self.git)
        paths = [
            path
            for path in sorted({*self.loose, *_uncommitted_paths(self.git, now)})
            if self._differs(path) and not excused(path)
        ]
        if paths:
            run.emit(await self._keep(request, name, paths, now))
            await self._revert(paths, now)
        return [*moved, *paths]

    async def _rewind(self, run: Run, request: Request, name: str) -> list[str]:
        """Put the branch and the index back, which turns commits into plain changes."""
        git, before, now = self.git, self.status, await statuses.read(self.git)
        moved = (now.head, now.branch) != (before.head, before.branch)
        if now.head and now.head != before.head:
            ref = await shelf.keep_commit(git, f"{name}-commits", now.head)
            text = f"Commits made during a read-only session were undone; they are on {ref}."
            run.notice(text, "warning", item=request.item, summary=True)
        if moved:
            await refs.put_head_back(git, before.branch, before.head)
        if not moved and await contents.staged_state(git) == self.staged:
            return []
        if self.index:
            write_atomic(git.dir / "index", self.index)
            # git trusts the times of files older than the index, so this one must not look new.
            os.utime(git.dir / "index", (1, 1))
        else:
            (git.dir / "index").unlink(missing_ok=True)
        return ["the branch" if moved else "the index"]

    async def _undo_renames(self) -> list[str]:
        """Undo each change of a name's case, which git misses on a disk that ignores case."""
        before, now = self.misspelled, await case.misspelled(self.git)
        renamed = sorted(path for path in now if now[path] != before.get(path))
        case.respell(self.git.root, [before.get(p, p) for p in renamed], [now[p] for p in renamed])
        return renamed

    def _differs(self, path: str) -> bool:
        if path not in self.loose:  # unless an edit to .gitignore only brought it to light
            return not statuses.covers(self.status.ignored, path)
        if not self.loose[path]:
            return os.path.lexists(self.git.root / path)
        return not self.backups.is_unchanged(path, self.loose[path])

    async def _keep(
        self, request: Request, name: str, paths: list[str], now: GitStatus
    ) -> WorkKept:
        git, head, screen = self.git, self.status.head, CommitFilter(self.git)
        aside, storable = {}, []
        for path in paths:
            if head and (path in now.tracked_changes or not await screen.objection(path)):
                storable.append(path)
            elif os.path.lexists(git.root / path):
                target = git.aside / name.replace("/", "-") / path
                target.parent.mkdir(parents=True, exist_ok=True)
                aside[path] = str(shutil.move(git.root / path, target))
        if not storable:
            return WorkKept(request.item, None, (), aside, "")
        message = f"tui-loop: changed in a read-only session: {request.title}"
        ref = await shelf.keep_tree(git, name, await shelf.snapshot(git, storable), head, message)
        cure = shelf.how_to_restore(git.root, ref, storable)
        return WorkKept(request.item, ref, tuple(storable), aside, cure)

    async def _revert(self, paths: list[str], now: GitStatus) -> None:
        root = self.git.root
        backed_up = [
            path for path in paths if self.backups.has(path, self.loose.get(path) or "none")
        ]
        for path in paths:
            has_no_copy = self.loose.get(path) and path not in backed_up
            if not has_no_copy and (os.path.islink(root / path) or (root / path).is_file()):
                (root / path).unlink()
        for path in backed_up:
            self.backups.put_back(path, self.loose[path])
        if clean := [p for p in paths if p not in self.loose and p in now.tracked_changes]:
            await contents.restore_from_index(self.git, clean)


class ReadOnlyWatch(WaitListener):
    """Undoes what each session of a turn changes, but not what changes in a wait between them."""

    def __init__(self, run: Run, request: Request, excused: Callable[[str], bool]) -> None:
        self._run = run
        self._request = request
        self._excused = excused
        self._before: TreeSnapshot | None = None
        self.changed: list[str] = []

    async def undo(self) -> None:
        before, self._before = self._before, None
        if before:
            self.changed += await before.restore(self._run, self._request, self._excused)

    async def start_wait(self) -> None:
        await uninterrupted(self.undo())
        await self._request.place.waits.start_wait()

    async def end_wait(self) -> None:
        await self._request.place.waits.end_wait()
        self._before = self._before or await TreeSnapshot.take(self._run, self._request)


def _uncommitted_paths(git: Git, status: GitStatus) -> list[str]:
    """Return the changed and untracked paths, without submodules and nested repositories."""
    paths = [*status.tracked_changes, *status.conflicted, *without_litter(status.untracked)]
    return [path for path in paths if not os.path.exists(git.root / path / ".git")]
