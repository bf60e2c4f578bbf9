"""Screening a change to a tracked file, as `screening` does a new file."""

from __future__ import annotations

from collections.abc import Iterable

from tui_loop.repo.contents import size_in
from tui_loop.repo.history import History
from tui_loop.repo.tree import WorkTree
from tui_loop.secret_shapes import secrets_in


async def unfit_changes(tree: WorkTree, paths: Iterable[str]) -> dict[str, str]:
    """Return those of these tracked files whose change must not be committed, and why.

    What the last commit already has does not count, whether it is a secret or a file's size.
    """
    commit_filter, history, unfit = tree.commit_filter, History(tree.git), {}
    for path in paths:
        file = tree.git.root / path
        if commit_filter.is_exempt(path) or file.is_symlink() or not file.is_file():
            continue
        if await commit_filter.is_too_large(path, file.stat().st_size):
            if await size_in(tree.git, tree.latest.head, path) <= commit_filter.largest:
                unfit[path] = f"has grown to over {commit_filter.largest >> 20} MB"
            continue
        with file.open("rb") as stream:
            data = stream.read(commit_filter.largest)
        if found := secrets_in(data):
            before = await history.file(tree.latest.head, path) or b""
            known = {match[0] for match in secrets_in(before.replace(b"\r\n", b"\n"))}
            new = (match for match in found if match[0].replace(b"\r\n", b"\n") not in known)
            if first := next(new, None):
                line = data.count(b"\n", 0, first.start()) + 1
                unfit[path] = f"has what looks like a secret on line {line}"
    return unfit
