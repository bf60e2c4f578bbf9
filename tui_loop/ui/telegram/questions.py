"""The run's questions in the chat: posting them, taking answers, and showing the outcome."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field

from tui_loop.protocol import controls as ct
from tui_loop.protocol.client import Client
from tui_loop.protocol.events import Answer, Option, Question
from tui_loop.ui.telegram.api import Message, RequestRefused, Tap
from tui_loop.ui.telegram.outbox import Outbox
from tui_loop.ui.telegram.routing import CLOSED, Member, signed
from tui_loop.ui.telegram.wording import Wording

_WANT_WORDS = ("user", "agent")  # kinds of question that a message answers without being a reply


@dataclass(slots=True)
class _Post:
    question: Question
    wording: Wording
    answer: asyncio.Future[Answer]
    offered: list[Option] = field(default_factory=list)  # empty until the detail has gone out
    shown: float = 0
    message: int | None = None  # the one with the buttons
    chosen: Option | None = None  # tapped, and waiting for its text
    who: str = ""


class TelegramQuestions:
    def __init__(
        self, client: Client, outbox: Outbox, me: Member, listening: asyncio.Event
    ) -> None:
        self._client, self._outbox, self._me, self._listening = client, outbox, me, listening
        self._open: dict[str, _Post] = {}
        # By message: its question, and the option that a reply to it chooses.
        self._messages: dict[int, tuple[str, Option | None]] = {}

    def ask(self, question: Question) -> None:
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        post = self._open[question.id] = _Post(question, Wording(self._me.name, question), answer)
        self._outbox.spawn(self._follow(post))

    def show_answer(self, question: str, answer: Answer) -> None:
        if post := self._open.pop(question, None):
            post.answer.set_result(answer)

    async def _follow(self, post: _Post) -> None:
        with suppress(TimeoutError):  # else a prompt answer could be taken for an old one
            await asyncio.wait_for(self._listening.wait(), 3)
        async with self._outbox.in_order:
            if not post.answer.done():
                await self._post(post)
        answer = await asyncio.shield(post.answer)
        if post.message is not None:
            await self._outbox.edit(post.message, post.wording.closed(answer, post.who))
        elif answer.by == "timeout":  # in an outage: the person must learn that they count as away
            await self._outbox.send(post.wording.closed(answer))

    async def _post(self, post: _Post) -> None:
        question, wording, outbox = post.question, post.wording, self._outbox
        offered = [option for option in question.options if not option.screen_only]
        for part in wording.parts:
            self._messages[await outbox.send(part)] = question.id, None
        if wording.file:
            file = {"document": wording.file, "caption": signed(self._me.name, "The whole text")}
            try:
                self._messages[await outbox.send(file, "sendDocument")] = question.id, None
            except RequestRefused:
                wording.without_file()
                offered = [each for each in offered if each.id in (question.default, "no", "deny")]
        post.offered, post.shown = offered, time.time()
        post.message = await outbox.send(wording.open(self._me.id, offered))
        self._messages[post.message] = question.id, question.option_for_words

    async def tapped(self, tap: Tap) -> str:
        """Act on a button tap, and return the words that acknowledge it."""
        question, _, index = tap.data.partition(":")[2].partition(":")
        post = self._open.get(question)
        numbered = {str(n): each for n, each in enumerate(post.question.options)} if post else {}
        option = numbered.get(index)
        if not post or not option or option not in post.offered:
            return CLOSED
        if not option.text:
            return (
                option.label[:100]
                if await self._answer(post, option, tap.sender.first_name)
                else CLOSED
            )
        if post.chosen != option:
            post.chosen = option
            self._outbox.spawn(self._prompt(post, option))
        return "Now send the text."

    async def _prompt(self, post: _Post, option: Option) -> None:
        async with self._outbox.in_order:
            number = await self._outbox.send(post.wording.prompt(option))
            self._messages[number] = post.question.id, option

    async def _answer(self, post: _Post, option: Option, who: str, text: str = "") -> bool:
        counted = (await self._client.send(ct.GiveAnswer(post.question.id, option.id, text))).taken
        if counted and self._me.users != (self._me.chat,):
            post.who = who
        return counted

    async def written(self, message: Message, sent: float) -> bool:
        """Take a message as an answer.

        Return whether it was meant for a question, even a closed one.
        """
        if quoted := message.reply_to_message:
            if quoted.message_id not in self._messages:
                async with self._outbox.in_order:  # a reply can overtake Telegram's receipt
                    pass
            if quoted.message_id not in self._messages:
                if quoted.reply_markup:
                    self._outbox.say(CLOSED)  # it is an earlier run's
                return bool(quoted.reply_markup)
            question, option = self._messages[quoted.message_id]
            post = self._open.get(question)
            if post and post.chosen and quoted.message_id == post.message:
                option = post.chosen
        else:
            waiting = self._waiting_for_words(sent)
            if len(waiting) != 1:
                if waiting:
                    self._outbox.say("Several questions are open. Reply to the one that you mean.")
                return bool(waiting)
            post = waiting[0]
            option = post.chosen or post.question.option_for_words
        who = message.sender.first_name if message.sender else ""
        text = message.text
        if post and option is None and post.question.kind in _WANT_WORDS:
            option, text = post.question.option_called(text), ""
        if post and (option is None or option not in post.offered):
            self._outbox.say("Use that question's buttons to answer it.")
        elif not (post and option and await self._answer(post, option, who, text)):
            self._outbox.say(CLOSED)
        return True

    def _waiting_for_words(self, sent: float) -> list[_Post]:
        # What was written before a question appeared is no answer to it. Dates are whole seconds.
        seen = [post for post in self._open.values() if post.offered and post.shown <= sent + 2]
        return [post for post in seen if post.chosen] or [
            post
            for post in seen
            if post.question.kind in _WANT_WORDS
            or (post.question.option_for_words and post.offered[0].text)
        ]
