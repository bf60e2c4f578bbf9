"""Telegram and the notices of one run. Their libraries load only where a channel is set up."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from tui_loop.config.channels import Topic
from tui_loop.config.model import Config
from tui_loop.protocol import controls as ct
from tui_loop.protocol import events as ev
from tui_loop.protocol.client import Client
from tui_loop.ui.notices.notes import Notes
from tui_loop.ui.notices.sender import Send, Sender

if TYPE_CHECKING:
    from tui_loop.config.credentials import Address
    from tui_loop.ui.telegram.front import Telegram

_LONGEST_FLUSH = 10  # seconds
_TELEGRAM = "Telegram"


def _connect(address: Address) -> Send:
    from tui_loop.ui.notices.services import service_for

    return service_for(address)


def _connect_to_bot(deliver: Callable[[str], None]) -> Send:
    from tui_loop.ui.notices.services import NotifyOurBot, Service

    return Service(NotifyOurBot(deliver))


class Channels:
    def __init__(self, client: Client, config: Config) -> None:
        self._client, self._config = client, config
        self._loop = asyncio.get_running_loop()
        self._telegram: Telegram | None = None
        self._senders: dict[Sender, frozenset[Topic]] = {}
        self._notes = Notes(client.view)
        self._flushing: asyncio.Task[None] | None = None

    def open(self, project: str) -> None:
        """Start every channel that is set up. `project` is the name to sign messages with."""
        from tui_loop.config.credentials import credentials

        found = credentials(self._config)
        for flaw in found.flaws:
            self._warn(str(flaw))
        warn, title = partial(self._from_thread, self._warn), f"tui-loop: {project}"
        if account := found.telegram:
            from tui_loop.ui.telegram.front import Telegram

            self._telegram = Telegram(self._client, project, account)
            connect = partial(_connect_to_bot, partial(self._from_thread, self._telegram.notify))
            if account.topics:
                self._senders[Sender(_TELEGRAM, title, connect, warn)] = account.topics
        for address in found.addresses:
            sender = Sender(address.name, title, partial(_connect, address), warn)
            self._senders[sender] = address.topics
        if self._senders:
            self._client.subscribe(self._on_event)

    def _from_thread(self, take: Callable[[str], None], text: str) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(take, text)

    def _warn(self, text: str) -> None:
        self._client.send(ct.Warn(text))

    def _on_event(self, event: ev.Event) -> None:
        if note := self._notes(event):
            has_buttons = note.is_question and self._telegram and self._telegram.asks
            for sender, topics in self._senders.items():
                if topics.intersection(note.topics) and not (
                    has_buttons and sender.name == _TELEGRAM
                ):
                    sender.put(note)

    def hurry(self) -> None:
        """Stop waiting for the last notices."""
        if self._flushing:
            self._flushing.cancel()

    async def close(self) -> list[str]:
        """Send what is left. Return the channels that did not get everything."""
        if not self._senders and not self._telegram:
            return []
        for sender in self._senders:
            sender.end()
        self._flushing = asyncio.create_task(self._flush())
        await asyncio.wait([self._flushing], timeout=_LONGEST_FLUSH)
        self._flushing.cancel()
        missed = [sender.name for sender in self._senders if sender.lost or sender.busy]
        if self._telegram and not await self._telegram.close():
            missed.append(_TELEGRAM)
        return list(dict.fromkeys(missed))

    async def _flush(self) -> None:
        for sender in self._senders:
            while sender.busy:
                await asyncio.sleep(0.01)
        if self._telegram:
            await asyncio.sleep(0)  # what its sender has just handed over is still on its way
            await self._telegram.flush()
