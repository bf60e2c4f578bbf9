"""One run at a time in a checkout. The system frees the lock when its holder dies."""

from __future__ import annotations

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tui_loop.errors import SetupFault
from tui_loop.files import read_file
from tui_loop.process.descendants import still_runs
from tui_loop.records.store import FORMAT

_SWEEP_WAIT = 30  # seconds for which a dead run's watchdog may still hold the lock


@contextmanager
def held(path: Path, mode: str) -> Iterator[int]:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        _take(descriptor, path)
        note = {"version": FORMAT, "pid": os.getpid(), "born": time.time(), "mode": mode}
        os.ftruncate(descriptor, 0)
        os.write(descriptor, json.dumps(note).encode())
        try:
            yield descriptor
        finally:
            os.ftruncate(descriptor, 0)
    finally:
        os.close(descriptor)


def _take(descriptor: int, path: Path) -> None:
    deadline = time.monotonic() + _SWEEP_WAIT
    while True:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if other := holder(path):
                since = time.strftime("%H:%M:%S", time.localtime(other["born"]))
                raise SetupFault(
                    f"Another tui-loop is running here: pid {other['pid']}, in {other['mode']} "
                    f"mode since {since}. 'tui-loop attach' shows it, and 'tui-loop stop' or "
                    f"'kill {other['pid']}' ends it."
                ) from None
            if time.monotonic() > deadline:
                raise SetupFault(f"Another process holds the lock {path}. End it.") from None
            time.sleep(0.05)


def holder(path: Path) -> dict[str, Any] | None:
    """Return the note of the living run that holds this lock, or None."""
    try:
        note: dict[str, Any] = json.loads(read_file(path))
        return note if still_runs(note["pid"], note["born"]) else None
    except (OSError, ValueError, KeyError, TypeError):
        return None
