"""Finding every descendant of a process, however it detached.

Agents put each command in a session of its own, so a group kill misses them. Everything that we
start carries a mark in its environment. On Linux it also carries a stamp (`stamp.py`), which
tells whose it is when the mark is lost, and we adopt orphans. macOS hides the environment of its
own programs, so there `family.py` also goes by session. Being our child proves nothing: a wrapper
script may have left us its services. psutil checks a process's identity before each signal.
"""

from __future__ import annotations

import functools
import itertools
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from tui_loop.process.stamp import stamp_of, stamping

if TYPE_CHECKING:  # it is imported where it is needed, which is after the first paint
    import psutil

MARK = "TUI_LOOP_MARK"
OURS = os.urandom(6).hex()
SPARED = "spared"  # a mark for what must outlive us, such as the person's editor
GRACE = 1.0  # seconds between SIGTERM and SIGKILL
OUR_SECRETS = ("TELEGRAM_BOT_TOKEN", "OPENROUTER_API_KEY")

_STAMPS_PER_RUN = 10**9
_serial = itertools.count()


def inherited() -> dict[str, str]:
    """Return our environment without our own secrets, for a child."""
    return {name: value for name, value in os.environ.items() if name not in OUR_SECRETS}


def new_mark(kind: str) -> str:
    return f"{OURS}.{next(_serial)}.{kind}"


@contextmanager
def starting(kind: str) -> Iterator[str]:
    """Yield the mark for one command, which the block starts. The block must not await."""
    adopts_orphans()
    mark = new_mark(kind)
    with stamping(_stamp_for(mark)):
        yield mark


def _first_stamp(run: str) -> int:
    return int(run[:8], 16) * _STAMPS_PER_RUN


def _stamp_for(mark: str) -> int:
    run, serial, _ = mark.split(".")
    return _first_stamp(run) + int(serial)


def is_from_command(process: psutil.Process, mark: str) -> bool:
    """Return whether the command with this mark started the process."""
    if found := mark_of(process):
        return found == mark
    return stamp_of(process.pid) == _stamp_for(mark)


def is_from_run(process: psutil.Process, run: str) -> bool:
    """Return whether any command of a run started the process. `run` is that run's OURS."""
    if found := mark_of(process):
        return found.startswith(run)
    stamp = stamp_of(process.pid)
    return stamp is not None and 0 <= stamp - _first_stamp(run) < _STAMPS_PER_RUN


@functools.cache
def lists_children() -> bool:
    """Return whether /proc names each process's children."""
    return os.path.exists("/proc/thread-self/children")


@functools.cache
def adopts_orphans() -> bool:
    """Become a subreaper, where the system has them and can list our children."""
    if sys.platform != "linux" or not lists_children():
        return False
    import ctypes

    set_child_subreaper = 36
    return bool(ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0) == 0)


def mark_of(process: psutil.Process) -> str:
    import psutil

    try:
        return process.environ().get(MARK, "")
    except (psutil.Error, OSError, SystemError):  # psutil can raise the last on macOS
        return ""


def session_of(pid: int) -> int:
    """Return the id of the process's session, or 0 if the process is gone."""
    try:
        return os.getsid(pid)
    except OSError:
        return 0


def listed_children(pid: int) -> list[int]:
    """Return the direct children from /proc, which costs a hundredth of a scan of every process."""
    found: list[int] = []
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError), open(f"/proc/{pid}/task/{thread}/children", "rb") as file:
                found += map(int, file.read().split())
    return found


class ProcessTable:
    """The machine's processes, for one round of questions. They are scanned once at most."""

    def children(self, pid: int) -> list[psutil.Process]:
        if lists_children():
            return identify(listed_children(pid))
        return self._by_parent.get(pid, [])

    def in_session(self, session: int) -> list[psutil.Process]:
        """Return a session's processes. On Linux there is no need to, since we adopt orphans."""
        return [] if lists_children() else self._by_session.get(session, [])

    def from_command(self, mark: str) -> set[psutil.Process]:
        """Return what the command started and is alive. A zombie still shows its stamp."""
        return {each for each in self._all if is_from_command(each, mark) and alive(each)}

    def from_run(self, run: str) -> set[psutil.Process]:
        return {process for process in self._all if is_from_run(process, run)}

    @functools.cached_property
    def _all(self) -> list[psutil.Process]:
        import psutil

        return identify(psutil.pids())

    @functools.cached_property
    def _by_parent(self) -> dict[int, list[psutil.Process]]:
        import psutil

        found: dict[int, list[psutil.Process]] = {}
        for process in self._all:
            with suppress(psutil.Error):
                found.setdefault(process.ppid(), []).append(process)
        return found

    @functools.cached_property
    def _by_session(self) -> dict[int, list[psutil.Process]]:
        found: dict[int, list[psutil.Process]] = {}
        for process in self._all:
            found.setdefault(session_of(process.pid), []).append(process)
        return found


def identify(pids: Iterable[int]) -> list[psutil.Process]:
    import psutil

    found = []
    for pid in pids:
        with suppress(psutil.Error):
            found.append(psutil.Process(pid))
    return found


def alive(process: psutil.Process) -> bool:
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def still_runs(pid: int, since: float) -> bool:
    """Return whether the process that had this pid at that time is alive. The pid may be reused."""
    import psutil

    with suppress(psutil.Error):
        return any(alive(each) and each.create_time() < since + 2 for each in identify([pid]))
    return False


def send(processes: Iterable[psutil.Process], number: int) -> None:
    import psutil

    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)
