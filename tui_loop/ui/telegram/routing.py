"""Which run an update is for, when several runs share one bot."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from tui_loop.ui.telegram.api import Message, Tap, Update

FORMAT = 1
CLOSED = "That question is no longer open."
_FOR_ALL = ("status",)
_FOR_ANY = ("help", "start")


class Member(Struct, frozen=True):
    """A run that listens to the bot; or `init`, which waits for a message with its `code`."""

    id: str
    name: str
    since: float
    chat: int | str = 0
    users: tuple[int, ...] = ()
    code: str = ""
    version: int = FORMAT


@dataclass(frozen=True, slots=True)
class Route:
    to: Sequence[Member] = ()
    present: Sequence[Member] = ()  # those whose person has just shown that they are there
    reply: str = ""  # what to say, when it is nobody's


@dataclass(frozen=True, slots=True)
class ChatCommand:
    word: str
    bot: str  # in a group, "/stop@some_bot" names the bot that it is for
    rest: str

    @classmethod
    def parse(cls, text: str) -> ChatCommand | None:
        found = re.fullmatch(r"/(\w+)(?:@(\w+))?(?:\s+(.*))?", text.strip(), re.DOTALL)
        return cls(found[1].lower(), found[2] or "", found[3] or "") if found else None


def signed(name: str, text: str) -> str:
    """Return the text with the run's name before it. That is how a reply finds its run."""
    return f"[{name}] {text}"


def route(update: Update, members: Sequence[Member], bot: str, slack: float = 2) -> Route:
    """Return which runs the update is for.

    A message sent more than `slack` seconds before a run began is not meant for that run.
    """
    if update.callback_query:
        return _tap(update.callback_query, members)
    message = update.message
    if not message or not message.sender:
        return Route()
    if pairing := [each for each in members if each.code and each.code in message.text.split()]:
        return Route(pairing)
    theirs = _listening(members, message, message.sender.id)
    theirs = [each for each in theirs if update.sent + slack >= each.since]
    return _message(message, theirs, bot) if theirs else Route()


def _listening(members: Sequence[Member], message: Message | None, user: int) -> list[Member]:
    return [m for m in members if message and m.chat == message.chat.id and user in m.users]


def _tap(tap: Tap, members: Sequence[Member]) -> Route:
    theirs = _listening(members, tap.message, tap.sender.id)
    if not theirs:
        return Route(reply="No run takes your answers here.")
    owners = [each for each in theirs if each.id == tap.data.partition(":")[0]]
    return Route(owners, theirs, "" if owners else CLOSED)


def _message(message: Message, theirs: list[Member], bot: str) -> Route:
    command, quoted = ChatCommand.parse(message.text), message.reply_to_message
    if quoted and not (quoted.sender and quoted.sender.username == bot):
        quoted = None
    if command and command.bot.lower() not in ("", bot.lower()):
        return Route(present=theirs)
    if message.chat.id < 0 and not command and not quoted:  # people talking among themselves
        return Route(present=theirs)
    first_word = command.rest.lower().split()[:1] if command else []
    if named := [each for each in theirs if [each.name.lower()] == first_word]:
        return Route(named, theirs)
    if signature := quoted and re.match(r"\[(\S+)\] ", quoted.text):
        named = [each for each in theirs if each.name == signature[1]]
        return Route(named, theirs, "" if named else f"{signature[1]} is not running.")
    if len(theirs) == 1 or (command and command.word in _FOR_ALL):
        return Route(theirs, theirs)
    if command and command.word in _FOR_ANY:
        return Route(theirs[:1], theirs)
    names = sorted(each.name for each in theirs)
    how = f", or name it: /{command.word[:32]} {names[0]}" if command else "."
    which = f"Which run: {', '.join(names)}? Reply to one of its messages{how}"
    return Route((), theirs, which)
