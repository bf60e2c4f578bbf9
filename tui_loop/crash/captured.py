"""Reading and updating what an app has captured: our errors.json, and McLoop's."""

from __future__ import annotations

import fcntl
import json
import os
import re
import signal
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from tui_loop import limits
from tui_loop.crash.model import FORMAT, Crash, CrashEntry, identity, number, symptom
from tui_loop.documents import parse_json
from tui_loop.files import read_text, write_atomic

OURS = ".tui-loop/errors.json"
MCLOOPS = ".mcloop/errors.json"
# A Swift signal handler may not parse or allocate, so it only appends to this file.
SIGNALS = f"{OURS}.signals"
MOST_KEPT = 50
_IGNORED = "/.gitignore\n/errors.json*\n/.errors.json*\n"
_SIGNAL_RECORD = re.compile(r"^@signal (\d+)\n(.*)\n((?:(?!@signal ).*\n?)*)", re.MULTILINE)
_FRAME = re.compile(r"^\d+\s+(\S+)\s+0x[0-9a-f]+ (\S+)", re.MULTILINE)


def exists(project: Path) -> bool:
    return any((project / name).is_file() for name in (OURS, MCLOOPS, SIGNALS))


def load(project: Path, warn: Callable[[str], None] = lambda _: None) -> list[Crash]:
    """Return every distinct crash, the latest first.

    It writes nothing, and a damaged file only warns.
    """
    found: dict[str, Crash] = {}
    for name in (OURS, MCLOOPS):
        try:
            entries = _read(project, name)
        except (ValueError, OSError) as error:
            warn(f"{name} cannot be read ({error}), so it is skipped. Fix or delete it.")
            continue
        for entry in entries[-MOST_KEPT * 20 :]:
            crash = Crash.of(entry, name)
            if earlier := found.get(crash.id):
                crash.count += earlier.count
                crash.fix_attempts = max(crash.fix_attempts, earlier.fix_attempts)
                crash.repairing |= earlier.repairing
            found[crash.id] = crash
    return sorted(found.values(), key=lambda crash: -crash.time)[:MOST_KEPT]


def mark(project: Path, crash: str, **fields: object) -> None:
    """Set fields of the crash with that id."""
    _rewrite(project, lambda entries: [e | fields if identity(e) == crash else e for e in entries])


def forget(project: Path, crashes: Collection[str]) -> None:
    _rewrite(project, lambda entries: [e for e in entries if identity(e) not in crashes])


def merge_repeats(project: Path, crashes: list[Crash]) -> None:
    """Count as one of these crashes what was captured with its symptom under a new id.

    McLoop's block, and an older one of ours, give a new id when a repair edits or moves the line.
    """
    ids = {crash.id for crash in crashes}

    def merged(entries: list[CrashEntry]) -> list[CrashEntry]:
        kept: list[CrashEntry] = []
        for entry in entries:
            same = (e for e in kept if identity(e) in ids and symptom(e) == symptom(entry))
            if identity(entry) in ids or (old := next(same, None)) is None:
                kept.append(entry)
                continue
            own = {"id": identity(old), "version": FORMAT}
            own["fix_attempts"] = number(old, "fix_attempts")
            own["count"] = sum(number(each, "count") or 1 for each in (old, entry))
            kept[kept.index(old)] = old | entry | own
        return kept

    if ids:
        _rewrite(project, merged)


def remove(project: Path) -> None:
    """Delete all reports. It is for a workspace, which has copies of the checkout's."""
    for name in (OURS, MCLOOPS, SIGNALS):
        (project / name).unlink(missing_ok=True)


def take_from(workspace: Path, project: Path, relocate: Callable[[str], str]) -> None:
    """Move what the app captured in a workspace to the project, as if it had run there."""
    for name in (OURS, MCLOOPS):
        with suppress(ValueError):  # a damaged file stays as it is, and `load` warns of it
            if entries := _read(workspace, name):
                _add(project, name, [_relocated(entry, relocate) for entry in entries])
    remove(workspace)


def _relocated(entry: CrashEntry, relocate: Callable[[str], str]) -> CrashEntry:
    def moved(value: object) -> object:
        if isinstance(value, list):
            return [moved(each) for each in value]
        if isinstance(value, dict):
            return {key: moved(each) for key, each in value.items()}
        return relocate(value) if isinstance(value, str) else value

    return {key: moved(value) for key, value in entry.items()}


