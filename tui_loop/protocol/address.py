"""Where the sockets of runs are."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from pathlib import Path

from tui_loop.errors import SetupFault


def socket_folder() -> Path:
    """Return the folder that holds the socket of each of this user's runs.

    It is under /tmp because a socket's path must be short, and `XDG_RUNTIME_DIR` goes at logout.
    """
    return Path(os.path.realpath("/tmp"), f"tui-loop-{os.getuid()}")


def require_private(folder: Path) -> None:
    """Raise `SetupFault` unless this is a real folder that only this user can enter."""
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise SetupFault(f"{folder} must be a folder that only you can enter. Remove it.")


def remove_socket(address: Path) -> None:
    """Remove a run's socket. Any other path is left alone."""
    with suppress(OSError):
        if address.parent == socket_folder() and address.is_socket():
            address.unlink()
