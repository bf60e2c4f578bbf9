"""The one way to ask a person. Every front end sees each question; the first answer wins."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Callable, Sequence

from tui_loop.errors import Paused
from tui_loop.protocol.events import FAILURE, Answer, Answered, Asked, Event, Option, Question
from tui_loop.text import one_line, visible

YES_NO = (Option("yes", "Yes", "y"), Option("no", "No", "n"))

# A run can come to these a second time, as when it starts on the plan after BUGS.md.
_OF_THE_START = ("uncommitted", "resume", "crashes", "outside")


class Questions:
    def __init__(self, emit: Callable[[Event], None], *, unattended: bool = False) -> None:
        self._unattended = unattended
        self._remote: set[object] = set()  # the listeners that are Telegram or an attached client
        self._emit = emit
        self._open: dict[str, tuple[Question, asyncio.Future[Answer]]] = {}
        self._listeners: dict[object, bool] = {}  # for each, whether it is watching
        self.start_is_over = False  # the person has been told that they may leave
        self.away = False  # a question has expired, and the person has done nothing since

    @property
    def open(self) -> list[Question]:
        return [question for question, answer in self._open.values() if not answer.done()]

    @property
    def attended(self) -> bool:
        return bool(self._listeners)

    @property
    def watched(self) -> bool:
        """Whether a person can see the whole run, so that a failed task may wait for them."""
        return any(self._listeners.values())

    def person_is_back(self) -> None:
        self.away = False

    def attend(self, front_end: object, *, watching: bool = False, remote: bool = False) -> None:
        """Note that a person can answer through this front end."""
        self._listeners[front_end] = watching
        if remote:
            self._remote.add(front_end)

    def _can_answer(self, question: Question) -> bool:
        """Return whether a person is there to answer the question.

        Under --unattended, work waits only for a person on Telegram or an attached client.
        """
        holds_up_work = question.deadline and (question.item or question.kind == "approval")
        if self._unattended and holds_up_work:
            return bool(self._remote)
        return self.attended

    def leave(self, front_end: object) -> None:
        """Forget the front end. A question that nobody can answer now gets its default."""
        self._listeners.pop(front_end, None)
        self._remote.discard(front_end)
        for question in self.open:
            has_listener = self.watched if question.kind == FAILURE else self._can_answer(question)
            if not has_listener:
                self._open[question.id][1].set_result(Answer(question.default or "", by="nobody"))

    def answer(self, question: str, option: str, text: str = "", *, by: str) -> bool:
        """Answer an open question.

        Return whether the answer counted; a late or repeated one does not.
        """
        self.away = False
        asked, future = self._open.get(question, (None, None))
        if not asked or not future or future.done():
            return False
        if all(each.id != option for each in asked.options):
            return False
        future.set_result(Answer(option, text.strip(), by))
        return True

    async def ask(
        self,
        kind: str,
        title: str,
        options: Sequence[Option] = YES_NO,
        *,
        default: str | None,
        wait: float | None = None,
        detail: str = "",
        syntax: str = "",
        why: str = "",
        item: str = "",
        label: str = "",
    ) -> Answer:
        """Ask the person, and return the answer.

        `default` is the safe option, taken when nobody is there or after `wait` seconds.

        Without one the question waits for ever, and with nobody there the run pauses.
        """
        deadline = time.time() + wait if wait and default else None
        question = Question(
            os.urandom(6).hex(),
            kind,
            visible(title),
            tuple(options),
            visible(detail),
            syntax,
            visible(why),
            item,
            label,
            deadline,
            default,
        )
        is_late = self.start_is_over and kind in _OF_THE_START
        if is_late or not self._can_answer(question):
            answer = Answer(default or "", by="nobody")
        elif self.away and deadline:
            answer = Answer(default or "", by="away")
        else:
            answer = await self._await(question)
        if default is None and answer.unanswered:
            raise Paused(
                f"This needs a person: {one_line(title, 300)}\n"
                "Run the same command at a terminal to answer."
            )
        return answer

    async def _await(self, question: Question) -> Answer:
        future: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._open[question.id] = question, future
        answer = Answer("", by="withdrawn")
        try:
            self._emit(Asked(question))
            while not future.done():
                left = question.deadline - time.time() if question.deadline else None
                if left is not None and left <= 0:
                    self.away = True
                    future.set_result(Answer(question.default or "", by="timeout"))
                await asyncio.wait([future], timeout=left and min(left, 5))
            answer = future.result()
            return answer
        finally:
            del self._open[question.id]
            self._emit(Answered(question.id, answer))
