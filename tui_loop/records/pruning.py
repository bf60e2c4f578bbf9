"""Removing the records of old runs."""

from __future__ import annotations

import shutil
import time
from contextlib import suppress
from pathlib import Path

from tui_loop.config.model import Logs
from tui_loop.protocol.address import remove_socket
from tui_loop.protocol.tail import EVENTS_FILE
from tui_loop.records import record
from tui_loop.records.rows import Row, rows_in


def prune(state_dir: Path, policy: Logs) -> None:
    """Remove runs that are too old, then the oldest until the rest fit. The last two stay."""
    removable = {folder for row in rows_in(state_dir) if _may_go(row) for folder in row.folders}
    room = policy.keep_mb << 20
    for count, folder in enumerate(reversed(record.run_folders(state_dir))):
        info = record.read_info(folder)
        if info and info.socket and not info.is_running:
            remove_socket(Path(info.socket))  # a killed run leaves it behind
        if info is None or folder not in removable:
            continue
        with suppress(OSError):
            room -= info.size or record.size_of(folder)
            age = time.time() - (folder / EVENTS_FILE).stat().st_mtime
            is_due = room < 0 or age > policy.keep_days * 86400
            if count >= 2 and is_due and not info.is_running:
                shutil.rmtree(folder)


def _may_go(row: Row) -> bool:
    """Return whether the work is over: it ended well, or a later run has continued it."""
    is_over = row.status == "done" or row.superseded
    return is_over and not row.pinned and not row.info.traits.is_open_ended
