"""What must be done when the mode has ended, such as the last landing and the last push."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable

from tui_loop.errors import Stop

Finisher = Callable[[bool], Awaitable[None]]


class Finishers:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._waiting: list[Finisher] = []

    def add(self, finish: Finisher) -> None:
        """Have `finish` called when the mode has ended. It is told whether that succeeded.

        The newest is called first. After a success it may raise a Stop, which then is the run's
        ending.
        """
        self._waiting.append(finish)

    async def after(self, mode: Awaitable[str]) -> str:
        """Wait for the mode, call each finisher, and return the mode's closing sentence."""
        try:
            closing_message = await mode
        except (Stop, asyncio.CancelledError):
            await self._after_a_failure()
            raise
        try:
            for finish in self._waiting[::-1]:
                self._waiting.remove(finish)
                await finish(True)
        except Stop:
            await self._after_a_failure()
            raise
        return closing_message

    async def _after_a_failure(self) -> None:
        for finish in self._waiting[::-1]:
            try:
                await finish(False)
            except Stop as also:
                self._warn(str(also))
