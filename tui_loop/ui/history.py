"""The runs of every project, read from their digests, and what a person can do to their records."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from tui_loop import errors
from tui_loop.errors import BadInput, SetupFault
from tui_loop.protocol.activity import Usage
from tui_loop.records import lookup, record, store
from tui_loop.records.record import Digest
from tui_loop.records.stretch import PLAN_MODES
from tui_loop.text import one_line

_MARKS = "marks.json"
_LONGEST_TITLE = 200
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


def read() -> list[Row]:
    """Return every run, by project.

    Those that need the person come first, then running, pinned and new ones.
    """
    rows = sorted((row for state in record.indexed() for row in _rows_in(state)), key=_rank)
    projects: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        projects[row.digest.project].append(row)
    return [row for group in projects.values() for row in group]


def _rank(row: Row) -> tuple[bool, bool, bool, bool, float]:
    flags = row.marks.archived, not row.needs_you, not row.is_live, not row.pinned
    return (*flags, -row.digest.started)


def shown(rows: list[Row], search: str = "", *, archived: bool = False) -> list[Row]:
    """Return the rows to list. A search looks in the archive too."""
    with_archive = archived or bool(search.strip())
    kept = [row for row in rows if with_archive or not row.marks.archived]
    return [row for row in kept if row.matches(search)] if search else kept


def _rows_in(state: Path) -> list[Row]:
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
        marks = store.load(folder / _MARKS, Marks)
    except store.UnreadableFile:
        marks = None
    if marks:
        row.marks = marks
    else:
        row.marks.archived = False  # a run that resumes it brings it out of the archive


def find(rows: list[Row], wanted: str) -> Row:
    """Return the row whose id, or that of a run that resumed it, starts or ends with `wanted`."""
    return lookup.find_one(wanted, rows, lambda row: [folder.name for folder in row.folders])


def rename(row: Row, title: str) -> None:
    """Set the run's title. An empty one brings the run's own title back."""
    if len(title) > _LONGEST_TITLE:
        raise BadInput(f"A title has at most {_LONGEST_TITLE} characters, not {len(title):,}.")
    row.marks.title = one_line(title, _LONGEST_TITLE)
    _save_marks(row)


def pin(row: Row, pinned: bool) -> None:
    """Pin or unpin the run. A pinned run is never pruned."""
    if pinned and row.marks.archived:
        archive(row, False)
    for folder in row.folders:
        if pinned:
            (folder / record.PINNED).touch()
        else:
            (folder / record.PINNED).unlink(missing_ok=True)
    row.pinned = pinned


def archive(row: Row, archived: bool) -> None:
    if archived:
        _require_over(row)
        pin(row, False)
    row.marks.archived = archived
    _save_marks(row)


def delete(row: Row) -> None:
    """Move the run's records to the system's trash. Where there is no trash, they stay."""
    from send2trash import send2trash

    _require_over(row)
    # The trash's own folders are made on demand, but not the folder that holds them.
    data_home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    for folder in (*_workflow_folder(row), *reversed(row.folders)):
        try:
            if os.uname().sysname != "Darwin":
                data_home.mkdir(parents=True, exist_ok=True)
            send2trash(folder)
        except OSError as error:
            raise SetupFault(
                f"{folder} could not go to the trash ({error.strerror or error}), so it was kept. "
                "To erase it for good, remove that folder yourself."
            ) from None


def _workflow_folder(row: Row) -> Iterator[Path]:
    """Yield the run's workflow folder, if any.

    Left behind, it would be erased by the next workflow.
    """
    if row.digest.mode == "workflow":
        folders = (row.folders[0].parents[1] / "workflows").glob("*")
        yield from [folder for folder in folders if folder.name == row.digest.series]


def resume_arguments(row: Row, message: str = "") -> list[str]:
    """Return the arguments that resume this run, in the folder `row.digest.cwd`."""
    digest = row.digest
    _require_over(row)
    if row.status == "unreadable":
        raise BadInput(f"{digest.message} It cannot be resumed.")
    if not os.path.isdir(digest.cwd):
        raise BadInput(f"The folder that {row.id} ran in, '{digest.cwd}', is gone.")
    if message and digest.mode != "supervise":
        raise BadInput("Only a supervised task takes a message.")
    return digest.resume + [f"--message={message}"] * bool(message)


def _require_over(row: Row) -> None:
    latest = record.read_digest(row.folders[-1])
    if latest and latest.is_running:
        raise SetupFault(f"{row.id} is still running, as pid {latest.pid}. Stop it first.")


def _save_marks(row: Row) -> None:
    store.save(row.folders[-1] / _MARKS, row.marks)


def when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def dollars(usage: Usage) -> str:
    return "" if usage.cost is None else f"${usage.cost:.2f}"
