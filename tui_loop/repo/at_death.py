"""The watchdog's note of a work tree, taken when the run was killed.

Later changes are not the run's.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tui_loop.repo import case, waits
from tui_loop.repo import status as statuses
from tui_loop.repo.status import GitStatus
from tui_loop.repo.tree import Baseline, WorkTree


@dataclass(frozen=True, slots=True)
class TreeAtDeath:
    root: Path
    status: GitStatus
    time_ns: int

    @classmethod
    def read(cls, root: Path, note: Path) -> TreeAtDeath | None:
        """Return what the note says, or None if it is missing or torn."""
        with suppress(OSError, ValueError, IndexError):
            data = note.read_bytes()
            status = statuses.parse(data)
            if data.endswith(b"\0") and b"\0\0" not in data and status.head and status.branch:
                return cls(root, status, note.stat().st_mtime_ns)
        return None

    def is_after_last_change(self, path: str) -> bool:
        try:
            return (self.root / path).lstat().st_mtime_ns <= self.time_ns
        except OSError:
            return True

    def touched(self, base: Baseline) -> set[str]:
        """Return every uncommitted path that the killed run may have changed."""
        then = self.status
        born = (path for path in then.untracked if path not in base.untracked)
        edited = filter(self.is_after_last_change, base.untracked)
        return {*then.tracked_changes, *then.dirty_submodules, *born, *edited}

    def renamed(self, now: GitStatus) -> set[str]:
        """Return both names of each file whose case was changed before the run was killed.

        The note lacks them. A rename changes the ctime of the file or folder that it renames.
        """
        found = set()
        for old, new in now.renamed.items():
            with suppress(OSError):
                steps = case.spellings_of({old: new})
                if all((self.root / step).lstat().st_ctime_ns <= self.time_ns for step in steps):
                    found |= {old, new}
        return found

    async def as_wait(self, tree: WorkTree) -> waits.WaitStart:
        """Return the start of a wait that began with the kill, for work that stays in the tree."""
        work = await tree.changes(await tree.status())
        touched = self.touched(tree.baseline) | self.renamed(tree.latest)
        return await waits.start(tree, work.only(touched))
