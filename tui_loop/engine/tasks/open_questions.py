"""Questions about tasks that stay open while other tasks run."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable

from tui_loop.errors import Paused
from tui_loop.protocol.events import Answer

Ask = Callable[[], Awaitable[Answer]]


class NotAnswered(Paused):
    """The task cannot go on until its question has an answer."""


class OpenQuestions:
    """The questions that are open or answered, by the key of their task."""

    def __init__(self) -> None:
        self._asked: dict[str, asyncio.Future[Answer | None]] = {}

    @property
    def any_open(self) -> bool:
        return not all(future.done() for future in self._asked.values())

    def answered(self) -> list[str]:
        """Return the keys of the tasks that have an answer to take."""
        return [key for key, future in self._asked.items() if future.done() and future.result()]

    async def ask(self, key: str, ask: Ask, wait: float = 0) -> bool:
        """Ask the question unless it is open already. Return whether it has an answer in time."""
        if key not in self._asked:
            self._asked[key] = asyncio.ensure_future(_unless_nobody_is_there(ask))
        await asyncio.wait([self._asked[key]], timeout=wait)
        return key in self.answered()

    def take(self, key: str) -> Answer | None:
        """Return the task's answer if it has one, and forget it."""
        return self._asked.pop(key).result() if key in self.answered() else None

    def withdraw(self, is_over: Callable[[str], bool] = lambda _: True) -> None:
        """Withdraw the questions of the tasks that are over, and forget their answers."""
        for key in [key for key in self._asked if is_over(key)]:
            self._asked.pop(key).cancel()


async def _unless_nobody_is_there(ask: Ask) -> Answer | None:
    try:
        return await ask()
    except Paused:
        return None
