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
from tui_loop.records.record import RunInfo

MARKS = "marks.json"
_BY_CODE = {errors.OK: "done", errors.FAILED: "failed", errors.PAUSED: "paused"}
_LIVE = ("running", "waiting")
_UNFINISHED = ("failed", "paused", "blocked", "stopped", "killed")


class Marks(store.Stored):
    """What the person has said of a run. It is apart from `run.json`, which a live run rewrites."""

    title: str = ""
    archived: bool = False


@dataclass(slots=True)
class Row:
    """One run; or several, where each resumed the one before."""

    id: str
    folders: list[Path]
    info: RunInfo  # of the latest
    status: str
    usage: Usage = field(default_factory=Usage)
    marks: Marks = field(default_factory=Marks)
    pinned: bool = False
    superseded: bool = False  # a later run continued the same work

    @property
    def title(self) -> str:
        return self.marks.title or self.info.title

    @property
    def is_live(self) -> bool:
        return self.status in _LIVE

    @property
    def needs_you(self) -> bool:
        is_left = self.status in _UNFINISHED and not self.superseded and not self.marks.archived
        return is_left or self.status == "waiting"

    @property
    def closing_message(self) -> str:
        return (self.info.asking if self.is_live else "") or self.info.message

    def matches(self, search: str) -> bool:
        info = self.info
        own = (self.title, info.title, info.description, info.project, info.branch)
        text = " ".join((*own, info.mode, self.status, self.id)).casefold()
        return all(word in text for word in search.casefold().split())

    def as_json(self) -> dict[str, object]:
        info = self.info
        return {
            "id": self.id,
            "mode": info.mode,
            "title": self.title,
            "project": info.project,
            "status": self.status,
            "needs_you": self.needs_you,
            "pinned": self.pinned,
            "archived": self.marks.archived,
            "started": info.started,
            "ended": info.ended,
            "code": info.code,
            "message": self.closing_message,
            "branch": info.branch,
            "usage": msgspec.structs.asdict(self.usage),
            "folders": [str(folder) for folder in self.folders],
        }


def rows_in(state: Path) -> list[Row]:
    rows: dict[str, Row] = {}
    latest: dict[tuple[str, str, str], list[Row]] = defaultdict(list)  # not superseded, by work
    for folder in record.run_folders(state):
        info = record.read_info(folder)
        if info is None or not 0 <= info.started < 1e11:
            row = rows[folder.name] = _unreadable(folder)
        else:
            key = f"{info.mode}/{info.series}" if info.series else folder.name
            row = rows.setdefault(key, Row(folder.name, [], info, ""))
            row.folders.append(folder)
            row.info, row.status, row.usage = info, _status(info), row.usage + info.usage
            mode = "" if info.traits.is_on_plan else info.mode  # a plan's runs are one work
            _supersede(latest[info.project, mode, info.series or info.title], row)
        _read_marks(row, folder)
    if latest:  # an unreadable record goes with its neighbours
        for row in rows.values():
            if row.status == "unreadable":
                row.info.project = min(latest)[0]
    return list(rows.values())


def _supersede(latest: list[Row], row: Row) -> None:
    """Add the row to those of the same work, and take out each that it supersedes."""
    for earlier in latest:
        is_covered = earlier.info.is_partial or not row.info.is_partial
        ran_beside_it = earlier.is_live or (earlier.info.ended or 0) > row.info.started
        earlier.superseded = is_covered and earlier is not row and not ran_beside_it
    latest[:] = [*(each for each in latest if not each.superseded and each is not row), row]


def _status(info: RunInfo) -> str:
    if info.code == errors.OK and info.has_more:
        return "paused"
    if info.code is not None:
        return _BY_CODE.get(info.code, "stopped" if info.code > 128 else "blocked")
    if info.is_running:
        return "waiting" if info.asking else "running"
    return "killed"


def _unreadable(folder: Path) -> Row:
    repository = folder.parents[2]
    project = repository.parent if repository.name == ".git" else repository
    try:
        changed = folder.stat().st_mtime
    except OSError:
        changed = 0
    info = RunInfo(folder.name, "", "(unreadable record)", str(project), changed)
    info.message = f"{folder / 'run.json'} is missing, damaged, or from a newer tui-loop."
    return Row(folder.name, [folder], info, "unreadable")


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
