"""The protocol as lines of JSON: in a run's record, and on its socket.

On the socket the run speaks first, with `Hello` or `Refusal`. The client sends `Follow`, and then
any number of `ControlRequest`. The run sends event lines, a `ControlResponse` for each request,
and at last `Goodbye`. `Hello`, `Refusal` and `Follow` must keep their form in every version.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Collection
from typing import Any, Literal

import msgspec
from msgspec import Struct

from tui_loop import __version__
from tui_loop.protocol import events
from tui_loop.protocol.controls import Control, ControlReply
from tui_loop.protocol.events import Event, RunEnded
from tui_loop.text import encodable

VERSION = f"{__version__} (protocol 1)"
MESSAGE_START = b'{"message":'  # no event line starts so

ClientName = Literal["screen", "terminal", "command"]
MOST_CLIENTS = 32  # a command such as `stop` is let in all the same
FULL = f"That run has {MOST_CLIENTS} clients already. Close one."

_encode = msgspec.json.Encoder().encode


class WireMessage(Struct, frozen=True, tag_field="message"):
    pass


class Hello(WireMessage, frozen=True, tag="hello"):
    version: str
    folder: str  # the run's record
    is_full: bool = False  # only a command may follow


class Refusal(WireMessage, frozen=True, tag="refusal"):
    text: str
    code: int  # the exit code for the client


class Follow(WireMessage, frozen=True, tag="follow"):
    version: str
    name: ClientName
    offset: int  # the client has read this many bytes of the record


class ControlRequest(WireMessage, frozen=True, tag="request"):
    id: int
    control: Any


class ControlResponse(WireMessage, frozen=True, tag="response"):
    id: int
    reply: ControlReply


class Goodbye(WireMessage, frozen=True, tag="goodbye"):
    ended: RunEnded | None  # again, since a full disk keeps it out of the record
    warning: str = ""  # about what went wrong after the end


def as_line(value: object) -> bytes:
    try:
        return _encode(value) + b"\n"
    except UnicodeEncodeError:  # a file name that is not UTF-8
        import json

        line = json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":"))
        return encodable(line).encode() + b"\n"


def line_starts(kinds: Collection[type[Event]]) -> tuple[bytes, ...]:
    """Return how the lines of these events start, to skip them without decoding."""
    return tuple(b'{"type":%s,' % _encode(kind.__struct_config__.tag) for kind in kinds)


@functools.cache
def _decoder(base: type) -> Callable[[bytes], Any]:
    kinds: list[Any] = events.kinds() if base is Event else base.__subclasses__()
    return msgspec.json.Decoder(functools.reduce(operator.or_, kinds)).decode


def event_in(line: bytes) -> Event | None:
    """Return the line's event, or None if it is torn or of a kind that a later version added."""
    try:
        event: Event = _decoder(Event)(line)
    except ValueError:
        return None
    return event


def message_in(line: bytes) -> WireMessage | None:
    try:
        message: WireMessage = _decoder(WireMessage)(line)
    except (ValueError, RecursionError):
        return None
    return message


def control_in(request: ControlRequest) -> Control:
    """Return the request's control. Raises `ValueError` if it holds none."""
    control: Control = _decoder(Control)(_encode(request.control))
    return control


def other_version(run: str, client: str) -> str:
    """Return the message for a client whose version is not the run's."""
    return (
        f"The run is from tui-loop {run}, and this is tui-loop {client}. Use the version that "
        "started the run; or end the run with 'kill' and the pid that 'tui-loop status' shows, "
        "and start it again."
    )
