"""What is known of a bug before the first session. Every piece is bounded and redacted."""

from __future__ import annotations

import os
import re
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from tui_loop.crash import captured
from tui_loop.crash.redaction import redact
from tui_loop.errors import BadInput
from tui_loop.files import decode
from tui_loop.observe import reports
from tui_loop.protocol import events as ev
from tui_loop.records import record
from tui_loop.text import clean, head, trim

Clues = dict[str, str]  # by where it came from

MOST_LOGS = 5
_KEPT = 12_000
_READ = 32 * 1024  # bytes from each end; a multiple of any encoding's unit
_MOST_READ = 1 << 28  # from a stream that never ends
_LAST_LINES = 60
_CRASHES = 3
_FRESH = 3600  # seconds for which a system's crash report may be about this bug


def read_ends(descriptor: int) -> str:
    """Return the start and the end of a file or a pipe, whatever its size."""
    with open(descriptor, "rb", closefd=False) as stream:
        start, end, total = stream.read(_READ), b"", _READ
        if stream.seekable() and (backup := os.fstat(descriptor).st_size - 3 * _READ) > 0:
            stream.seek(backup - backup % _READ, os.SEEK_CUR)
        while total < _MOST_READ and (chunk := stream.read(_READ)):
            end, total = end[-_READ:] + chunk, total + len(chunk)
    return decode(start + end)


def from_logs(names: Sequence[str]) -> Clues:
    found, unreadable = {}, "--log {}: {}. Name a log file that can be read."
    for name in names[-MOST_LOGS:]:
        path = Path(name).expanduser()
        try:
            with path.open("rb") as file:
                text = read_ends(file.fileno())
        except OSError as error:
            raise BadInput(unreadable.format(name, error.strerror)) from None
        is_report = path.suffix in (".ips", ".crash")
        found[f"The log {path.name}"] = head(text, _KEPT - 100) if is_report else text
    return found


def gather(given: Clues, project: Path, state_dir: Path, description: str) -> Clues:
    crashes = captured.load(project)[:_CRASHES]
    found = given | {
        "Errors that the app captured": "\n\n".join(head(c.report, 3900) for c in crashes),
        "The last task log (it may be unrelated)": _last_task(state_dir) or _mcloop_log(project),
        **_system_report(project, description),
    }
    return bounded(found)


def bounded(found: Clues) -> Clues:
    return {
        clean(source): trim(redact(text), _KEPT)
        for source, raw in found.items()
        if (text := clean(raw).strip())
    }


def _system_report(project: Path, description: str) -> Clues:
    """Return the system's newest crash report that names this app, or else the newest of all."""
    recent = reports.recent_reports(time.time() - _FRESH, Path.home())
    words = f"{project.name} {description}".casefold()
    ours = [path for path in recent if re.split(r"[-_]\d{4}", path.stem)[0].casefold() in words]
    doubt = "" if ours else " (it may be another app's)"
    return {
        f"The crash report {p.name}{doubt}": reports.read_report(p) for p in (ours or recent)[:1]
    }


def _last_task(state_dir: Path) -> str:
    for folder in reversed(record.run_folders(state_dir)):
        info = record.read_info(folder)
        if info and info.mode != "investigate" and (text := _last_job(folder)):
            return text
    return ""


def _last_job(folder: Path) -> str:
    title, lines = "", deque[str](maxlen=_LAST_LINES)
    for event in record.read_events(folder, [ev.Board, ev.ItemsChanged]):
        match event:
            case ev.JobStarted():
                title = f"Task {event.label}: {event.title}"
                lines.clear()
            case ev.Output(activity=activity):
                lines.append(trim(activity.line, 500))
            case ev.CheckEnded(status="failed"):
                lines.append(f"`{event.command}` failed:\n{trim(event.output, 3000)}")
            case ev.JobEnded():
                lines.append(f"The task ended as {event.ending}. {event.reason}".strip())
    return title and "\n".join([title, *lines])


def _mcloop_log(project: Path) -> str:
    logs = sorted(project.glob(f"logs/{'[0-9]' * 8}_{'[0-9]' * 6}_*.log"))
    try:
        return "".join(from_logs([str(path) for path in logs[-1:]]).values())
    except BadInput:
        return ""
