"""Taking turns with other processes. The system ends a turn when its holder dies."""

from __future__ import annotations

import asyncio
import fcntl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

_POLL = 0.05  # seconds


@asynccontextmanager
async def turn_at(path: Path, on_wait: Callable[[], None] = lambda: None) -> AsyncIterator[None]:
    """Hold the lock on this file. `on_wait` is called once if another has it."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with path.open("ab") as file:
        if not _try_to_lock(file.fileno()):
            on_wait()
            while not _try_to_lock(file.fileno()):
                await asyncio.sleep(_POLL)
        yield


def _try_to_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
