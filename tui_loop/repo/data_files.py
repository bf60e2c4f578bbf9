"""Telling a database or a dump from a project's source, by its content and then by its name."""

from __future__ import annotations

import re
from pathlib import Path

_READ = 1 << 16
# How SQLite and its logs, pg_dump, Redis, Access, mongodump and DuckDB start their files.
_DATABASE = re.compile(
    rb"SQLite format 3\0|\x37\x7f\x06[\x82\x83]|PGDMP|REDIS\d{4}|.{4}Standard (Jet|ACE) DB"
    rb"|\x6d\xe2\x99\x81|.{8}DUCK",
    re.DOTALL,
)
_DUMP_HEADER = re.compile(
    rb"^(-- (PostgreSQL database (cluster )?dump|(MySQL|MariaDB) dump|phpMyAdmin SQL Dump)"
    rb"|PRAGMA foreign_keys=OFF;\r?\nBEGIN TRANSACTION;)",
    re.MULTILINE,
)
_DATA_NAME = re.compile(
    r"\.(db3?|sqlite3?|duckdb|mdb|accdb|rdb|aof|bson|ibd|mdf|ldf|realm|dump|dmp|pgdump)"
    r"(-wal|-shm|-journal)?(\.(gz|bz2|xz|zst|zip|bak))?$|\.sql\.(gz|bz2|xz|zst|zip|bak)$",
    re.IGNORECASE,
)
_CALLED_A_DUMP = re.compile(r"(?<![a-z])(dump|backup|export)s?(?![a-z])", re.IGNORECASE)


def is_data(root: Path, path: str) -> bool:
    """Return whether this file holds a database's rows. A schema or a migration does not."""
    if _DATA_NAME.search(path):
        return True
    file = root / path
    if file.is_symlink() or not file.is_file():
        return False
    try:
        with file.open("rb") as stream:
            start = stream.read(_READ)
    except OSError:
        return False  # the screen of every new file says so
    if _DATABASE.match(start):
        return True
    if file.suffix.lower() not in (".sql", ".bak", ""):
        return False
    return bool(_DUMP_HEADER.search(start) or (file.suffix and _CALLED_A_DUMP.search(path)))
