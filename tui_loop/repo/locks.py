"""Waiting for another git command to release one of git's lock files."""

from __future__ import annotations

import asyncio
import os
import re
import shlex
import time
from contextlib import suppress
from pathlib import Path

from tui_loop.files import read_text
from tui_loop.text import duration

PATIENCE = 60.0  # seconds
_NAMED = re.compile(rb"'([^\n]+\.lock)': File exists")


def named_in(stderr: bytes) -> Path | None:
    """Return the lock file that git says is in its way."""
    found = _NAMED.findall(stderr)
    return Path(os.fsdecode(found[-1].rpartition(b"create '")[2])) if found else None


def age(lock: Path) -> float | None:
    """Return the seconds since the lock was taken, or None if it is free."""
    try:
        return abs(time.time() - lock.stat().st_mtime)
    except OSError:
        return None


async def released(lock: Path, patience: float) -> bool:
    """Wait until the lock is free, and return True; or until it is `patience` seconds old."""
    deadline = time.monotonic() + patience
    while (held_for := age(lock)) is not None:
        if held_for >= patience or time.monotonic() >= deadline:
            return False
        await asyncio.sleep(0.1)
    return True


async def wait_for_pruning(git_dir: Path, patience: float) -> None:
    """Wait while a `git gc --prune=...` runs. It would delete objects that are written meanwhile.

    git's own upkeep spares new objects, so nothing waits for that.
    """
    deadline = time.monotonic() + patience
    while _is_pruning(git_dir / "gc.pid") and time.monotonic() < deadline:
        await asyncio.sleep(0.1)


def _is_pruning(lock: Path) -> bool:
    if not lock.exists():
        return False
    import psutil

    # A gc that was killed leaves the file, and its id may be another program's by now.
    with suppress(OSError, ValueError, psutil.Error):
        words = psutil.Process(int(read_text(lock).partition(" ")[0])).cmdline()
        return "gc" in words and any(word.startswith("--prune=") for word in words)
    return False


def advice(lock: Path) -> str:
    return (
        f"git's lock file {lock.name} has been held for {duration(age(lock) or 0)}. If a git "
        "command or its editor is open, finish it. If none is, one has crashed: remove the file "
        f"with `rm {shlex.quote(str(lock))}`. Then run again."
    )
