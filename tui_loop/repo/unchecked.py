"""Commits that a session may have made itself, and that had to stay on the branch."""

from __future__ import annotations

from tui_loop.repo import refs, shelf
from tui_loop.repo.git import Git

_FOLDER = "unchecked"


async def mark(git: Git, commit: str) -> None:
    """Note on a ref that the history up to this commit has not passed the pipeline."""
    await shelf.keep_commit(git, f"{_FOLDER}/{commit[:12]}", commit)


async def unpushed_in(git: Git, head: str) -> str | None:
    """Return the ref of a marked commit that is in this history, and on no remote."""
    for name in sorted(await shelf.names_under(git, _FOLDER)):
        ref = f"refs/tui-loop/{name}"
        is_local = await git.out("rev-list", "-1", ref, "--not", "--remotes")
        if is_local and await refs.is_ancestor(git, ref, head):
            return ref
    return None
