"""One captured crash. All of its text comes from a running app, and is only ever data."""

from __future__ import annotations

import os
import re
import time
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from typing import Any

from tui_loop.crash.redaction import redact, redact_named
from tui_loop.text import clean, join_nonempty, one_line, plural, trim

FORMAT = 1
MOST_REPAIRS = 3
_TRACE_KEPT = 8000
_VALUES_KEPT = 40

CrashEntry = dict[str, Any]  # as stored: McLoop's fields, and ours


@dataclass(slots=True)
class Crash:
    id: str
    exception_type: str
    description: str
    stack_trace: str
    source_file: str
    line: int
    time: float  # of the latest occurrence; 0 if unknown
    count: int
    fix_attempts: int
    repairing: bool = False  # the person has agreed to a repair, which is not confirmed yet
    shown_by: str = ""  # the command that was seen to bring it out, before that repair
    has_failing_test: bool = False  # that repair's commit has a test that fails without it
    last_action: str = ""
    app_state: dict[str, str] = field(default_factory=dict)
    locals: dict[str, str] = field(default_factory=dict)
    argv: list[str] = field(default_factory=list)  # how a Python app had been started
    cwd: str = ""
    stdin: str = ""  # the file or pipe that its input came from; empty for a terminal or none
    file: str = ""  # the one that holds it, relative to the project

    @classmethod
    def of(cls, entry: CrashEntry, file: str = "") -> Crash:
        """Make a crash from a stored entry.

        A field that is missing or of the wrong type is taken as empty.
        """
        argv = entry.get("argv")
        return cls(
            id=identity(entry),
            exception_type=one_line(_text(entry, "exception_type", 200), 80) or "Error",
            description=_text(entry, "description", 1000),
            stack_trace=_text(entry, "stack_trace", _TRACE_KEPT),
            source_file=one_line(_text(entry, "source_file", 300), 300),
            line=number(entry, "line"),
            time=_time(entry.get("timestamp")),
            count=number(entry, "count") or 1,
            fix_attempts=number(entry, "fix_attempts"),
            repairing=entry.get("repairing") is True,
            shown_by=str(entry.get("shown_by") or ""),
            has_failing_test=entry.get("has_failing_test") is True,
            last_action=_text(entry, "last_action", 300),
            app_state=_values(entry.get("app_state")),
            locals=_values(entry.get("locals")),
            argv=[str(word) for word in argv] if isinstance(argv, list) else [],
            cwd=str(entry.get("cwd") or ""),
            stdin=str(entry.get("stdin") or ""),
            file=file,
        )

    @property
    def unresolvable(self) -> bool:
        return self.fix_attempts >= MOST_REPAIRS

    @property
    def input_file(self) -> str:
        """The file that was its input, if that can be given to it again. A pipe cannot."""
        is_file = os.path.isfile(self.stdin) and not self.stdin.startswith(("/dev/", "/proc/"))
        return self.stdin if is_file else ""

    @property
    def location(self) -> str:
        return f"{self.source_file}:{self.line}".removesuffix(":0") if self.source_file else ""

    @property
    def summary(self) -> str:
        """One line, for a list."""
        said = one_line(self.description.removeprefix(f"{self.exception_type}: "), 120)
        where = f" in {self.location}" if self.location else ""
        facts = [f"{self.count:,} times"] if self.count > 1 else []
        if self.time:
            facts.append(_ago(self.time))
        if self.fix_attempts:
            facts.append(plural(self.fix_attempts, "failed repair"))
        told = join_nonempty(": ", f"{self.exception_type}{where}", said)
        return f"{told} ({', '.join(facts)})" if facts else told

    @property
    def report(self) -> str:
        """All that is known, bounded and redacted, for a prompt."""
        parts = {
            "Error": f"{self.exception_type}: {self.description}",
            "Where": self.location,
            "Seen": plural(self.count, "time"),
            "Command line": redact(one_line(" ".join(self.argv), 500)),
            "Input": self.stdin and (one_line(self.input_file, 300) or "piped in, and not kept"),
            "Last action": self.last_action,
            "Stack": self.stack_trace and f"\n{self.stack_trace.rstrip()}",
            "Locals": "".join(f"\n  {name} = {text}" for name, text in self.locals.items()),
            "App state": "".join(f"\n  {name} = {text}" for name, text in self.app_state.items()),
        }
        return "\n".join(f"{name}: {text}" for name, text in parts.items() if text)


def identity(entry: CrashEntry) -> str:
    """Return the crash's id, which is equal for repeats.

    McLoop gives each occurrence an id of its own, so for its entries the id is derived.
    """
    given = str(entry.get("id"))
    if "version" in entry and re.fullmatch(r"[0-9a-f]{8}", given):
        return given
    said = re.sub(r"0x[0-9a-f]+|\d+", "", str(entry.get("description"))[:1000])
    facts = [str(entry.get(key)) for key in ("exception_type", "source_file", "line", "signal")]
    return sha256(ascii([*facts, said]).encode()).hexdigest()[:8]


def symptom(entry: CrashEntry) -> list[str]:
    """Return what stays the same of a crash when its line is edited or moved."""
    said = re.sub(r"0x\w+|\d+|'[^']*'|\"[^\"]*\"", "", str(entry.get("description"))[:1000])
    return [said, *(str(entry.get(key)) for key in ("exception_type", "source_file", "function"))]


def number(entry: CrashEntry, key: str) -> int:
    value = entry.get(key)
    return value if isinstance(value, int) and 0 < value < 2**63 else 0


def _text(entry: CrashEntry, key: str, limit: int) -> str:
    value = entry.get(key) or ""
    text = "\n".join(map(str, value)) if isinstance(value, list) else str(value)
    return trim(redact(clean(trim(text, limit * 4))), limit)


def _values(given: object) -> dict[str, str]:
    pairs = list(given.items())[:_VALUES_KEPT] if isinstance(given, dict) else []
    return {
        one_line(redact(name[:500]), 80): one_line(redact_named(name, str(value)[:4000]), 300)
        for name, value in pairs
    }


def _time(stamp: object) -> float:
    try:
        return datetime.fromisoformat(str(stamp)).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0


def _ago(then: float) -> str:
    seconds = time.time() - then
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{plural(int(seconds // length), unit)} ago"
    return "just now"
