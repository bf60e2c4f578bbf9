"""A second process that ends all that our commands started if we are killed.

It waits on a pipe from us, which closes when we die; on an orderly exit we end it first. It
holds the run's lock until it has finished, so that the next run finds everything still.
"""

from __future__ import annotations

import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

import psutil

from tui_loop.process import descendants
from tui_loop.process.family import Family

_ROLL_CALL = 0.2  # seconds between looks at our descendants


@contextmanager
def watched(hold: Sequence[int] = ()) -> Iterator[None]:
    """Keep a watchdog for the block. `hold` are descriptors that it keeps open."""
    from tui_loop.process.child import not_an_orphan, on_start

    reading, writing = os.pipe()
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(os.getpid()), descendants.OURS],
        stdin=reading,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=hold,
        start_new_session=True,
        env={**descendants.inherited(), descendants.MARK: descendants.SPARED},
    )
    os.close(reading)
    not_an_orphan(process.pid)
    os.set_blocking(writing, False)
    on_start.append(tell := partial(_tell, writing))
    try:
        yield
    finally:
        on_start.remove(tell)
        process.kill()
        process.wait()
        os.close(writing)


def _tell(pipe: int, pid: int, mark: str) -> None:
    """Tell the watchdog of a new child, whose mark it may not be able to read."""
    if not descendants.lists_children():
        with suppress(OSError):  # a watchdog that is gone or stuck must not stop the run
            os.write(pipe, f"{pid} {mark} {time.time()} {time.monotonic()}\n".encode())


class _Watchdog:
    def __init__(self, parent: int, ours: str) -> None:
        self._parent = parent
        self._ours = ours
        self._family = Family()
        self._gentle_sessions: set[int] = set()
        self._unread = b""

    def watch(self) -> None:
        """Keep track of the parent's commands and their descendants until it dies."""
        while self._listen(time.monotonic() + _ROLL_CALL):
            table = descendants.ProcessTable()
            self._family.add(filter(self._is_from_the_run, table.children(self._parent)))
            self._family.look(table)
            self._gentle_sessions.intersection_update(self._family.sessions)

    def _listen(self, until: float) -> bool:
        """Take in what the parent tells until then. Return False if it has died."""
        while select.select([0], [], [], max(until - time.monotonic(), 0))[0]:
            if not (data := os.read(0, 65536)):
                return False
            *lines, self._unread = (self._unread + data).split(b"\n")
            for line in lines:
                pid, mark, born, seen = line.decode().split()
                self._note_child(int(pid), mark, float(born), float(seen))
        return True

    def _note_child(self, pid: int, mark: str, born: float, seen: float) -> None:
        leader = descendants.identify([pid])
        if descendants.still_runs(pid, born):
            self._family.add(leader)
        self._family.add_session(pid, seen)
        if mark.endswith(".gentle"):
            self._gentle_sessions.add(pid)

    def _is_from_the_run(self, child: psutil.Process) -> bool:
        return descendants.is_from_run(child, self._ours)

    def _is_gentle(self, process: psutil.Process) -> bool:
        in_session = descendants.session_of(process.pid) in self._gentle_sessions
        return in_session or descendants.mark_of(process).endswith(".gentle")

    def sweep(self) -> None:
        """End every process that the parent's commands have left."""
        began = time.monotonic()
        asked: set[psutil.Process] = set()
        quiet_rounds = 0
        # A child forked just before the kill shows its mark only once it has run exec: look twice.
        while quiet_rounds < 2 and (waited := time.monotonic() - began) < 5 * descendants.GRACE:
            table = descendants.ProcessTable()
            # A parent that was killed while it started a command has that command's stamp. Taken
            # for one of them, it would bring in all of its children, and so this watchdog too.
            self._family.add(
                each for each in table.from_run(self._ours) if each.pid != self._parent
            )
            known = self._family.look(table)
            quiet_rounds = 0 if known else quiet_rounds + 1
            gentle = set(filter(self._is_gentle, known))
            due = known if waited > descendants.GRACE / 2 else known - gentle
            descendants.send(due - asked, signal.SIGTERM)
            asked |= due
            if waited > descendants.GRACE:
                descendants.send(known, signal.SIGKILL)
            time.sleep(0.03)


def _guard(parent: int, ours: str) -> None:
    watchdog = _Watchdog(parent, ours)
    watchdog.watch()
    watchdog.sweep()


if __name__ == "__main__":
    _guard(int(sys.argv[1]), sys.argv[2])
