"""The report that a working session may write. It can stop or describe work, but not pass it."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import msgspec

from tui_loop.text import clean, head, one_line, slug

ReportedStatus = Literal["done", "already_done", "blocked"]

_STATUSES: dict[str, ReportedStatus] = {slug(status): status for status in get_args(ReportedStatus)}
_LARGEST_FILE = 1024 * 1024
_MOST_DOUBTS = 20


@dataclass(frozen=True, slots=True)
class SessionReport:
    """What a session reported. Its text has no control bytes, and all but `body` is on one line."""

    status: ReportedStatus = "done"
    subject: str = ""
    body: str = ""
    doubts: tuple[str, ...] = ()
    reason: str = ""


class _Written(msgspec.Struct):
    status: str | None = None
    subject: str | None = None
    body: str | None = None
    doubts: list[str] | str | None = None
    reason: str | None = None


def read_report(path: Path) -> SessionReport:
    """Return the report in the file, or an empty one if there is no file.

    Raises ValueError, with the cause, if the file is not a report.
    """
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise ValueError("it is not a plain file")
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise ValueError("it is larger than 1 MB")
        data = path.read_bytes()
        written = msgspec.convert(json.loads(data, strict=False) if data else {}, _Written)
    except FileNotFoundError:
        return SessionReport()
    except (OSError, RecursionError, msgspec.ValidationError) as error:
        raise ValueError(str(error)) from None
    status = _STATUSES.get(slug(written.status or "done"))
    if status is None:
        raise ValueError(f"its status is {written.status!r}, not done, already_done or blocked")
    doubts = [written.doubts] if isinstance(written.doubts, str) else written.doubts or []
    lines = dict.fromkeys(filter(None, (one_line(doubt, 1000) for doubt in doubts)))
    return SessionReport(
        status,
        one_line(written.subject or "", 200),
        head(clean(written.body or "").strip(), 10_000),
        tuple(lines)[:_MOST_DOUBTS],
        one_line(written.reason or "", 1000),
    )
