"""A repository's runs as history lists them: how each ended, and whether its work went on."""

from __future__ import annotations

import os
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from tui_loop import errors
from tui_loop.protocol.activity import Usage
from tui_loop.records import record, store
from tui_loop.records.record import Digest
from tui_loop.records.stretch import PLAN_MODES

MARKS = "marks.json"
_BY_CODE = {errors.OK: "done", errors.FAILED: "failed", errors.PAUSED: "paused"}
_LIVE = ("running", "waiting")
_UNFINISHED = ("failed", "paused", "blocked", "stopped", "killed")


class Marks(store.Stored):
    """What the person has said of a run. It is apart from the digest, which a live run rewrites."""

    title: str = ""
    archived: bool = False


@dataclass(slots=True)
class Row:
    """One run; or several, where each resumed the one before."""

    id: str
    folders: list[Path]
    digest: Digest  # of the latest
    status: str
    usage: Usage = field(default_factory=Usage)
    marks: Marks = field(default_factory=Marks)
    pinned: bool = False
    superseded: bool = False  # a later run took up the same work

    @property
    def title(self) -> str:
        return self.marks.title or self.digest.title

    @property
    def is_live(self) -> bool:
        return self.status in _LIVE

    @property
    def needs_you(self) -> bool:
        is_left = self.status in _UNFINISHED and not self.superseded and not self.marks.archived
        return is_left or self.status == "waiting"

    @property
    def closing_message(self) -> str:
        return (self.digest.asking if self.is_live else "") or self.digest.message

    def matches(self, search: str) -> bool:
        digest = self.digest
        own = (self.title, digest.title, digest.description, digest.project, digest.branch)
        text = " ".join((*own, digest.mode, self.status, self.id)).casefold()
        return all(word in text for word in search.casefold().split())

    def as_json(self) -> dict[str, object]:
        digest = self.digest
        return {
            "id": self.id,
            "mode": digest.mode,
            "title": self.title,
            "project": digest.project,
            "status": self.status,
            "needs_you": self.needs_you,
            "pinned": self.pinned,
            "archived": self.marks.archived,
            "started": digest.started,
            "ended": digest.ended,
            "code": digest.code,
            "message": self.closing_message,
            "branch": digest.branch,
            "usage": msgspec.structs.asdict(self.usage),
            "folders": [str(folder) for folder in self.folders],
        }


def rows_in(state: Path) -> list[Row]:
    rows: dict[str, Row] = {}
    latest: dict[tuple[str, str, str], list[Row]] = defaultdict(list)  # not superseded, by work
    for folder in record.run_folders(state):
        digest = record.read_digest(folder)
        if digest is None or not 0 <= digest.started < 1e11:
            row = rows[folder.name] = _unreadable(folder)
        else:
            key = f"{digest.mode}/{digest.series}" if digest.series else folder.name
            row = rows.setdefault(key, Row(folder.name, [], digest, ""))
            row.folders.append(folder)
            row.digest, row.status, row.usage = digest, _status(digest), row.usage + digest.usage
            mode = "plan" if digest.mode in PLAN_MODES else digest.mode
            _supersede(latest[digest.project, mode, digest.series or digest.title], row)
        _read_marks(row, folder)
    if latest:  # an unreadable record goes with its neighbours
        for row in rows.values():
            if row.status == "unreadable":
                row.digest.project = min(latest)[0]
    return list(rows.values())


def _supersede(latest: list[Row], row: Row) -> None:
    """Add the row to those of the same work, and take out each that it supersedes."""
    for earlier in latest:
        is_covered = earlier.digest.is_partial or not row.digest.is_partial
        ran_beside_it = earlier.is_live or (earlier.digest.ended or 0) > row.digest.started
        earlier.superseded = is_covered and earlier is not row and not ran_beside_it
    latest[:] = [*(each for each in latest if not each.superseded and each is not row), row]


def _status(digest: Digest) -> str:
    if digest.code == errors.OK and digest.has_more:
        return "paused"
    if digest.code is not None:
        return _BY_CODE.get(digest.code, "stopped" if digest.code > 128 else "blocked")
    if digest.is_running:
        return "waiting" if digest.asking else "running"
    return "killed"


def _unreadable(folder: Path) -> Row:
    repository = folder.parents[2]
    project = repository.parent if repository.name == ".git" else repository
    try:
        changed = folder.stat().st_mtime
    except OSError:
        changed = 0
    digest = Digest(folder.name, "", "(unreadable record)", str(project), changed)
    digest.message = f"{folder / 'run.json'} is missing, damaged, or from a newer tui-loop."
    return Row(folder.name, [folder], digest, "unreadable")


def _read_marks(row: Row, folder: Path) -> None:
    row.pinned |= os.path.exists(f"{folder}/{record.PINNED}")
    try:
        marks = store.load(folder / MARKS, Marks)
    except store.UnreadableFile:
        marks = None
    if marks:
        row.marks = marks
    else:
        row.marks.archived = False  # a run that resumes it brings it out of the archive
