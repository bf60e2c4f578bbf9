"""Telling whether a file's content has changed, whatever its times say."""

from __future__ import annotations

import hashlib
import os
import stat
from pathlib import Path


def digest(path: Path) -> str:
    """Return a digest of what git would store for this path, or "" if there is no such file."""
    try:
        mode = path.lstat().st_mode
        if stat.S_ISLNK(mode):
            return f"link to {os.readlink(path)}"
        if not stat.S_ISREG(mode):
            return ""
        with path.open("rb") as file:
            return f"{hashlib.file_digest(file, 'blake2b').hexdigest()} {mode & stat.S_IXUSR}"
    except OSError:
        return ""
