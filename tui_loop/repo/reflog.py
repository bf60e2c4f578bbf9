"""Telling, from git's reflog, the commits of a run and its sessions from the person's."""

from __future__ import annotations

from tui_loop.repo.git import Git

_ACTION = "tui-loop"
OURS = {"GIT_REFLOG_ACTION": _ACTION}  # git begins each entry that it makes with this


async def is_ours_since(git: Git, branch: str, commit: str) -> bool:
    """Return whether only commands with `OURS` have moved the branch since it was on the commit."""
    log = ("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs")
    for line in (await git.out(*log, f"refs/heads/{branch}", "--")).splitlines():
        moved_to, _, action = line.partition(" ")
        if moved_to == commit:
            return True
        if not action.startswith(_ACTION):
            break
    return False
