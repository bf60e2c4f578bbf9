"""Following a set of processes, and all that they start, from one look to the next.

Where we cannot adopt orphans, an orphan is found by its session. Everything that we start leads a
session, and the system gives out that id again only when the session is empty.
"""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from tui_loop.process.descendants import ProcessTable, alive

if TYPE_CHECKING:
    import psutil

TRUSTED_FOR = 5.0  # seconds for which a session stays ours when no known process is in it


class Family:
    def __init__(self) -> None:
        self._members: set[psutil.Process] = set()
        self._sessions: dict[int, float] = {}  # when each was last known to be ours

    @property
    def sessions(self) -> Collection[int]:
        return self._sessions.keys()

    def add(self, processes: Iterable[psutil.Process]) -> None:
        self._members.update(processes)

    def add_session(self, leader: int, seen: float) -> None:
        """Note that a process of ours led a session at that moment of `time.monotonic`."""
        self._sessions[leader] = seen

    def look(self, table: ProcessTable) -> set[psutil.Process]:
        """Return the members that are alive, with all that they have started since."""
        now, known = time.monotonic(), set(filter(alive, self._members))
        sessions = [each for each in self._sessions if self._is_ours(each, known, table)]
        queue = [*known, *(member for each in sessions for member in table.in_session(each))]
        self._members = set()
        while queue:
            process = queue.pop()
            if process in self._members or not alive(process):
                continue
            self._members.add(process)
            queue += table.children(process.pid)
            # Only a leader brings its session: a mark can reach a worker of the person's daemon.
            if led := table.in_session(process.pid):
                sessions.append(process.pid)
                queue += led
        self._sessions = dict.fromkeys(sessions, now)
        return set(self._members)

    def _is_ours(self, session: int, known: set[psutil.Process], table: ProcessTable) -> bool:
        """Return whether this is still the session that we knew, and not a new one with its id."""
        members = table.in_session(session)
        if not known.isdisjoint(members):
            return True
        if not members or any(each.pid == session and alive(each) for each in members):
            return False
        return time.monotonic() - self._sessions[session] < TRUSTED_FOR


def with_descendants(processes: Iterable[psutil.Process]) -> set[psutil.Process]:
    """Return those of the processes that are alive, with all that they have started."""
    family = Family()
    family.add(processes)
    return family.look(ProcessTable())
