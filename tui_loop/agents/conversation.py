"""One session with an agent, as the engine sees it: its events, `cancel` and `close`."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from pathlib import Path

from tui_loop import limits
from tui_loop.agents.base import Decoder
from tui_loop.protocol.activity import Activity


class Conversation:
    """Runs a backend's `talk`, and logs and decodes the output that `talk` hands to `receive`."""

    def __init__(
        self,
        decoder: Decoder,
        log: Path,
        talk: Callable[[Conversation], Coroutine[None, None, None]],
    ) -> None:
        self.state = decoder  # progress, usage, the final message and the fault, so far
        self.exit_code: int | None = None  # set by `talk` if the process ends by itself
        self._log = log.open("wb")
        self._line = bytearray()
        self._overlong = False
        self._unread: list[Activity] = []
        self._changed = asyncio.Event()
        self._error: Exception | None = None
        self._cancelled = self._over = False
        self._talking = asyncio.ensure_future(talk(self))
        self._talking.add_done_callback(self._finish)

    async def events(self) -> AsyncIterator[Activity]:
        """Yield what the agent says and does, until all its processes have ended."""
        while self._unread or not self._over:
            if not self._unread:
                await self._changed.wait()
            self._changed.clear()
            unread, self._unread = self._unread, []
            for activity in unread:
                yield activity

    def cancel(self) -> None:
        """Tell the agent to stop. Its last events still arrive."""
        if not self._cancelled:
            self._cancelled = True
            self._talking.cancel()

    async def close(self) -> None:
        """End the agent and all that it started. Raises what went wrong on our side."""
        self.cancel()
        await asyncio.wait([self._talking])
        if not self._talking.cancelled():
            self._talking.result()
        if self._error:
            raise self._error

    def receive(self, chunk: bytes) -> None:
        """Log and decode a piece of the agent's output. It may end in the middle of a line."""
        try:
            self._log.write(chunk)
            self._log.flush()
            *lines, rest = chunk.split(b"\n")
            if lines:
                lines[0] = bytes(self._line) + lines[0]
                self._line.clear()
                for line in lines:
                    self._decode(line)
            if not self._overlong:
                self._line += rest
                if len(self._line) > limits.AGENT_EVENT.size:
                    self._overlong = True  # it is logged whole, but not decoded
                    del self._line[1024:]
            self.state.progress += self.state.any_output_is_progress
        except Exception as error:  # `close` raises it, since nothing awaits this callback
            self._error = self._error or error
            self.cancel()
        self._changed.set()

    def _decode(self, line: bytes) -> None:
        if self._overlong:
            self._overlong = False
            self.state.progress += 1
            self._unread.append(Activity("note", "A line too long to show is in the log."))
        elif line:
            self._unread += self.state.feed(line)

    def _finish(self, _: object) -> None:
        if self._line:
            self.receive(b"\n")
        self._unread += self.state.flush()
        self._over = True
        self._changed.set()
        try:
            self._log.close()
        except OSError as error:
            self._error = self._error or error