def _add(project: Path, name: str, new: list[CrashEntry]) -> None:
    path = project / name
    path.parent.mkdir(exist_ok=True)
    with _locked(path.parent):
        _ignore(path.parent)
        entries = _stored(path)
        for entry in new:
            old = next((each for each in entries if identity(each) == identity(entry)), None)
            if old is None:
                entries.append(entry)
                continue
            count = sum(number(each, "count") or 1 for each in (old, entry))
            kept = {"count": count, "fix_attempts": number(old, "fix_attempts")}
            entries[entries.index(old)] = old | entry | kept
        write_atomic(path, json.dumps(entries, indent=1).encode(), mode=0o600)


def tidy(project: Path) -> None:
    """Move a Swift app's signals into errors.json, and make git ignore both."""
    _rewrite(project, lambda entries: entries)


def _rewrite(project: Path, change: Callable[[list[CrashEntry]], list[CrashEntry]]) -> None:
    for name in (OURS, MCLOOPS):
        path = project / name
        has_signals = name == OURS and (project / SIGNALS).is_file()
        if not path.is_file() and not has_signals:
            continue
        with _locked(path.parent):
            _ignore(path.parent)
            try:
                before = _read(project, name)
            except ValueError:
                continue  # `load` warns of it, and it stays as it is
            if (after := change(before)) == before and not has_signals:
                continue
            if after:
                write_atomic(path, json.dumps(after, indent=1).encode(), mode=0o600)
            else:
                path.unlink(missing_ok=True)
            if has_signals:
                (project / SIGNALS).unlink()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Hold the lock that the crash blocks take.

    Give up waiting after a second, as an app may be stopped.
    """
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        for _ in range(100):
            with suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.01)
        yield
    finally:
        os.close(descriptor)


def _ignore(folder: Path) -> None:
    path = folder / ".gitignore"
    if "/errors.json*" not in (text := read_text(path)):
        with path.open("a") as file:
            file.write(f"\n{_IGNORED}" if text else _IGNORED)


def _stored(path: Path) -> list[CrashEntry]:
    entries = []
    if path.is_file():
        stored = parse_json(read_text(path, limits.CRASHES).strip() or "[]")
        if not isinstance(stored, list):
            raise ValueError("it is not a list of errors")
        entries = [entry for entry in stored if isinstance(entry, dict)]
    if any(number(entry, "version") > FORMAT for entry in entries):
        raise ValueError("a newer tui-loop wrote it")
    return entries


def _read(project: Path, name: str) -> list[CrashEntry]:
    entries = _stored(project / name)
    if name == OURS and (project / SIGNALS).is_file():
        for entry in _signals(project / SIGNALS):
            same = next((each for each in entries if identity(each) == entry["id"]), {})
            entries = [each for each in entries if each is not same][1 - MOST_KEPT :]
            counts = {
                "count": number(same, "count") + 1,
                "fix_attempts": number(same, "fix_attempts"),
            }
            entries.append(same | entry | counts)
    return entries


def _signals(path: Path) -> Iterator[CrashEntry]:
    """Yield the crashes in a Swift app's signal file.

    Each record is `@signal N`, a line of JSON with the app's state, and then the stack.
    """
    when = datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat(timespec="seconds")
    for code, snapshot, stack in _SIGNAL_RECORD.findall(read_text(path, limits.CRASHES)):
        state: CrashEntry = {}
        with suppress(ValueError, TypeError):
            state = dict(parse_json(snapshot))
        name = next((each.name for each in signal.Signals if str(each.value) == code), code)
        # The first frame is the handler's, and so names the app's own binary.
        frames = _FRAME.findall(stack)
        own = (s for image, s in frames[1:] if image == frames[0][0] and "TuiLoop" not in s)
        symbol = next(own, "")
        entry = {
            "timestamp": when,
            "exception_type": "Signal",
            "signal": int(code),
            "description": f"{name} in {symbol}" if symbol else name,
            "stack_trace": stack.strip(),
            "source_file": "",
            "line": 0,
            "app_state": state.get("app_state", {}),
            "last_action": state.get("last_action", ""),
        }
        yield entry | {"id": identity(entry), "version": FORMAT}
