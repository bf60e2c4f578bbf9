"""What the JSON event streams of the CLIs have in common."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from tui_loop.agents.account import Account
from tui_loop.agents.base import ACTIVITY_KEPT, Decoder, Fault, Json, how_it_ended
from tui_loop.protocol.activity import Activity
from tui_loop.text import clean, head, one_line, plural, trim

_PATHS = ("file_path", "notebook_path", "path")
_decode = msgspec.json.Decoder().decode


class StreamDecoder(Decoder):
    any_output_is_progress = False

    def __init__(self, cwd: Path, account: Account | None = None, *, wrapped: bool = False) -> None:
        """Start decoding.

        `wrapped` means that the CLI is the person's own command, without our arguments.
        """
        super().__init__()
        self.wrapped = wrapped
        self._account = account
        self.started = False
        self.has_last_word = False
        self.ending: Fault | None = None
        self.stderr: deque[str] = deque(maxlen=20)
        self._cwd = f"{cwd}{os.sep}"

    def feed(self, line: bytes) -> Iterator[Activity]:
        event = _event(line)
        if event is not None:
            try:
                for activity in self.handle(event):
                    if activity.kind == "tool":
                        self.has_last_word = False
                    yield activity
            except (KeyError, TypeError, AttributeError, ValueError, OverflowError):
                return  # an event of a shape that we do not know; the log has it
        elif text := clean(line[:ACTIVITY_KEPT].decode(errors="replace")).strip():
            if text.startswith('{"'):
                return  # a torn event
            self.stderr.append(text)  # stderr shares the terminal
            yield Activity("note", text)

    def handle(self, event: Json) -> Iterable[Activity]:
        return ()

    def fault(self, code: int | None) -> Fault | None:
        if self.finished:
            return self.ending
        said = "\n".join(self.stderr)
        if not self.wrapped and code and code > 0 and not self.started:
            return self.refusal(said)
        how = how_it_ended(code) if code else "ended"
        return Fault("failed", f"The agent {how} without reporting a result.\n{said}".strip())

    def refusal(self, said: str) -> Fault:
        return Fault(
            "setup",
            f"it would not start:\n{said}\nIf it rejects an option, update it.",
        )

    def refused_login(self, said: str, usual_hint: str) -> Fault:
        """Return the fault of a refused key. Signing in does not fix a gateway's."""
        account = self._account
        if account and account.gateway and account.key:
            hint = f"Its requests go to {account.route}. See that the key is right."
            return Fault("setup", f"{said}\n{hint}")
        return Fault("setup", f"{said}\n{usual_hint}", cause="signed_out")

    def short_path(self, path: object) -> str:
        return "." if f"{path}/" == self._cwd else str(path).removeprefix(self._cwd)

    def describe(self, tool: str, given: Json) -> str:
        """Return a tool call in a few words. The tool and its input have the gate's names."""
        if tool == "Bash":
            return clean(head(str(given.get("command", "")), 600))
        path = one_line(self.short_path(next(filter(None, map(given.get, _PATHS)), "")), 200)
        if tool == "Write":
            return f"{path} +{len(str(given.get('content', '')).splitlines())}"
        if tool == "Edit":
            old, new = (
                str(given.get(key, "")).splitlines() for key in ("old_string", "new_string")
            )
            same = set(old) & set(new)
            return f"{path} +{sum(x not in same for x in new)} -{sum(x not in same for x in old)}"
        keys = ("pattern", "url", "query", "subject", "description", "skill", "status")
        subject = next((str(given[key]) for key in keys if key in given), "")
        return one_line(f"{subject} {path}", 200)

    def say(self, text: str, depth: int = 0) -> Iterator[Activity]:
        if text.strip():
            if not depth:
                self.message, self.has_last_word = text, True
            yield Activity("say", clean(trim(text, ACTIVITY_KEPT)).strip(), depth=depth)


def _event(line: bytes) -> Json | None:
    start = line.find(b'{"', 0, 64)  # colour codes from stderr may come first
    if start < 0 or (start and clean(line[:start].decode(errors="replace")).strip()):
        return None
    try:
        try:
            event: Any = _decode(line[start:])
        except ValueError:  # broken UTF-8, or half of a surrogate pair
            import json

            event = json.loads(line[start:].decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return event if isinstance(event, dict) else None


def output_summary(output: str, failed: bool) -> str:
    """Return a tool's output as one line: its last, which is where programs sum up."""
    output = output.rstrip()
    count = output.count("\n") + 1
    last = one_line(output[output.rfind("\n") + 1 :], 160)
    if not last:
        return "failed" if failed else "done"
    return last if count == 1 else f"{last} ({plural(count, 'line')})"
