"""Finding and removing the private folders that are no longer needed, those of any project."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tui_loop.engine.folders import slots
from tui_loop.repo import worktrees

UNUSED_DAYS = 30
IN_USE = "a run is using it"


@dataclass(frozen=True, slots=True)
class Slot:
    """The folder that holds one private copy, and the copies of its tools."""

    path: Path

    @property
    def _links(self) -> dict[Path, Path]:
        """Each worktree in it, and where its repository was keeping the record of it."""
        found = {each: worktrees.linked_git_dir(each) for each in self.path.glob("*/")}
        return {copy: git_dir for copy, git_dir in found.items() if git_dir}

    @property
    def is_stale(self) -> bool:
        """Whether its project is gone, or no run has used it for long."""
        if not any(git_dir.exists() for git_dir in self._links.values()):
            return True
        return time.time() - slots.last_used(self.path) > UNUSED_DAYS * 24 * 3600

    def _work_in_it(self) -> str:
        for git_dir in self._links.values():
            if slots.has_work(git_dir / "tui-loop"):
                return "it holds the work of a run that was killed. Run tui-loop in its project"
            # The journal is in the repository, so it has moved with the project.
            if not git_dir.exists() and slots.may_hold_work(self.path):
                return (
                    "it may hold the work of a run that was killed, and its project is gone. If "
                    "the project was moved, run tui-loop there. If not, delete this folder"
                )
        return ""

    async def remove(self, tell: Callable[[str], None], *, dry_run: bool = False) -> str:
        """Remove it, or return why it must stay. `tell` hears of a removal that takes long."""
        lock = slots.try_lock(self.path)
        if lock is None:
            return IN_USE
        with lock:
            if (why := self._work_in_it()) or dry_run:
                return why
            for copy, git_dir in self._links.items():
                worktrees.unregister(copy, git_dir)
            await worktrees.delete_folder(self.path, tell)
            if self.path.exists():
                return "some of its files cannot be deleted. They may belong to another user"
            slots.drop_lock(self.path)
        with suppress(OSError):
            if os.listdir(self.path.parent) == [slots.SPARE]:
                await worktrees.delete_folder(self.path.parent / slots.SPARE, tell)
            self.path.parent.rmdir()
        return ""

    async def size(self) -> int:
        """Return the bytes that it takes on the disk."""
        return await asyncio.to_thread(sum, _sizes_in(self.path))


def every_slot() -> list[Slot]:
    paths = sorted(worktrees.all_homes().glob("*/*/"))
    return [Slot(path) for path in paths if slots.is_slot(path)]


def _sizes_in(top: Path) -> Iterator[int]:
    for folder, _, names in os.walk(top):
        for name in names:
            with suppress(OSError):
                yield os.lstat(f"{folder}/{name}").st_blocks * 512
