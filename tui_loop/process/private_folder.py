"""Temporary folders that a later run removes, if this one is killed before it can."""

from __future__ import annotations

import fcntl
import functools
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

_PREFIX = "tui-loop-"
_IN_USE = ".in-use"  # locked while the folder's owner lives; the system frees it at a kill


class PrivateFolder:
    """A new folder that only this user can enter, under `parent` or the usual temporary folder."""

    def __init__(self, parent: Path | str | None = None) -> None:
        self._folder = tempfile.TemporaryDirectory(
            prefix=_PREFIX, dir=parent, ignore_cleanup_errors=True
        )
        self.path = Path(self._folder.name)
        # The file gets its name only once it is locked, so no other run takes it for abandoned.
        new = self.path / f"{_IN_USE}.new"
        self._lock = new.open("wb")
        with suppress(OSError):  # where files cannot be locked, the folder is never swept
            fcntl.flock(self._lock, fcntl.LOCK_EX)
            new.rename(self.path / _IN_USE)
        _remove_abandoned(self.path.parent)

    def close(self) -> None:
        self._folder.cleanup()
        self._lock.close()


@functools.cache
def _remove_abandoned(parent: Path) -> None:
    """Remove this user's folders whose owners have died. A process looks once in each place."""
    for mark in parent.glob(f"{_PREFIX}*/{_IN_USE}"):
        with suppress(OSError):
            if mark.parent.lstat().st_uid == os.getuid() and mark.is_file():
                with mark.open("rb") as file:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    shutil.rmtree(mark.parent, ignore_errors=True)
