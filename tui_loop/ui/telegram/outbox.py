"""What goes to the chat: in order, in the background, and through outages."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from tui_loop.secret_filter import mask
from tui_loop.text import encodable, plural
from tui_loop.ui.telegram.api import Bot, Outage, RequestRefused
from tui_loop.ui.telegram.routing import signed
from tui_loop.ui.telegram.wording import PART, MessagePart, compose, split, units

_MOST_WAITING = 100  # notices kept through an outage; the oldest go first


class Outbox:
    def __init__(
        self, bot: Bot, chat: int | str, name: str, broken: Callable[[Exception], None]
    ) -> None:
        self.name = name
        self.in_order = asyncio.Lock()
        self.lost = False  # something was never delivered
        self._bot, self._chat, self._broken = bot, chat, broken
        self._tasks: set[asyncio.Task[None]] = set()
        self._notices: deque[str] = deque(maxlen=_MOST_WAITING)
        self._dropped = 0

    def spawn(self, work: Coroutine[Any, Any, Any]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        self.lost |= task.cancelled() or error is not None
        if isinstance(error, Outage):  # the last try has failed; so would those behind it
            self.abandon()
        elif isinstance(error, Exception):
            self._broken(error)

    def abandon(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def flushed(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def send(self, message: dict[str, Any], method: str = "sendMessage") -> int:
        """Send a message, and return its id."""
        return int((await self._bot.call(method, chat_id=self._chat, **message))["message_id"])

    async def edit(self, number: int, message: dict[str, Any]) -> None:
        """Replace a message's text, which also removes its buttons."""
        with suppress(RequestRefused):  # the person may have deleted it
            await self._bot.call(
                "editMessageText", chat_id=self._chat, message_id=number, **message
            )

    def acknowledge(self, tap: str, text: str) -> None:
        """Acknowledge a tap, which stops the button's spinner.

        A tap soon expires, so there is one try.
        """

        async def answer() -> None:
            with suppress(Outage, RequestRefused):
                await self._bot.once("answerCallbackQuery", callback_query_id=tap, text=text)

        self.spawn(answer())

    def say(self, text: str, *, sign: bool = True) -> None:
        async def in_turn() -> None:
            async with self.in_order:
                for piece in split(encodable(mask(text))):
                    await self.send(
                        compose([MessagePart(signed(self.name, piece) if sign else piece)])
                    )

        self.spawn(in_turn())

    def notify(self, text: str) -> None:
        """Queue a notice.

        Notices that pile up go out as one message, which keeps within Telegram's rate.
        """
        if not self._notices:
            self.spawn(self._send_notices())
        pieces = split(encodable(mask(text)))
        self._dropped += max(len(self._notices) + len(pieces) - _MOST_WAITING, 0)
        self._notices.extend(pieces)

    async def _send_notices(self) -> None:
        while self._notices:
            async with self.in_order:  # taken anew each time, so that a question can go between
                texts = []
                if self._dropped:
                    texts.append(f"({plural(self._dropped, 'earlier notice')} dropped)")
                self._dropped = 0
                while self._notices and units("\n\n".join([*texts, self._notices[0]])) <= PART:
                    texts.append(self._notices.popleft())
                if texts:
                    await self.send(compose([MessagePart(signed(self.name, "\n\n".join(texts)))]))
