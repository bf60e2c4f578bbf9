"""Putting questions to the person at the terminal, in a headless run."""

from __future__ import annotations

import asyncio
import os
import sys
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tui_loop.engine import events as ev
from tui_loop.engine.run import Run
from tui_loop.text import duration
from tui_loop.ui.headless import Printer
from tui_loop.ui.tally import Line

NAME = "terminal"
DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


@contextmanager
def asking(run: Run) -> Iterator[None]:
    """Attend the run's questions, if stdin is a terminal that we have in the foreground."""
    if not _is_ours():
        yield
        return
    asker = _Asker(run)
    run.subscribe(asker.hear)
    run.questions.attend(NAME)
    asyncio.get_running_loop().add_reader(0, asker.read)
    try:
        yield
    finally:
        asker.leave()


def _is_ours() -> bool:
    if not os.isatty(0):
        return False
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:  # a terminal, but not the controlling one: reading it cannot stop us
        return True


class _Asker:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._print = Printer(sys.stderr)
        self._question: ev.Question | None = None
        self._option: ev.Option | None = None  # chosen, and waiting for its text
        self._typed = b""

    def leave(self) -> None:
        asyncio.get_running_loop().remove_reader(0)
        self._run.questions.leave(NAME)

    def hear(self, event: ev.Event) -> None:
        if (
            isinstance(event, ev.Answered)
            and self._question
            and self._question.id == event.question
        ):
            self._question = None
        if isinstance(event, ev.Asked | ev.Answered) and self._question is None:
            self._option, self._question = None, next(iter(self._run.questions.open), None)
            if self._question:
                with suppress(termios.error):  # what was typed before is no answer to this
                    termios.tcflush(0, termios.TCIFLUSH)
                self._show(self._question)

    def _show(self, question: ev.Question) -> None:
        self._print(
            Line(f"\n? {question.label} {question.title}".replace("?  ", "? "), "bold cyan")
        )
        for line in question.detail.splitlines():
            style = DIFF_STYLES.get(line[:1], "") if question.syntax == "diff" else ""
            self._print(Line(f"  {line}", style))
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
            self._take(line.decode(errors="replace").strip())

    def _take(self, typed: str) -> None:
        question, questions = self._question, self._run.questions
        questions.away = False
        if question is None:
            return
        if self._option:
            questions.answer(question.id, self._option.id, typed or self._option.draft, by=NAME)
            return
        word = typed.lower()
        named = (o for o in question.options if word in (o.key, o.id, o.label.lower()))
        option = next(named, None)
        wordy = next((option for option in question.options if option.text), None)
        if option and option.text:
            self._option = option
            self._print(Line(f"  {option.text} (one line, then Enter)", "cyan"))
        elif option:
            questions.answer(question.id, option.id, by=NAME)
        elif wordy and len(typed) > 3 and question.kind in ("user", "agent"):
            questions.answer(question.id, wordy.id, typed, by=NAME)
        elif typed:
            keys = ", ".join(option.key for option in question.options)
            self._print(Line(f"  Type one of {keys}, then Enter.", "cyan"))
