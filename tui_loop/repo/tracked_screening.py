"""Screening a change to a tracked file, as `screening` does a new file."""

from __future__ import annotations

from collections.abc import Iterable

from tui_loop.repo.contents import size_in
from tui_loop.repo.git import Git
from tui_loop.repo.history import History
from tui_loop.repo.screening import CommitFilter
from tui_loop.secret_filter import found_in, source_of


async def unfit_changes(
    git: Git, commit_filter: CommitFilter, base: str, paths: Iterable[str]
) -> dict[str, str]:
    """Return those of these tracked files whose change must not be committed, and why.

    What the commit `base` already has does not count, whether it is a secret or a file's size.
    """
    history, unfit = History(git), {}
    for path in paths:
        file = git.root / path
        if commit_filter.is_exempt(path) or file.is_symlink() or not file.is_file():
            continue
        if await commit_filter.is_too_large(path, file.stat().st_size):
            if await size_in(git, base, path) <= commit_filter.largest:
                unfit[path] = f"has grown to over {commit_filter.largest >> 20} MB"
            continue
        with file.open("rb") as stream:
            data = stream.read(commit_filter.largest)
        if not found_in(data):
            continue
        before = await history.file(base, path)
        if line := await commit_filter.line_of_new_secret(data, before, base):
            unfit[path] = f"has what looks like a secret on line {line}{source_of(data, line)}"
    return unfit
