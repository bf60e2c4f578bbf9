"""The text of the files that an attempt changed, before and after."""

from __future__ import annotations

from tui_loop.checks.edit import Edit
from tui_loop.engine.job.job import Attempt
from tui_loop.files import decode
from tui_loop.repo.history import History

_LARGEST = 2 * 1024 * 1024


async def edits_of(attempt: Attempt, paths: list[str]) -> list[Edit]:
    candidate = attempt.work
    history, edits = History(attempt.job.space.target.git), []
    for path in paths:
        versions = [await history.file(each, path) for each in (candidate.base, candidate.commit)]
        before, after = (None if data is None else decode(data[:_LARGEST]) for data in versions)
        edits.append(Edit(path, before, after))
    return edits
