"""All that a front end may hold of a run."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from tui_loop.protocol.controls import Control, ControlReply
from tui_loop.protocol.events import Event
from tui_loop.protocol.view import RunView

Listener = Callable[[Event], None]

RUN_HAS_ENDED = ControlReply(False, "The run has ended.")


class Client(Protocol):
    """A front end's link to a run.

    `LocalClient` is in the run's process, `SocketClient` in another.
    """

    view: RunView  # it has taken each event before a listener hears of it
    folder: Path  # the run's record

    def subscribe(self, listener: Listener) -> None:
        """Call the listener for every later event, in order. It must not block."""

    def send(self, control: Control) -> asyncio.Future[ControlReply]:
        """Send a control. They arrive in order, whether or not their replies are awaited."""
