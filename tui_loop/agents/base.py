"""What goes into a session, and how its output is read."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from tui_loop.process.sandbox import Confinement
from tui_loop.protocol.activity import Activity, Usage, Window
from tui_loop.text import clean

if TYPE_CHECKING:
    from tui_loop.gate.server import GateServer

Json = dict[str, Any]


class Invocation(Struct, frozen=True, kw_only=True):
    """How one session is to be started."""

    prompt: str
    cwd: Path
    env: dict[str, str]  # the backend's own environment, with the session's additions
    model: str | None
    effort: str | None
    read_only: bool
    web: bool
    schema: Json | None
    system: str | None  # standing instructions, apart from the prompt
    resume: str | None  # a session id
    files: Path  # a name to add suffixes to: for the prompt, the log, and arguments that are files
    hooks: GateServer  # for a CLI that reaches the gate through a hook
    mcp_servers: Json  # those that the permission rules name
    also_writes: tuple[Path, ...]  # folders to open in a sandbox, beside the project
    confinement: Confinement | None = None  # what its commands may touch
    indexes: tuple[tuple[str, int], ...] = ()  # the hosts and ports that packages come from
    max_cost: float | None = None  # dollars, apart from what a resumed session has cost before

    @property
    def prompt_file(self) -> Path:
        return Path(f"{self.files}.prompt.md")

    @property
    def log_file(self) -> Path:
        return Path(f"{self.files}.log")


class Fault(Struct, frozen=True):
    """Why a session went wrong.

    The kind says what the engine does. limit: wait for `until`. transient: back off. setup: stop.
    budget: pause, or go on if the run has more. failed: spend the attempt.
    """

    kind: Literal["limit", "transient", "setup", "lost", "budget", "failed"]
    message: str
    until: float | None = None
    timed_out: bool = False
    # "answer_shape": no answer fitted the schema. "context_full": the session can take no more.
    # "out_of_time": it was still working at the session time-out.
    # "signed_out": its message already says how to sign in, or to pay by API key.
    cause: Literal["answer_shape", "context_full", "out_of_time", "signed_out"] | None = None


class Decoder:
    """Reads one session's output, a line at a time, and remembers how it went."""

    any_output_is_progress = True  # in plain text, dots and progress bars are signs of life

    def __init__(self) -> None:
        self.session: str | None = None
        self._said: list[str] = []  # in lines, since joining at each one is slow under a flood
        self._said_size = 0
        self.structured: Any = None
        self.usage = Usage()
        self.totals = Usage()  # the part of `usage` that also counts a resumed session's past
        self.context = 0  # tokens in the latest request
        self.windows: list[Window] = []
        self.progress = 0  # goes up with real work, and not with reconnection chatter
        self.retrying: str | None = None  # the service error that it is retrying
        self.finished = False  # it has reported its end; the process may linger
        self.has_last_word = True  # it spoke after its last tool call; plain text cannot show that
        self.abort: Fault | None = None  # set when the session should be ended at once

    @property
    def message(self) -> str:
        """The agent's final message."""
        return "\n".join(self._said)[-MESSAGE_KEPT:] if len(self._said) != 1 else self._said[0]

    @message.setter
    def message(self, text: str) -> None:
        self._said, self._said_size = [text] if text else [], len(text)

    def feed(self, line: bytes) -> Iterator[Activity]:
        self.progress += 1
        if text := clean(line.decode(errors="replace")).rstrip():
            self._said.append(text[-MESSAGE_KEPT:])
            self._said_size += len(text) + 1
            if self._said_size > 2 * MESSAGE_KEPT:
                self.message = self.message
            yield Activity("say", text[:ACTIVITY_KEPT])

    def flush(self) -> Iterator[Activity]:
        """Yield what was held back, now that the output has ended."""
        yield from ()

    def fault(self, code: int | None) -> Fault | None:
        """Return what went wrong. `code` is None if we ended the process ourselves."""
        if not code:
            return None
        return Fault("failed", f"The agent {how_it_ended(code)}.")


MESSAGE_KEPT = 200_000
ACTIVITY_KEPT = 4000


def how_it_ended(code: int) -> str:
    return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
