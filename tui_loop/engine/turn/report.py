"""The report that a working session may write. It can stop or describe work, but not pass it."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from tui_loop import limits
from tui_loop.documents import parse_json
from tui_loop.files import decode, read_file
from tui_loop.text import clean, head, one_line

_STATUSES_OF_ANY_JOB = ("done", "already_done", "blocked")
BOX_STATUSES = ("partial", "no_change", "needs_person", "with_next")  # for a box of a plan
_MOST_REMAINING = 100
_MOST_DOUBTS = 20
_STATUS_IN_BROKEN_JSON = re.compile(r"""\bstatus["']?\s*:\s*["']?([\w -]+)""", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class SessionReport:
    """What a session reported. Its text has no control bytes, and all but `body` is on one line."""

    status: str = "done"
    subject: str = ""
    body: str = ""
    doubts: tuple[str, ...] = ()
    reason: str = ""
    remaining: tuple[str, ...] = ()
    command: str = ""  # it keeps its line breaks too
    hold: bool = False
    is_written: bool = field(default=False, compare=False)  # the session left a readable report

    @property
    def is_unfinished(self) -> bool:
        """Whether the work is not done, unless the job gives the status a meaning of its own."""
        return self.status not in _STATUSES_OF_ANY_JOB


def read_report(path: Path) -> SessionReport:
    """Return the report in the file, or an empty one if there is no file.

    Each field is read by itself. A file that cannot be read becomes a doubt.
    """
    if path.is_symlink() or (path.exists() and not path.is_file()):
        return _unreadable("it is not a plain file")
    try:
        data = read_file(path, limits.SESSION_REPORT)
    except FileNotFoundError:
        return SessionReport()
    except limits.OverLimit:
        with path.open("rb") as file:
            start = file.read(limits.SESSION_REPORT.size)
        return _unreadable(f"it is larger than {limits.SESSION_REPORT.in_words}", start)
    except OSError as error:
        return _unreadable(str(error))
    if not data.strip():
        return SessionReport()
    try:
        written = parse_json(decode(data), strict=False)
        if not isinstance(written, dict):
            return _unreadable("it is not a JSON object", data)
        return _from_fields({name.lower(): value for name, value in written.items()})
    except ValueError as error:
        return _unreadable(str(error), data)


def _from_fields(fields: dict[str, object]) -> SessionReport:
    subject = fields.get("subject")
    body = "\n".join(_texts(fields.get("body")))
    return SessionReport(
        status=_status(fields.get("status")),
        subject=one_line(subject, 200) if isinstance(subject, str) else "",
        body=head(clean(body).strip(), 10_000),
        doubts=_doubts(fields.get("doubts")),
        reason=one_line(" ".join(_texts(fields.get("reason"))), 4000),
        remaining=_lines(fields.get("remaining"), 500)[:_MOST_REMAINING],
        command=clean(" && ".join(_texts(fields.get("command")))).strip(),
        hold=_text(fields.get("hold")).lower() == "true",
        is_written=True,
    )


def _unreadable(why: str, data: bytes = b"") -> SessionReport:
    """Return a report that shows the person the file. A status in it still stops the work."""
    text = decode(data)
    doubt = f"The session's report could not be read ({one_line(why, 200)})."
    if text:
        doubt += f" It says: {one_line(text, 1000)}"
    found = _STATUS_IN_BROKEN_JSON.search(text)
    return SessionReport(status=_status(found[1] if found else None), doubts=(doubt,))


def _status(value: object) -> str:
    if value is None:
        return "done"
    said = one_line(_text(value), 60)
    name = re.sub(r"[ -]", "_", said.lower().removesuffix("."))
    return name if name in (*_STATUSES_OF_ANY_JOB, *BOX_STATUSES) else said


def _doubts(value: object) -> tuple[str, ...]:
    doubts = list(_lines(value, 1000))
    if len(doubts) > _MOST_DOUBTS:
        rest = doubts[_MOST_DOUBTS:]
        doubts[_MOST_DOUBTS:] = [one_line(f"{len(rest):,} more: {' | '.join(rest)}", 4000)]
    return tuple(doubts)


def _lines(value: object, longest: int) -> tuple[str, ...]:
    lines = (one_line(text, longest) for text in _texts(value))
    return tuple(dict.fromkeys(line for line in lines if line))


def _texts(value: object) -> list[str]:
    """Return a field of any type as texts: one for each entry of a list, or else one in all."""
    entries = value if isinstance(value, list) else [value]
    return [_text(entry) for entry in entries if entry]


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
