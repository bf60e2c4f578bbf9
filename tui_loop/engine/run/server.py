"""The socket on which a run serves clients in other processes.

Each client gets its events from the record on disk, as fast as it reads them. So the run keeps no
queue for a slow client, and never waits for one.
"""

from __future__ import annotations

import asyncio
import os
import socket
from contextlib import suppress
from pathlib import Path

from tui_loop import errors, limits
from tui_loop.engine.run.local_client import LocalClient
from tui_loop.engine.run.run import Run
from tui_loop.protocol import wire
from tui_loop.protocol.address import remove_socket, require_private, socket_folder
from tui_loop.protocol.controls import ControlReply
from tui_loop.protocol.events import Event
from tui_loop.protocol.tail import Tail

SILENCE = 35.0  # seconds after which a client no longer counts as attending or editing
_FIRST_PAINT = 2.0  # seconds for which the work leaves the processor to a starting screen
_GATHER = 0.005  # seconds for which events gather, and reach the disk, before they are sent


class RunServer:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._server: asyncio.Server | None = None
        self._address: Path | None = None
        self._clients: dict[asyncio.StreamWriter, asyncio.Event] = {}  # set at each new event
        self._starter: asyncio.StreamWriter | None = None
        self._has_client_read = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()
        run.subscribe(self._wake)

    async def listen(self) -> None:
        """Open the socket, and put its path in the record. Raises `SetupFault` or `OSError`."""
        folder = socket_folder()
        folder.mkdir(mode=0o700, exist_ok=True)
        require_private(folder)
        address = folder / f"{self._run.record.id}-{os.getpid()}"
        self._server = await asyncio.start_unix_server(
            self._accept, address, limit=limits.CLIENT_REQUEST.size
        )
        self._address = address
        self._run.record.serves_at(address)

    async def adopt(self, connected: socket.socket) -> None:
        """Serve the process that started this run, on a socket that only it holds."""
        reader, self._starter = await asyncio.open_unix_connection(
            sock=connected, limit=limits.CLIENT_REQUEST.size
        )
        self._admit(reader, self._starter)

    async def let_the_screen_paint(self) -> None:
        """Wait briefly for a first control, which a screen sends once it is up."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._has_client_read.wait(), _FIRST_PAINT)

    def stop_listening(self) -> None:
        if self._server and self._address:
            self._server.close()
            remove_socket(self._address)

    async def close(self, warning: str = "") -> None:
        """Say goodbye. A client that is behind reads the rest from the record."""
        self.stop_listening()
        for writer in self._clients:
            if not writer.is_closing():
                writer.write(wire.as_line(wire.Goodbye(self._run.ended, warning)))
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _wake(self, _: Event) -> None:
        for news in self._clients.values():
            news.set()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if why := self._why_not(writer):
            _refuse(writer, why)
            writer.close()
        else:
            self._admit(reader, writer)

    def _why_not(self, writer: asyncio.StreamWriter) -> str:
        """Return why this client is refused, or nothing if it is not."""
        from tui_loop.process.peer import may_be_from_a_run, peer_of

        try:
            pid, user = peer_of(writer.get_extra_info("socket"))
        except (OSError, AttributeError):
            return "This system does not tell the run who is connecting."
        if user != os.getuid():
            return "That run belongs to another user."
        if may_be_from_a_run(pid):
            text = "Refused a process from a session or a check that tried to steer this run."
            self._run.notice(text, "warning", once=True, summary=True)
            return "A session or a check may not steer a run. Do this from your own terminal."
        return ""

    def _admit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        is_full = len(self._clients) >= wire.MOST_CLIENTS
        writer.write(wire.as_line(wire.Hello(wire.VERSION, str(self._run.record.folder), is_full)))
        self._clients[writer] = asyncio.Event()
        task = asyncio.ensure_future(self._serve(reader, writer, is_full=is_full))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _serve(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, *, is_full: bool
    ) -> None:
        try:
            with suppress(OSError, ValueError):  # it has gone, or sent a line that is too long
                match wire.message_in(await reader.readline()):
                    case wire.Follow(name=name) if is_full and name != "command":
                        _refuse(writer, wire.FULL)
                    case wire.Follow(version=wire.VERSION) as follow:
                        await self._follow(follow, reader, writer)
                    case wire.Follow(version=version):
                        _refuse(writer, wire.other_version(wire.VERSION, version))
        finally:
            del self._clients[writer]
            writer.transport.abort()

    async def _follow(
        self, follow: wire.Follow, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        client = LocalClient(self._run, follow.name, remote=writer is not self._starter)
        tail, loop = Tail(client.folder, follow.offset), asyncio.get_running_loop()
        sending = asyncio.ensure_future(self._send_events(tail, writer))
        lapse: asyncio.TimerHandle | None = None
        try:
            while True:
                request = wire.message_in(await reader.readline())
                if not isinstance(request, wire.ControlRequest):
                    break
                self._has_client_read.set()
                if lapse:
                    lapse.cancel()
                lapse = loop.call_later(SILENCE, client.close)
                try:
                    reply = await client.send(wire.control_in(request))
                except ValueError as error:
                    reply = ControlReply(False, f"That is no control: {error}.")
                await writer.drain()
                # First the events that the control caused, unless the client is far behind.
                writer.write(tail.read() + wire.as_line(wire.ControlResponse(request.id, reply)))
        finally:
            if lapse:
                lapse.cancel()
            sending.cancel()
            client.close()

    async def _send_events(self, tail: Tail, writer: asyncio.StreamWriter) -> None:
        news = self._clients[writer]
        with suppress(OSError):
            while True:
                news.clear()
                await asyncio.sleep(_GATHER)
                while lines := tail.read():
                    writer.write(lines)
                    await writer.drain()
                    await asyncio.sleep(0)  # `drain` does not let the run work while there is room
                await news.wait()


def _refuse(writer: asyncio.StreamWriter, why: str) -> None:
    writer.write(wire.as_line(wire.Refusal(why, errors.SETUP_FAULT)))
