"""The private folders of a repository. They are kept between runs, and one run holds each."""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Literal

from tui_loop.engine.folders import cleanup, slots
from tui_loop.engine.folders.originals import Originals
from tui_loop.engine.folders.private import PrivateFolder
from tui_loop.engine.folders.project_checks import ProjectChecks
from tui_loop.errors import SetupFault
from tui_loop.repo import worktrees
from tui_loop.repo.git import Git

Use = Literal["work", "clean"]


class Pool:
    def __init__(self, shared: ProjectChecks, originals: Originals) -> None:
        self.shared = shared
        self.originals = originals
        self._git = originals.git
        self.home = worktrees.home_for(self._git)
        self._locks = ExitStack()
        self._is_open = False
        self._opening = asyncio.Lock()
        shared.run.cleanup.callback(self.close)
        if self.home.is_relative_to(self._git.root):
            raise SetupFault(
                f"tui-loop keeps its workspaces in {self.home}, which is inside this repository, "
                "so checks there could find your checkout's files. Set XDG_STATE_HOME to a folder "
                "outside it, or pass --in-place."
            )

    def close(self) -> None:
        """Let other runs have the folders."""
        self._locks.close()

    def path_of(self, slot: str) -> Path:
        # Tools such as Docker Compose name a project after its folder.
        return self.home / slot / self._git.root.name

    async def take(self, use: Use, commit: str) -> PrivateFolder:
        """Return a folder that no run is using. Its files may be anything until it is reset."""
        async with self._opening:
            if not self._is_open:
                await self._remove_stale_folders()
                worktrees.make_private(self.home)
                await self.originals.look_outside()
                self._is_open = True
        for number in itertools.count(1):
            path = self.path_of(f"{use}-{number}")
            if not (lock := slots.try_lock(path.parent)):
                continue
            if self._has_work(path):  # of a killed run on another branch, which will come for it
                lock.close()
                continue
            self._locks.enter_context(lock)
            slots.note_use(lock, may_hold_work=use == "work")
            self._locks.callback(self._note_end, lock, path)
            break
        git = await worktrees.add_empty(self._git, path, commit)
        return PrivateFolder(self.shared, git, self.originals)

    async def _remove_stale_folders(self) -> None:
        run = self.shared.run
        first = (self.home / "work-1", self.home / "clean-1")  # about to be used
        for slot in cleanup.every_slot():
            if not run.stopping and slot.path not in first and slot.is_stale:
                with suppress(OSError):  # another project's folder must not stop this run
                    await slot.remove(run.notice)

    def _note_end(self, lock: IO[bytes], path: Path) -> None:
        is_lost = worktrees.opened(self._git, path) is None  # the project has moved meanwhile
        with suppress(OSError):
            slots.note_use(lock, may_hold_work=is_lost or self._has_work(path))

    def _has_work(self, path: Path) -> bool:
        git = worktrees.opened(self._git, path)
        return git is not None and slots.has_work(git.state_dir)

    def with_work(self) -> Iterator[Git]:
        """Yield each folder in which a killed run left a job. It is held until the next comes."""
        for slot in sorted(self.home.glob("work-*/")):
            path = self.path_of(slot.name)
            if self._has_work(path) and (lock := slots.try_lock(slot)):
                with lock:
                    if git := worktrees.opened(self._git, path):
                        yield git
