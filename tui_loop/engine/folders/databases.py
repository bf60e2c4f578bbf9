"""Copying a SQLite database that a program keeps writing to."""

from __future__ import annotations

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

LOGS = ("-wal", "-journal")  # after the database's name


def copy_database(source: Path, copy: Path) -> bool:
    """Replace `copy` with the database as it is at one moment. Return False for any other file."""
    with suppress(OSError, sqlite3.Error):
        with source.open("rb") as file:
            if file.read(16) != b"SQLite format 3\0":
                return False
        for ending in ("", *LOGS):
            Path(f"{copy}{ending}").unlink(missing_ok=True)
        with (
            closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True)) as original,
            closing(sqlite3.connect(copy)) as new,
        ):
            # Reading first gives up on a database that stays locked. A backup would wait for ever.
            original.execute("BEGIN")
            original.execute("SELECT count(*) FROM sqlite_master")
            original.backup(new)
        os.chmod(copy, source.stat().st_mode)
        return True
    return False
