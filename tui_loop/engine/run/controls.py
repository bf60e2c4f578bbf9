"""What a person can do to a run without having been asked."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from tui_loop.process.child import uninterrupted

T = TypeVar("T")

STEERING = ("retry", "skip", "describe")


@dataclass(frozen=True, slots=True)
class Control:
    """Every mode takes pause, resume, stop, message, retry, skip and describe.

    A mode may take more: plan mode has add, tick, editing and edited.
    """

    kind: str
    item: str = ""  # "" means whatever is running, or has just failed
    text: str = ""


Handler = Callable[[Control], bool]


class Steered(Exception):
    """The person stopped the running work, to retry, skip or describe it."""

    def __init__(self, control: Control) -> None:
        self.control = control


class Controls:
    def __init__(self, on_any: Callable[[], None]) -> None:
        self._on_any = on_any
        self._handlers: list[Handler] = []

    def send(self, control: Control) -> bool:
        """Says whether anything took the control. The newest handler is tried first."""
        self._on_any()
        return any(handler(control) for handler in self._handlers[::-1])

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
        steered: list[Control] = []

        def steer(control: Control) -> bool:
            ours = control.kind in STEERING and (not control.item or control.item in items)
            if ours and not steered and task.cancel():
                steered.append(control)
            return ours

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

    async def next_steering(self, items: Collection[str]) -> Control:
        """Wait until the person says what to do about these items."""
        while True:
            try:
                await self.steerable(items, asyncio.sleep(3600))
            except Steered as steered:
                return steered.control
