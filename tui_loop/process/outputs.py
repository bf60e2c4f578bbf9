"""The files that this process's own output goes to, as with `> run.log`, `nohup` or `| tee`."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from functools import cache

import psutil

_RECORDERS = ("script", "asciinema")  # they save what is printed on their terminal


@cache
def output_files() -> frozenset[str]:
    """Return the real path of each file that stdout or stderr is written to."""
    modes = []
    for descriptor in (1, 2):
        with suppress(OSError):
            modes.append(os.fstat(descriptor).st_mode)
    us, paths = psutil.Process(), set[str]()
    if any(map(stat.S_ISREG, modes)):
        with suppress(psutil.AccessDenied):  # under sudo, the file may be in another user's folder
            paths |= {file.path for file in us.open_files() if file.fd in (1, 2)}
    writers = _readers_of_our_pipes(us) if any(map(stat.S_ISFIFO, modes)) else []
    if any(map(stat.S_ISCHR, modes)):
        with suppress(psutil.Error):
            writers += [each for each in us.parents()[:3] if each.name() in _RECORDERS]
    for process in writers:
        with suppress(psutil.Error):
            paths |= {f.path for f in process.open_files() if getattr(f, "mode", "w") != "r"}
    return frozenset(paths)


def _readers_of_our_pipes(us: psutil.Process) -> list[psutil.Process]:
    """Return the processes that our output passes through, to the end of the pipeline."""
    others = []
    for pid in set(psutil.pids()) - {us.pid}:
        with suppress(OSError, psutil.Error):
            if os.getsid(pid) == os.getsid(0) or pid == os.getppid():
                others.append(psutil.Process(pid))
    if not os.path.isdir("/proc/self/fd"):  # macOS does not tell who holds a pipe
        return [each for each in others if _is_in_our_job(each)]
    readers: list[psutil.Process] = []
    pipes = _output_pipes(us.pid)
    reading = {each: _pipes_read_by(each.pid) for each in others}
    while found := [each for each in reading if reading[each] & pipes]:
        for each in found:
            del reading[each]
            readers.append(each)
            pipes |= _output_pipes(each.pid)
    return readers


def _is_in_our_job(process: psutil.Process) -> bool:
    try:
        is_beside_us = process.ppid() == os.getppid() or process.name() == "tee"
        return is_beside_us and os.getpgid(process.pid) == os.getpgid(0)
    except (OSError, psutil.Error):
        return False


def _output_pipes(pid: int) -> set[str]:
    return _pipes([f"/proc/{pid}/fd/1", f"/proc/{pid}/fd/2"], stat.S_IWUSR)


def _pipes_read_by(pid: int) -> set[str]:
    try:
        return _pipes([entry.path for entry in os.scandir(f"/proc/{pid}/fd")], stat.S_IRUSR)
    except OSError:
        return set()


def _pipes(links: list[str], access: int) -> set[str]:
    """Return the pipes among these descriptors that are open with this access."""
    found = set()
    for link in links:
        with suppress(OSError):
            target = os.readlink(link)
            if target.startswith("pipe:") and os.lstat(link).st_mode & access:
                found.add(target)
    return found
