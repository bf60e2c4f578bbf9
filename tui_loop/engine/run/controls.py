"""Passing each control to the part of the run that acts on it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from tui_loop.process.child import uninterrupted
from tui_loop.protocol.controls import Control, ControlReply, Steer

T = TypeVar("T")

# It returns False, to leave the control to the other handlers.
Handler = Callable[[Control], ControlReply | bool]


class Steered(Exception):
    """The person stopped the running work, to retry, skip or describe it."""

    def __init__(self, control: Steer) -> None:
        self.control = control


class Controls:
    def __init__(self, on_any: Callable[[], None]) -> None:
        self.sender = ""  # the front end whose control is being handled
        self.editors: set[object] = set()  # the clients that have the plan open in an editor
        self._on_any = on_any
        self._handlers: list[Handler] = []

    def send(self, control: Control, *, by: str = "") -> ControlReply:
        """Give the control to the newest handler that takes it."""
        self._on_any()
        self.sender = by
        for handler in self._handlers[::-1]:
            reply = handler(control)
            if reply is True:
                return ControlReply(True)
            if reply is not False:
                return reply
        return ControlReply(False)

    def add(self, handler: Handler) -> None:
        self._handlers.append(handler)

    @contextmanager
    def handled_by(self, handler: Handler) -> Iterator[None]:
        self._handlers.append(handler)
        try:
            yield
        finally:
            self._handlers.remove(handler)

    async def steerable(self, items: Collection[str], work: Coroutine[Any, Any, T]) -> T:
        """Do the work, unless the person steers one of these items first: that raises Steered."""
        task = asyncio.ensure_future(work)
        steered: list[Steer] = []

        def steer(control: Control) -> bool:
            if not isinstance(control, Steer) or (control.item and control.item not in items):
                return False
            if not steered and task.cancel():
                steered.append(control)
            return True

        with self.handled_by(steer):
            try:
                await asyncio.wait([task])
            except asyncio.CancelledError:
                task.cancel()
                await uninterrupted(asyncio.gather(task, return_exceptions=True))
                raise
        if task.cancelled() and steered:
            raise Steered(steered[0])
        return task.result()
