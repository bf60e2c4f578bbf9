"""Sharing one bot among this user's runs, as Telegram allows a bot one poller.

Whichever run holds the poller's lock fetches every update, and leaves each in the inbox of the run
that it is for. The kernel drops a dead run's locks, so another takes over.
"""

from __future__ import annotations

import asyncio
import fcntl
import hashlib
import itertools
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct

from tui_loop.files import read_file, state_home, write_atomic
from tui_loop.limits import ANY_FILE, read_stream
from tui_loop.text import one_line
from tui_loop.ui.telegram.api import Bot, Outage, RequestRefused, Update
from tui_loop.ui.telegram.routing import FORMAT, Member, route

_LONG_POLL = 30
_LOOK_EVERY = 0.2
_UNREADABLE = (OSError, ValueError, msgspec.DecodeError)
_OFFSET_KEPT = 86400  # after a quiet week, Telegram's ids start again from anywhere


class RoutedUpdate(Struct):
    update: Update | None  # None says only that the person is there
    reply: str = ""  # when set, the update is nobody's: say this, and do nothing
    stranger: bool = False  # it is not from this run's person
    version: int = FORMAT


def _lock(file: IO[bytes], kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Switchboard:
    def __init__(
        self,
        bot: Bot,
        token: str,
        name: str,
        *,
        chat: int | str = 0,
        users: tuple[int, ...] = (),
        code: str = "",
    ) -> None:
        self._bot = bot
        self._folder = state_home() / "telegram" / hashlib.sha256(token.encode()).hexdigest()[:16]
        name = re.sub(r"[\s\[\]]+", "-", one_line(name, 32)) or "project"
        self.me = Member(os.urandom(4).hex(), name, time.time(), chat, users, code)
        self.listening = asyncio.Event()  # what waited from before has been skipped
        self._seen: set[int] = set()
        self._offset: int | None = None
        self._unconfirmed = False

    @contextmanager
    def joined(self) -> Iterator[None]:
        """Be a member of the switchboard for the block, under a name that no other has."""
        with ExitStack() as stack:
            try:
                self._join(stack)
            except OSError:  # the shared folder is unusable, so use a private one
                self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                self._join(stack)
            yield

    def _join(self, stack: ExitStack) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self._folder / "door").open("ab") as door:
            fcntl.flock(door, fcntl.LOCK_EX)
            taken = {member.name.lower() for member in self._members(sweep=True)}
            numbered = (f"{self.me.name}-{number}" for number in itertools.count(2))
            name = next(
                n for n in itertools.chain([self.me.name], numbered) if n.lower() not in taken
            )
            self.me = msgspec.structs.replace(self.me, name=name)
            card = stack.enter_context((self._folder / f"{self.me.id}.member").open("wb", 0))
            stack.callback(self._remove, self.me.id)
            fcntl.flock(card, fcntl.LOCK_EX)
            card.write(msgspec.json.encode(self.me))

    def _remove(self, member: str) -> None:
        for path in self._folder.glob(f"{member}.*"):
            with suppress(OSError):
                path.unlink()

    def _members(self, *, sweep: bool = False) -> list[Member]:
        """Return the members that are alive, which each hold a lock on their file."""
        members = []
        for path in sorted(self._folder.glob("*.member")):
            with suppress(*_UNREADABLE), path.open("rb") as card:
                if not _lock(card, fcntl.LOCK_SH):
                    data = read_stream(card, ANY_FILE, path)
                    members.append(msgspec.json.decode(data, type=Member))
                elif sweep:
                    self._remove(path.stem)
        return members

    async def listen(self, take: Callable[[RoutedUpdate], None]) -> None:
        """Pass on our updates until cancelled. Raises RequestRefused if polling is refused."""

        def take_once(number: int, letter: RoutedUpdate) -> None:
            # A poller that dies before confirming leaves its last updates to be fetched again.
            if number not in self._seen:
                self._seen.add(number)
                take(letter)

        with (self._folder / "poller").open("ab") as poller:
            while True:
                is_poller = _lock(poller)
                self._read_inbox(take_once)
                if is_poller:
                    break
                self.listening.set()
                await asyncio.sleep(_LOOK_EVERY)
            try:
                await self._poll(take_once)
            except asyncio.CancelledError:
                await self._confirm()
                raise

    def _read_inbox(self, take: Callable[[int, RoutedUpdate], None]) -> None:
        for path in sorted(self._folder.glob(f"{self.me.id}.*.letter")):
            with suppress(*_UNREADABLE):
                data = read_file(path)
                path.unlink()
                take(int(path.name.split(".")[1]), msgspec.json.decode(data, type=RoutedUpdate))

    async def _poll(self, take: Callable[[int, RoutedUpdate], None]) -> None:
        username = (await self._bot.call("getMe")).get("username", "")
        backlog = not self.listening.is_set()
        latest = 0.0
        while True:
            # A short poll confirms at once, so that a run which is ending leaves nothing behind.
            wait = 0 if backlog or self._unconfirmed else _LONG_POLL
            updates = await self._bot.updates(self._offset, wait)
            self._unconfirmed = bool(updates)
            for update in updates:
                self._offset, latest = update.update_id + 1, time.time()
                # Dates are in whole seconds. What was already waiting gets no slack.
                self._deliver(update, username, -2 if backlog else 2, take)
            if not updates:
                backlog = False
                self.listening.set()
                if time.time() - latest > _OFFSET_KEPT:
                    self._offset = None
                await asyncio.sleep(min(wait, _LOOK_EVERY))  # a server may ignore the long poll

    def _deliver(
        self, update: Update, username: str, slack: float, take: Callable[[int, RoutedUpdate], None]
    ) -> None:
        others = [member for member in self._members() if member.id != self.me.id]
        found = route(update, [self.me, *others], username, slack)
        letters = {member.id: RoutedUpdate(None) for member in found.present}
        letters |= {member.id: RoutedUpdate(update) for member in found.to}
        if found.reply:
            speaker = found.present[0] if found.present else self.me
            letters[speaker.id] = RoutedUpdate(update, found.reply, stranger=not found.present)
        for member, letter in letters.items():
            if member == self.me.id:
                take(update.update_id, letter)
                continue
            path = self._folder / f"{member}.{update.update_id:020}.letter"
            with suppress(OSError):
                write_atomic(path, msgspec.json.encode(letter), mode=0o600, sync=False)

    async def _confirm(self) -> None:
        """Confirm the last updates, so that the next run does not get this one's /stop."""
        if self._unconfirmed:
            with suppress(Outage, RequestRefused, TimeoutError):
                async with asyncio.timeout(2):
                    await self._bot.once("getUpdates", offset=self._offset, timeout=0, limit=1)
