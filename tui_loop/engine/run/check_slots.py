"""How many checks run at once, and letting one run with no other going."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass


@dataclass(slots=True, eq=False)
class Slot:
    is_alone: bool = False
    was_shared: bool = False  # another check ran at the same time


class CheckSlots:
    def __init__(self, most: int) -> None:
        self._most = most
        self._running: list[Slot] = []
        self._line = asyncio.Lock()  # keeps the order, so that no check waits for ever
        self._one_ended = asyncio.Event()

    def take_turns(self) -> None:
        """Run one check at a time from now on."""
        self._most = 1

    @asynccontextmanager
    async def take(self, *, alone: bool = False) -> AsyncIterator[Slot]:
        slot = Slot(alone)
        async with self._line:
            while not self._has_room_for(slot):
                self._one_ended.clear()
                await self._one_ended.wait()
        for other in self._running:
            other.was_shared = slot.was_shared = True
        self._running.append(slot)
        try:
            yield slot
        finally:
            self._running.remove(slot)
            self._one_ended.set()

    def _has_room_for(self, slot: Slot) -> bool:
        if any(each.is_alone for each in (slot, *self._running)):
            return not self._running
        return len(self._running) < self._most
