"""The text of the files that an attempt changed, before and after."""

from __future__ import annotations

from tui_loop.checks.edit import Edit
from tui_loop.engine.job.job import Attempt
from tui_loop.files import decode
from tui_loop.repo.history import History

_LARGEST = 2 * 1024 * 1024


async def edits_of(attempt: Attempt, paths: list[str]) -> list[Edit]:
    space = attempt.job.space
    history, edits = History(space.git), []
    for path in paths:
        old = None
        if version := space.tree.baseline.untracked.get(path):
            old = space.tree.backups.read(path, version)
        elif path not in attempt.changes.added:
            old = await history.file(space.tree.baseline.head, path)
        file = space.git.root / path
        new = file.read_bytes()[:_LARGEST] if file.is_file() else None
        before, after = (None if data is None else decode(data[:_LARGEST]) for data in (old, new))
        edits.append(Edit(path, before, after))
    return edits
