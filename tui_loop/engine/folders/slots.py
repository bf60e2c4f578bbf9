"""The numbered folders of the pool, each with a lock file beside it.

The file's time says when the folder was last used. It has text while the folder may hold work.
"""

from __future__ import annotations

import fcntl
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import IO

from tui_loop.records.journal import JOURNAL, PHASE_START
from tui_loop.repo import worktrees

SPARE = ".templates"  # beside the slots, for what the toolchains write to have it copied
_NAME = re.compile(r"(work|clean)-\d+")


def _lock_of(slot: Path) -> Path:
    return slot.with_name(f"{slot.name}.lock")


def is_slot(path: Path) -> bool:
    """Return whether the folder is one of the pool's. A branch's worktree may have such a name."""
    is_named = _NAME.fullmatch(path.name) and _lock_of(path).exists()
    return bool(is_named) and not (path / ".git").exists()


def try_lock(slot: Path) -> IO[bytes] | None:
    """Return the open file that marks this folder as ours, or None if another process has it."""
    path = _lock_of(slot)
    worktrees.make_private(path.parent)
    file = path.open("ab", buffering=0)
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(file.fileno()), path.stat()):  # or it was just removed
            return file
    file.close()
    return None


def note_use(lock: IO[bytes], *, may_hold_work: bool) -> None:
    lock.truncate(0)
    if may_hold_work:
        lock.write(b"may hold work\n")
    os.utime(lock.fileno())


def has_work(state_dir: Path) -> bool:
    """Return whether a worktree's state folder says that a run left work in it."""
    return any((state_dir / name).exists() for name in (JOURNAL, PHASE_START))


def may_hold_work(slot: Path) -> bool:
    return _lock_of(slot).stat().st_size > 0


def last_used(slot: Path) -> float:
    with suppress(OSError):
        return _lock_of(slot).stat().st_mtime
    return 0


def drop_lock(slot: Path) -> None:
    """Delete the lock file. Call it while you hold the lock."""
    _lock_of(slot).unlink()
