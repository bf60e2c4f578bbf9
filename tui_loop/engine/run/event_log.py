"""Numbering a run's events, recording them, and telling the listeners."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable

from msgspec.structs import replace

from tui_loop.protocol.client import Listener
from tui_loop.protocol.events import Event, Output
from tui_loop.protocol.filtering import without_secrets
from tui_loop.protocol.view import RunView
from tui_loop.records.record import Record


class EventLog:
    def __init__(self, record: Record, on_error: Callable[[OSError], None]) -> None:
        """`on_error` is called when the record cannot be written."""
        self.view = RunView()
        self._record = record
        self._on_error = on_error
        self._is_recording = True
        self._count = 0
        self._untold: deque[Event] = deque()
        self._listeners: list[Listener] = []

    def subscribe(self, listener: Listener) -> None:
        """Add a listener. Listeners are called on the loop for every event, and must not block."""
        self._listeners.append(listener)

    def emit(self, event: Event) -> None:
        """Filter, number and record the event, and tell the listeners. All get events in order."""
        self._count += 1
        self._untold.append(replace(without_secrets(event), seq=self._count))
        if len(self._untold) > 1:  # a listener emitted it, and the outer call will get to it
            return
        try:
            while self._untold:
                self._publish(self._untold[0])
                self._untold.popleft()
        finally:
            self._untold.clear()

    def stop_recording(self) -> None:
        """Later events only reach the listeners."""
        self._is_recording = False

    def _publish(self, event: Event) -> None:
        self.view.apply(event)
        if self._is_recording:
            try:
                if self._record.append(event):
                    asyncio.get_running_loop().call_soon(self._flush)
                elif not isinstance(event, Output):
                    self._record.update_info(self.view)
            except OSError as error:
                self._on_error(error)
        for listener in self._listeners:
            listener(event)

    def _flush(self) -> None:
        try:
            self._record.flush()
        except OSError as error:
            self._on_error(error)
