"""Who is at the other end of a Unix socket, and whether a run started them."""

from __future__ import annotations

import os
import socket
import struct
import sys
from contextlib import suppress

import psutil

from tui_loop.process import descendants
from tui_loop.process.child import is_in_a_childs_session

_MACOS_LOCAL, _MACOS_PEER_CREDENTIALS, _MACOS_PEER_PID = 0, 1, 2
_MACOS_CREDENTIALS_SIZE = 76


def peer_of(connected: socket.socket) -> tuple[int, int]:
    """Return the pid and the user id of the process that connected, as the kernel tells them."""
    if sys.platform == "darwin":
        pid = connected.getsockopt(_MACOS_LOCAL, _MACOS_PEER_PID)
        data = connected.getsockopt(_MACOS_LOCAL, _MACOS_PEER_CREDENTIALS, _MACOS_CREDENTIALS_SIZE)
        return pid, struct.unpack_from("II", data)[1]
    data = connected.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    pid, user, _ = struct.unpack("iII", data)
    return pid, user


def may_be_from_a_run(pid: int) -> bool:
    """Return whether this process descends from us or bears a run's mark. In doubt, it does.

    On Linux we adopt orphans, so a descendant stays one however it detaches. On macOS an orphan is
    known by its mark or by its session.
    """
    for _ in range(3):  # an ancestor may end while we look
        with suppress(psutil.Error, ValueError):
            return _is_from_a_run(psutil.Process(pid))
    return True


def _is_from_a_run(process: psutil.Process) -> bool:
    # A run that was itself started by a check shares that check's mark with its clients.
    if descendants.mark_of(process) not in (
        "",
        descendants.SPARED,
        os.environ.get(descendants.MARK),
    ):
        return True
    each = process
    while (parent := each.ppid()) > 0:
        if parent == os.getpid() or descendants.mark_of(each).startswith(descendants.OURS):
            return True
        if is_in_a_childs_session(each.pid):
            return True
        try:
            each = psutil.Process(parent)
        except psutil.NoSuchProcess:
            if each.ppid() != parent:
                raise
            break  # the parent is another user's, such as sshd, and /proc hides it
    return not descendants.alive(process)
