"""The private folders of a repository. They are kept between runs, and one run holds each."""

from __future__ import annotations

import fcntl
import itertools
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Literal

from tui_loop.engine.folders.checking import ProjectChecks
from tui_loop.engine.folders.originals import Originals
from tui_loop.engine.folders.private import PrivateFolder
from tui_loop.errors import SetupFault
from tui_loop.records.journal import JOURNAL, PHASE_START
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
        worktrees.make_private(self.home)
        for number in itertools.count(1):
            path = self.path_of(f"{use}-{number}")
            if not (lock := try_lock(path.parent)):
                continue
            if self._has_work(path):  # of a killed run on another branch, which will come for it
                lock.close()
                continue
            self._locks.enter_context(lock)
            break
        git = await worktrees.add_empty(self._git, path, commit)
        return PrivateFolder(self.shared, git, self.originals)

    def _has_work(self, path: Path) -> bool:
        git = worktrees.opened(self._git, path)
        names = (JOURNAL, PHASE_START)
        return git is not None and any((git.state_dir / name).exists() for name in names)

    def with_work(self) -> Iterator[Git]:
        """Yield each folder in which a killed run left a job. It is held until the next comes."""
        for slot in sorted(self.home.glob("work-*/")):
            path = self.path_of(slot.name)
            if self._has_work(path) and (lock := try_lock(slot)):
                with lock:
                    if git := worktrees.opened(self._git, path):
                        yield git


def try_lock(slot: Path) -> IO[bytes] | None:
    """Return the open file that marks this folder as ours, or None if a run has it.

    The file's time says when the folder was last used.
    """
    path = slot.with_name(f"{slot.name}.lock")
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    path.touch()
    return file
