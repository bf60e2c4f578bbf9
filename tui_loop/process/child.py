"""One process that we started: waiting for it, and ending all that it started."""

from __future__ import annotations

import asyncio
import os
import signal
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from tui_loop.process import descendants
from tui_loop.process.family import Family

if TYPE_CHECKING:
    import psutil

T = TypeVar("T")

_started: set[int] = set()
# Each is called with the pid and the mark of every process that we start.
on_start: list[Callable[[int, str], None]] = []


async def uninterrupted(work: Awaitable[T]) -> T:
    """Finish `work` even if the caller is cancelled meanwhile; the cancellation follows it."""
    task = asyncio.ensure_future(work)
    cancelled = False
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            cancelled = True
    result = task.result()
    if cancelled:
        raise asyncio.CancelledError
    return result


class Child:
    def __init__(self, pid: int, mark: str, poll: Callable[[], int | None]) -> None:
        """Watch the process. `poll` reaps it and returns its exit code, or None while it runs."""
        self.pid = pid
        self.mark = mark
        self._poll = poll
        self._loop = asyncio.get_running_loop()
        self.exit: asyncio.Future[int] = self._loop.create_future()
        self._family = Family()
        _started.add(pid)
        for tell in on_start:
            tell(pid, mark)
        self._watch()

    def _watch(self) -> None:
        if sys.platform == "linux":
            with suppress(OSError, AttributeError):
                handle = os.pidfd_open(self.pid)
                self._loop.add_reader(handle, self._ended, handle)
                return
        self._look(0.001)

    def _ended(self, handle: int) -> None:
        self._loop.remove_reader(handle)
        os.close(handle)
        self._look(0.001)

    def _look(self, delay: float) -> None:
        code = self._poll()
        if code is None:
            self._loop.call_later(delay, self._look, min(delay * 1.5, 0.05))
        else:
            _started.discard(self.pid)
            self._family.add_session(self.pid, time.monotonic())
            self.exit.set_result(code)

    async def wait(self, timeout: float | None) -> bool:
        """Wait for the process to end, and return whether it did within the time."""
        if not self.exit.done():
            await asyncio.wait([self.exit], timeout=timeout)
        return self.exit.done()

    async def end(self) -> None:
        """End the process if it still runs, and everything that it left behind."""
        if self.remaining() or not self.exit.done():
            await uninterrupted(self._end())

    async def _end(self) -> None:
        began = time.monotonic()
        asked: set[psutil.Process] = set()
        # A process stuck in the kernel cannot be ended, and must not hold the run for ever.
        while (waited := time.monotonic() - began) < 5 * descendants.GRACE:
            remaining = self.remaining()
            if not remaining:
                break
            if waited > descendants.GRACE:
                descendants.send(remaining, signal.SIGKILL)
            else:
                descendants.send(remaining - asked, signal.SIGTERM)
            asked |= remaining
            # The first look comes soon, for bubblewrap's inner process, which ends just after it.
            await asyncio.sleep(min(0.001 + waited, 0.005) if waited < 0.05 else 0.03)
        await self.wait(descendants.GRACE)

    def remaining(self) -> set[psutil.Process]:
        """Return the process, if it still runs, and all that it has started."""
        found = self._find()
        if not found and descendants.adopts_orphans():
            found = self._find()  # a daemon may have forked and left while we looked
        return found

    def _find(self) -> set[psutil.Process]:
        table = descendants.ProcessTable()
        roots = [] if self.exit.done() else descendants.identify([self.pid])
        if descendants.adopts_orphans():
            roots += filter(self._has_started, _adopted())
        else:
            roots += table.from_command(self.mark)
        self._family.add(roots)
        return self._family.look(table)

    def _has_started(self, orphan: psutil.Process) -> bool:
        """We also adopt the orphans of other commands, and of services that are not ours."""
        if descendants.is_from_command(orphan, self.mark):
            return True
        in_session = descendants.session_of(orphan.pid) == self.pid
        return in_session and not descendants.mark_of(orphan)


def _adopted() -> list[psutil.Process]:
    """Return the living orphans that we adopted, and reap the dead ones."""
    orphans = []
    for pid in descendants.listed_children(os.getpid()):
        with suppress(OSError):
            # A library's own child shares our session; nothing that we start does.
            if pid in _started or os.getsid(pid) == os.getsid(0):
                continue
            if os.waitpid(pid, os.WNOHANG) == (0, 0):
                orphans.append(pid)
    return descendants.identify(orphans)


def is_in_a_childs_session(pid: int) -> bool:
    """Return whether the process is in the session of a child of ours that still runs."""
    return descendants.session_of(pid) in _started


def not_an_orphan(pid: int) -> None:
    """Keep the sweep from reaping a child that was started without `Child`."""
    _started.add(pid)
