"""One channel's notices, sent from a thread of its own, so that a slow one holds up no other."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import get_args

from tui_loop.config.credentials import CredentialProblem
from tui_loop.secret_filter import mask
from tui_loop.ui.notices.notes import Note, NoticeType

Send = Callable[[str, str, str], bool]  # title, body and mood; says whether it was delivered

_WAITS = (1, 5, 30)  # seconds between tries


class Unusable(Exception):
    def __init__(self, flaw: CredentialProblem) -> None:
        super().__init__(str(flaw))
        self.flaw = flaw


class Sender:
    def __init__(
        self, name: str, title: str, connect: Callable[[], Send], warn: Callable[[str], object]
    ) -> None:
        """Start the thread. `connect` and `warn` are called on it."""
        self.name = name
        self.lost = False
        self._title, self._connect, self._warn = title, connect, warn
        self._notes: queue.SimpleQueue[Note | None] = queue.SimpleQueue()
        self._ending = threading.Event()
        self._thread = threading.Thread(target=self._work, name="notices", daemon=True)
        self._thread.start()

    @property
    def busy(self) -> bool:
        return self._thread.is_alive()

    def put(self, note: Note) -> None:
        self._notes.put(note)

    def end(self) -> None:
        """Stop the thread, after one more try for what is waiting."""
        self._ending.set()
        self._notes.put(None)

    def _work(self) -> None:
        try:
            send = self._connect()
        except Exception as error:  # a plugin's error may quote its URL, so it is not shown
            self.lost = True
            known = isinstance(error, Unusable)
            self._warn(str(error) if known else f"apprise cannot use {self.name}.")
            return
        while True:
            waiting = [self._notes.get()]
            while not self._notes.empty():
                waiting.append(self._notes.get())
            if notes := [note for note in waiting if note]:
                self._deliver(send, notes)
            if None in waiting:
                return

    def _deliver(self, send: Send, notes: list[Note]) -> None:
        """Send these notices as one, with retries."""
        body = mask("\n\n".join(note.text for note in notes))
        mood = max((note.mood for note in notes), key=get_args(NoticeType).index)
        for wait in (*_WAITS, 0):
            last = self._ending.is_set()
            with suppress(Exception):
                if send(self._title, body, mood):
                    return
            if last:
                break
            self._ending.wait(wait)
        self.lost = True
        self._warn(f"A notice did not reach {self.name}. 'tui-loop doctor --notify' tests it.")
