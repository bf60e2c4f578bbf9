"""The runs of every project, and what a person can do to their records."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from tui_loop.errors import BadInput, SetupFault
from tui_loop.protocol.activity import Usage
from tui_loop.records import lookup, record, store
from tui_loop.records.rows import MARKS, Row, rows_in
from tui_loop.text import one_line

_LONGEST_TITLE = 200


def read() -> list[Row]:
    """Return every run, by project.

    Those that need the person come first, then running, pinned and new ones.
    """
    rows = sorted((row for state in record.indexed() for row in rows_in(state)), key=_rank)
    projects: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        projects[row.info.project].append(row)
    return [row for group in projects.values() for row in group]


def _rank(row: Row) -> tuple[bool, bool, bool, bool, float]:
    flags = row.marks.archived, not row.needs_you, not row.is_live, not row.pinned
    return (*flags, -row.info.started)


def shown(rows: list[Row], search: str = "", *, archived: bool = False) -> list[Row]:
    """Return the rows to list. A search looks in the archive too."""
    with_archive = archived or bool(search.strip())
    kept = [row for row in rows if with_archive or not row.marks.archived]
    return [row for row in kept if row.matches(search)] if search else kept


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
    for folder in (*_series_folder(row), *reversed(row.folders)):
        try:
            if os.uname().sysname != "Darwin":
                data_home.mkdir(parents=True, exist_ok=True)
            send2trash(folder)
        except OSError as error:
            raise SetupFault(
                f"{folder} could not go to the trash ({error.strerror or error}), so it was kept. "
                "To erase it for good, remove that folder yourself."
            ) from None


def _series_folder(row: Row) -> Iterator[Path]:
    """Yield the folder that the row's series has, if any.

    Left behind, it would be erased by the next run of that mode.
    """
    if parent := row.info.traits.series_folder:
        folders = (row.folders[0].parents[1] / parent).glob("*")
        yield from [folder for folder in folders if folder.name == row.info.series]


def resume_arguments(row: Row, message: str = "") -> list[str]:
    """Return the arguments that resume this run, in the folder `row.info.cwd`."""
    info = row.info
    _require_over(row)
    if row.status == "unreadable":
        raise BadInput(f"{info.message} It cannot be resumed.")
    if not os.path.isdir(info.cwd):
        raise BadInput(f"The folder that {row.id} ran in, '{info.cwd}', is gone.")
    if message and not info.traits.is_open_ended:
        raise BadInput("Only a supervised task takes a message.")
    if message:
        return [*info.resume, f"--message={message}"]
    return list(info.resume)


def _require_over(row: Row) -> None:
    latest = record.read_info(row.folders[-1])
    if latest and latest.is_running:
        raise SetupFault(f"{row.id} is still running, as pid {latest.pid}. Stop it first.")


def _save_marks(row: Row) -> None:
    store.save(row.folders[-1] / MARKS, row.marks)


def when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def dollars(usage: Usage) -> str:
    return "" if usage.cost is None else f"${usage.cost:.2f}"
