"""Finding an agent's code in files that only the person has committed.

They may have moved and reformatted it, pasted it elsewhere, or restored it from a ref of ours.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from tui_loop.repo.code_files import LARGEST, is_code
from tui_loop.repo.git import Git
from tui_loop.repo.history import History

_WORDS_IN_A_ROW = 8  # so many words that are the same count as a copy, however they are laid out


async def files_with_copies(
    git: Git, commit: str, paths: Iterable[str], written: Iterable[tuple[str, str]]
) -> list[str]:
    """Return those of the commit's files that have text from `written`.

    That has an agent's commit and a path for each change. Text that a file had before that commit
    is no copy.
    """
    history = History(git)
    authors: dict[int, str] = {}  # for each passage, the commit that wrote it
    if not (paths := list(filter(is_code, paths))):
        return []
    for agents, path in written:
        if is_code(path):
            before = await _passages(history, f"{agents}^", path)
            for passage in await _passages(history, agents, path) - before:
                authors.setdefault(passage, agents)
    found = []
    for path in paths:
        shared = await _passages(history, commit, path) & authors.keys()
        for agents in {authors[passage] for passage in shared}:
            older = await _passages(history, f"{agents}^", path)
            if any(authors[passage] == agents for passage in shared - older):
                found.append(path)
                break
    return found


async def _passages(history: History, commit: str, path: str) -> set[int]:
    data = await history.file(commit, path) or b""
    words = re.findall(rb"\w+", data[:LARGEST])
    if not words:
        return set()
    starts = range(max(len(words) - _WORDS_IN_A_ROW, 0) + 1)  # a shorter file is one passage
    return {hash(tuple(words[start : start + _WORDS_IN_A_ROW])) for start in starts}
