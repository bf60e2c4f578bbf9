"""The order in which the lanes' results land, and what each of them is checked on top of."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tui_loop.protocol.events import Asked, Event
from tui_loop.records.checked import ResultsByLine


@dataclass(eq=False, slots=True)
class QueueEntry:
    """One result's place in the queue. Its commits are on no branch."""

    item: str
    label: str
    paths: frozenset[str]
    below: QueueEntry | None = None  # the entry that it is stacked on; None for the branch's tip
    base: str = ""  # the commit that it is stacked on
    top: str = ""  # `base` with its work; empty while it is being stacked
    results: ResultsByLine | None = None  # of the checks on `top`, once they have passed
    is_being_verified: bool = False
    has_left: bool = False
    landed_as: str = ""

    @property
    def is_outdated(self) -> bool:
        """Whether something under it has dropped out or changed, so that it cannot land as is."""
        below = self.below
        if below is None:
            return False
        if below.top != self.base:
            return True
        return not below.landed_as and (below.has_left or below.is_outdated)

    @property
    def is_next(self) -> bool:
        """Whether everything under it has landed."""
        return self.below is None or bool(self.below.landed_as)

    @property
    def labels_below(self) -> list[str]:
        """The labels of the work under it that has not landed, the first to land first."""
        below = self.below
        return [*below.labels_below, below.label] if below and not below.landed_as else []


class LandingOrder:
    def __init__(self) -> None:
        self.entries: list[QueueEntry] = []
        self._reserved: dict[str, frozenset[str]] = {}  # by item: files that only it may land
        self._changed = asyncio.Event()

    def on_event(self, event: Event) -> None:
        """Let those behind go first, while the person is asked about an entry's work."""
        if isinstance(event, Asked):
            for entry in self.entries.copy():
                if entry.item == event.question.item and entry.is_being_verified:
                    self.leave(entry)

    def notify(self) -> None:
        """Wake those who wait. Call this after any change to an entry."""
        self._changed.set()
        self._changed = asyncio.Event()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self._changed.wait()

    @contextmanager
    def joined(self, item: str, label: str, paths: frozenset[str]) -> Iterator[QueueEntry]:
        """Yield an entry at the back of the queue, and take it out afterwards."""
        entry = QueueEntry(item, label, paths)
        self.entries.append(entry)
        try:
            yield entry
        finally:
            self.leave(entry)

    def leave(self, entry: QueueEntry) -> None:
        if not entry.has_left:
            entry.has_left = True
            if entry.landed_as:
                entry.below = None
            self.entries.remove(entry)
            self.notify()

    async def entry_to_stack_on(self, entry: QueueEntry) -> QueueEntry | None:
        """Return the entry just ahead of this one, as soon as it is stacked itself."""

        def ahead() -> QueueEntry | None:
            place = self.entries.index(entry)
            return self.entries[place - 1] if place else None

        await self.until(lambda: not (other := ahead()) or (other.top and not other.is_outdated))
        return ahead()

    def reserved_by_others(self, item: str, paths: frozenset[str]) -> list[str]:
        others = (theirs for owner, theirs in self._reserved.items() if owner != item)
        return sorted(path for theirs in others for path in theirs & paths)

    def reserve(self, item: str, paths: frozenset[str]) -> None:
        self._reserved[item] = paths

    def release(self, item: str) -> None:
        self._reserved.pop(item, None)
        self.notify()
