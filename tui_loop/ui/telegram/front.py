"""Telegram attached to one run. Nothing that goes wrong here stalls or ends the run."""

from __future__ import annotations

import asyncio
from contextlib import ExitStack

from tui_loop.config.credentials import BotAccount
from tui_loop.protocol import controls as ct
from tui_loop.protocol import events as ev
from tui_loop.protocol.client import Client
from tui_loop.ui.telegram.api import Bot, Message, Outage, RequestRefused, Tap
from tui_loop.ui.telegram.commands import ChatCommands, is_meant_as_command
from tui_loop.ui.telegram.outbox import Outbox
from tui_loop.ui.telegram.questions import TelegramQuestions
from tui_loop.ui.telegram.routing import ChatCommand
from tui_loop.ui.telegram.switchboard import RoutedUpdate, Switchboard


def _command_in(message: Message) -> ChatCommand | None:
    command = ChatCommand.parse(message.text)
    is_answer = command and message.reply_to_message and not is_meant_as_command(command)
    return None if is_answer else command


class Telegram:
    def __init__(self, client: Client, project: str, account: BotAccount) -> None:
        self._client = client
        self._bot = Bot(account.api, account.token, self._warn_of_outage)
        self._board = Switchboard(
            self._bot, account.token, project, chat=account.chat, users=account.users
        )
        self._membership = ExitStack()
        self._polling: asyncio.Task[None] | None = None
        self.asks = bool(account.users)  # questions appear here, with buttons
        self._refused = False
        if self.asks:
            self._membership.enter_context(self._board.joined())
            self._polling = asyncio.create_task(self._board.listen(self._take))
            self._polling.add_done_callback(self._stopped_polling)
            client.send(ct.Attend())
        me = self._board.me
        self._outbox = Outbox(self._bot, account.chat, me.name, self._give_up)
        self._asking = TelegramQuestions(client, self._outbox, me, self._board.listening)
        self._commands = ChatCommands(client)
        client.subscribe(self._on_event)

    def notify(self, text: str) -> None:
        if not self._refused:
            self._outbox.notify(text)

    def _on_event(self, event: ev.Event) -> None:
        match event:
            case ev.Asked(question=question) if self.asks:
                self._asking.ask(question)
            case ev.Answered():
                self._asking.show_answer(event.question, event.answer)
            case ev.RunEnded():
                self._stop_listening()  # nothing can be answered now

    def _take(self, letter: RoutedUpdate) -> None:
        update = letter.update
        tap, message = (update.callback_query, update.message) if update else (None, None)
        if not letter.stranger:
            self._client.send(ct.PersonIsBack())
        if tap:
            self._outbox.spawn(self._tapped(tap, letter.reply))
        elif letter.reply:
            self._outbox.say(letter.reply, sign=False)
        elif message and (command := _command_in(message)):
            self._outbox.spawn(self._run_command(command))
        elif message and update:
            self._outbox.spawn(self._read(message, update.sent))

    async def _tapped(self, tap: Tap, refusal: str) -> None:
        self._outbox.acknowledge(tap.id, refusal or await self._asking.tapped(tap))

    async def _run_command(self, command: ChatCommand) -> None:
        self._outbox.say(await self._commands.run(command, self._outbox.name))

    async def _read(self, message: Message, sent: float) -> None:
        if not (message.text.strip() and await self._asking.written(message, sent)):
            self._outbox.say(await self._commands.add_message(message.text))

    def _warn(self, text: str) -> None:
        self._client.send(ct.Warn(text, summary=True))

    def _warn_of_outage(self, text: str) -> None:
        self._client.send(ct.Warn(f"{text} The run goes on; trying again."))

    def _stopped_polling(self, task: asyncio.Task[None]) -> None:
        error = None if task.cancelled() else task.exception()
        if isinstance(error, Exception) and not isinstance(error, Outage):
            self._turn_off(error)  # notices may still get through

    def _give_up(self, error: Exception) -> None:
        self._refused = True
        self._outbox.abandon()
        self._turn_off(error)

    def _turn_off(self, error: Exception) -> None:
        """Turn Telegram off after an error that will last, so that nothing waits for it."""
        known = isinstance(error, RequestRefused)
        self._warn(str(error) if known else f"Telegram is off, after an error: {error!r}.")
        self.asks = False
        self._stop_listening()

    def _stop_listening(self) -> None:
        self._client.send(ct.Attend(False))
        self._membership.close()
        if self._polling and not self._polling.cancelling():
            self._polling.cancel()
        self._board.listening.set()

    async def flush(self) -> None:
        self._stop_listening()
        self._bot.hurry()
        await self._outbox.flushed()

    async def close(self) -> bool:
        """Stop, send what is left, and return whether everything was delivered."""
        self._stop_listening()
        self._outbox.abandon()
        await self._outbox.flushed()
        if self._polling:
            await asyncio.wait([self._polling])
        await self._bot.close()
        return not self._outbox.lost
