"""Telling, from git's reflog, the commits of a run and its sessions from the person's."""

from __future__ import annotations

from tui_loop.repo.git import Git

_ACTION = "tui-loop"
OURS = {"GIT_REFLOG_ACTION": _ACTION}  # git begins each entry that it makes with this


async def is_ours_since(git: Git, branch: str, commit: str) -> bool:
    """Return whether only commands with `OURS` have moved the branch since it was on the commit."""
    moves = await _moves_since(git, branch, commit)
    return bool(moves) and all(is_ours for _, is_ours in moves)


async def last_of_ours(git: Git, branch: str, commit: str) -> str:
    """Return where a command with `OURS` last put the branch since it was on the commit.

    That is the commit itself, if none has moved it.
    """
    moves = await _moves_since(git, branch, commit)
    return next((moved_to for moved_to, is_ours in moves if is_ours), commit)


async def _moves_since(git: Git, branch: str, commit: str) -> list[tuple[str, bool]]:
    """Return each later commit of the branch, newest first, and whether we put it there."""
    log, moves = ("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs"), []
    for line in (await git.out(*log, f"refs/heads/{branch}", "--")).splitlines():
        moved_to, _, action = line.partition(" ")
        if moved_to == commit:
            break
        moves.append((moved_to, action.startswith(_ACTION)))
    return moves
