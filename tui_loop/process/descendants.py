"""Finding every descendant of a process, however it detached.

Agents put each command in a session of its own, so a group kill misses them. Everything that we
start carries a mark in its environment, and on Linux we also adopt orphans, which finds those
that cleared their environment. psutil checks a process's identity before each signal.
"""

from __future__ import annotations

import functools
import itertools
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # it is imported where it is needed, which is after the first paint
    import psutil

MARK = "TUI_LOOP_MARK"
OURS = os.urandom(6).hex()
SPARED = "spared"  # a mark for what must outlive us, such as the person's editor
GRACE = 1.0  # seconds between SIGTERM and SIGKILL
OUR_SECRETS = ("TELEGRAM_BOT_TOKEN", "OPENROUTER_API_KEY")

_serial = itertools.count()


def inherited() -> dict[str, str]:
    """Return our environment without our own secrets, for a child."""
    return {name: value for name, value in os.environ.items() if name not in OUR_SECRETS}


def new_mark(kind: str) -> str:
    return f"{OURS}.{next(_serial)}.{kind}"


@functools.cache
def adopts_orphans() -> bool:
    """Become a subreaper, where the system has them and can list our children."""
    if sys.platform != "linux" or not os.path.exists(f"/proc/self/task/{os.getpid()}/children"):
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


def marked(wanted: Callable[[str], bool]) -> set[psutil.Process]:
    import psutil

    return {process for process in psutil.process_iter() if wanted(mark_of(process))}


def children(pid: int) -> list[int]:
    """Return the direct children.

    Reading /proc costs a hundredth of psutil's scan of every process.
    """
    found: list[int] = []
    if not os.path.exists("/proc/thread-self/children"):
        import psutil

        with suppress(psutil.Error):
            found = [child.pid for child in psutil.Process(pid).children()]
        return found
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError), open(f"/proc/{pid}/task/{thread}/children", "rb") as file:
                found += map(int, file.read().split())
    return found


def with_descendants(processes: Iterable[psutil.Process]) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    queue = [process for process in processes if alive(process)]
    while queue:
        process = queue.pop()
        if process not in found:
            found.add(process)
            queue += filter(alive, identify(children(process.pid)))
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
