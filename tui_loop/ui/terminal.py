"""The person at the terminal, in a headless run: questions for them, and their commands."""

from __future__ import annotations

import asyncio
import os
import sys
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from tui_loop.protocol import controls as ct
from tui_loop.protocol import events as ev
from tui_loop.protocol.client import Client
from tui_loop.text import duration, wrapped
from tui_loop.ui.headless import Printer
from tui_loop.ui.summary import Line

DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


@contextmanager
def asking(client: Client) -> Iterator[None]:
    """Ask the run's questions here, if stdin is a terminal that we have in the foreground."""
    if not is_ours():
        yield
        return
    asker = _Asker(client)
    client.subscribe(asker.on_event)
    client.send(ct.Attend())
    asker.show_next()
    asyncio.get_running_loop().add_reader(0, asker.read)
    try:
        yield
    finally:
        asker.close()


def is_ours() -> bool:
    """Return whether stdin is a terminal that this process may read."""
    if not os.isatty(0):
        return False
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:  # a terminal, but not the controlling one: reading it cannot stop us
        return True


def fitted(text: str, stream: TextIO) -> str:
    """Return prose that is wrapped to the stream's terminal, if it has one."""
    with suppress(OSError):
        if columns := os.get_terminal_size(stream.fileno()).columns:
            return wrapped(text, columns)
    return text


def _can_wait(question: ev.Question) -> bool:
    """Return True for the person's own task, which may stay open all night while others run."""
    return question.kind == "user"


class _Asker:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._print = Printer(sys.stderr, is_for_questions=True)
        self._question: ev.Question | None = None
        self._option: ev.Option | None = None  # chosen, and waiting for its text
        self._typed = b""
        self._notices = 0
        self._lines: asyncio.Queue[str] = asyncio.Queue()
        self._taking = asyncio.ensure_future(self._take_lines())

    def leave(self) -> None:
        asyncio.get_running_loop().remove_reader(0)
        self._client.send(ct.Attend(False))

    def close(self) -> None:
        self.leave()
        self._taking.cancel()

    def on_event(self, event: ev.Event) -> None:
        self._notices += isinstance(event, ev.Notice)
        if isinstance(event, ev.StateChanged) and event.state == "paused":
            self._print(Line("  Type /resume to go on.", "cyan"))
        if (
            isinstance(event, ev.Answered)
            and self._question
            and self._question.id == event.question
        ):
            self._question = None
        if isinstance(event, ev.Asked) and self._gives_way_to(event.question):
            self._question = None
        if isinstance(event, ev.Asked | ev.Answered) and self._question is None:
            self.show_next()

    def show_next(self) -> None:
        first = min(self._client.view.questions.values(), key=_can_wait, default=None)
        self._option, self._question = None, first
        if self._question:
            with suppress(termios.error):  # what was typed before is no answer to this
                termios.tcflush(0, termios.TCIFLUSH)
            self._show(self._question)

    def _gives_way_to(self, new: ev.Question) -> bool:
        shown = self._question
        return shown is not None and _can_wait(shown) and not (_can_wait(new) or self._option)

    def _show(self, question: ev.Question) -> None:
        self._print(
            Line(f"\n? {question.label} {question.title}".replace("?  ", "? "), "bold cyan")
        )
        for line in question.detail.splitlines():
            style = DIFF_STYLES.get(line[:1], "") if question.syntax == "diff" else ""
            text = f"  {line}"
            if question.kind == "trust":
                text = fitted(text, sys.stderr)
            self._print(Line(text, style))
        for line in question.why.splitlines():
            self._print(Line(f"  {line}", "dim"))
        choices = "  ".join(f"[{option.key}] {option.label}" for option in question.options)
        if question.deadline:
            choices += f"  ({question.default} in {duration(question.deadline - time.time())})"
        self._print(Line(f"  {choices}", "cyan"))

    def read(self) -> None:
        try:
            data = os.read(0, 65536)
        except OSError:
            data = b""
        if not data:
            self.leave()
        *lines, self._typed = (self._typed + data).split(b"\n")
        for line in lines:
            self._lines.put_nowait(line.decode(errors="replace").strip())

    async def _take_lines(self) -> None:
        while True:
            await self._take(await self._lines.get())

    async def _take(self, typed: str) -> None:
        question, send = self._question, self._client.send
        send(ct.PersonIsBack())
        if not (question and self._option) and await self._run_command(typed):
            return
        if question is None:
            if typed:
                self._print(
                    Line("  Nothing is being asked. /help lists what you can type.", "cyan")
                )
            return
        if self._option:
            send(ct.GiveAnswer(question.id, self._option.id, typed or self._option.draft))
            return
        option = question.option_called(typed)
        wordy = question.option_for_words
        if option and option.text:
            self._option = option
            self._print(Line(f"  {option.text} (one line, then Enter)", "cyan"))
        elif option:
            send(ct.GiveAnswer(question.id, option.id))
        elif wordy and len(typed) > 3 and question.kind in ("user", "agent"):
            send(ct.GiveAnswer(question.id, wordy.id, typed))
        elif typed:
            keys = ", ".join(option.key for option in question.options)
            self._print(Line(f"  Type one of {keys}, then Enter.", "cyan"))

    async def _run_command(self, typed: str) -> bool:
        """Run one of the chat's commands, and return whether the line was one."""
        if not typed.startswith("/"):
            return False
        from tui_loop.ui.telegram.commands import COMMANDS, ChatCommands
        from tui_loop.ui.telegram.routing import ChatCommand

        if (command := ChatCommand.parse(typed)) is None:  # such as a path
            return False
        commands, notices = ChatCommands(self._client), self._notices
        if command.word == "message":
            reply = (
                await commands.add_message(command.rest)
                if command.rest
                else "Type /message and its text."
            )
        elif command.word == "help":
            known = {"message": "pass the words that follow to the agent", **COMMANDS}
            reply = "\n".join(f"/{word}: {text}" for word, text in known.items())
        else:
            reply = await commands.run(command, "")
        if self._notices == notices:  # or the run has answered for itself
            for line in reply.splitlines():
                self._print(Line(f"  {line}", "cyan"))
        return True
