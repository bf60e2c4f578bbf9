"""A client of a run in another process."""

from __future__ import annotations

import asyncio
import itertools
import socket
from collections import deque
from contextlib import suppress
from pathlib import Path

from tui_loop import errors
from tui_loop.errors import SetupFault, Stop
from tui_loop.protocol import wire
from tui_loop.protocol.client import RUN_HAS_ENDED, Listener
from tui_loop.protocol.controls import Attend, Control, ControlReply
from tui_loop.protocol.events import Event, RunEnded
from tui_loop.protocol.tail import Tail
from tui_loop.protocol.view import RunView

_CHUNK = 1 << 15  # bytes of events that are taken between two looks at the keyboard
_PATIENCE = 30  # seconds to wait for a reply
_SIGN_OF_LIFE = 10  # seconds between repeats of `Attend`, which the run otherwise lets lapse
_SILENT = ControlReply(False, "The run does not answer. It may be suspended.")
_KILLED = 128 + 9


class SocketClient:
    def __init__(self, name: wire.ClientName, folder: Path | None = None) -> None:
        """Make a client that is not yet connected.

        Without `folder`, the run says where its record is.
        """
        self.view = RunView()
        self.folder = folder or Path()
        self.warning = ""  # what the run said after its end
        self.over = asyncio.Event()  # the view has ended
        self.gone = asyncio.Event()  # and the run's process has let go of the socket
        self._name = name
        self._listeners: list[Listener] = []
        self._offset = 0  # in the record
        self._latest: Event | None = None
        self._socket: socket.socket | None = None
        self._lines: deque[bytes] = deque()
        self._partial = bytearray()
        self._outgoing: asyncio.Queue[bytes] = asyncio.Queue()
        self._waiting: dict[int, asyncio.Future[ControlReply]] = {}
        self._ids = itertools.count()
        self._attending: Attend | None = None
        self._tasks: list[asyncio.Task[None]] = []

    def subscribe(self, listener: Listener) -> None:
        self._listeners.append(listener)

    def catch_up(self) -> None:
        """Take in the record so far. Listeners hear only of its recent part."""
        tail = Tail(self.folder)
        for event, is_shown in tail.catch_up():
            self._take(event, tell=is_shown)
        self._offset = tail.offset

    async def connect(self, connected: socket.socket) -> None:
        """Wait for the run's hello on this socket. Raises `Stop` if the run refuses."""
        self._socket = connected
        connected.setblocking(False)
        match wire.message_in(await self._next_line()):
            case wire.Hello(is_full=True) if self._name != "command":
                refusal: Stop = SetupFault(wire.FULL)
            case wire.Hello(version=wire.VERSION, folder=folder):
                if not self.folder.name:
                    self.folder = Path(folder)
                return
            case wire.Hello(version=version):
                refusal = SetupFault(wire.other_version(version, wire.VERSION))
            case wire.Refusal(text, code):
                refusal = Stop(text)
                refusal.code = code
            case _:
                refusal = SetupFault("The run ended before it could answer. Try again.")
        self.close()
        raise refusal

    def follow(self) -> None:
        """Start to bring events. With no connection, the run is taken to be over."""
        if self._socket is None:
            self._finish(None)
            return
        self._outgoing.put_nowait(wire.as_line(wire.Follow(wire.VERSION, self._name, self._offset)))
        work = self._write(self._socket), self._read(), self._show_life()
        self._tasks = [asyncio.ensure_future(each) for each in work]

    def send(self, control: Control) -> asyncio.Future[ControlReply]:
        loop, number = asyncio.get_running_loop(), next(self._ids)
        reply = self._waiting[number] = loop.create_future()
        if isinstance(control, Attend):
            self._attending = control if control.present else None
        if self._socket is None or self.view.ended:
            self._deliver_reply(number, RUN_HAS_ENDED)
        else:
            self._outgoing.put_nowait(wire.as_line(wire.ControlRequest(number, control)))
            loop.call_later(_PATIENCE, self._deliver_reply, number, _SILENT)
        return reply

    def close(self) -> None:
        """Leave the run, which goes on."""
        for task in self._tasks:
            task.cancel()
        if self._socket:
            loop = asyncio.get_running_loop()
            loop.remove_reader(self._socket)
            loop.remove_writer(self._socket)
            self._socket.close()
            self._socket = None

    def _deliver_reply(self, number: int, reply: ControlReply) -> None:
        if (waiting := self._waiting.pop(number, None)) and not waiting.done():
            waiting.set_result(reply)

    def _take(self, event: Event, *, tell: bool = True) -> None:
        self._latest = event
        self.view.apply(event)
        for listener in self._listeners if tell else ():
            listener(event)
        if self.view.ended:
            self.over.set()

    async def _write(self, connected: socket.socket) -> None:
        # Not asyncio's streams: after a failed write they drop what the run had said before it.
        with suppress(OSError):
            while True:
                await asyncio.get_running_loop().sock_sendall(connected, await self._outgoing.get())

    async def _show_life(self) -> None:
        while True:
            await asyncio.sleep(_SIGN_OF_LIFE)
            if self._attending:
                self.send(self._attending)

    async def _next_line(self) -> bytes:
        """Return the next line with its end, or nothing when the run has closed the socket."""
        while not self._lines:
            await asyncio.sleep(0)  # a flood must leave time for the keyboard
            data = b""
            if self._socket:
                with suppress(OSError):
                    data = await asyncio.get_running_loop().sock_recv(self._socket, _CHUNK)
            if not data:
                return b""
            self._partial += data
            if b"\n" in data:
                *lines, self._partial = self._partial.split(b"\n")
                self._lines.extend(bytes(line) + b"\n" for line in lines)
        return self._lines.popleft()

    async def _read(self) -> None:
        ended = None
        try:
            while line := await self._next_line():
                if not line.startswith(wire.MESSAGE_START):
                    self._offset += len(line)
                    if event := wire.event_in(line):
                        self._take(event)
                    continue
                match wire.message_in(line):
                    case wire.ControlResponse(number, reply):
                        self._deliver_reply(number, reply)
                    case wire.Goodbye() as goodbye:
                        ended, self.warning = goodbye.ended, goodbye.warning
                    case wire.Refusal(text, code):
                        ended = RunEnded(code, text, 0)
            self._finish(ended)
        except Exception as error:  # or whoever waits for the end would wait for ever
            text = f"tui-loop has a bug: a client failed with {error!r}. The run may still go on."
            self._listeners.clear()
            self._finish(RunEnded(errors.FAILED, text, 0))

    def _finish(self, ended: RunEnded | None) -> None:
        """Take what the socket did not bring from the record, and make sure that the view ends."""
        for event in Tail(self.folder, self._offset).events():
            self._take(event)
        if self.view.ended is None:
            seconds = self.view.elapsed(self._latest.time) if self._latest else 0
            text = "The run was killed. The next run cleans up after it."
            self._take(ended or RunEnded(_KILLED, text, seconds))
        for number in list(self._waiting):
            self._deliver_reply(number, RUN_HAS_ENDED)
        self.gone.set()
