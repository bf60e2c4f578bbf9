"""The one way to make, supply and remove a worktree, for every mode that works in one."""

from __future__ import annotations

import filecmp
import os
from collections.abc import Sequence
from pathlib import Path

from tui_loop.engine.run.run import Run
from tui_loop.repo import status, worktrees
from tui_loop.repo.git import Git
from tui_loop.repo.screening import without_litter
from tui_loop.text import listing


async def say_what_is_missing(run: Run, worktree: Path, brought: Sequence[str] = ()) -> None:
    """Name the person's uncommitted files that a new worktree does not have."""
    theirs = await status.read(run.checkout.git)
    uncopied = (p for p in without_litter(theirs.untracked) if not os.path.lexists(worktree / p))
    if paths := [path for path in (*theirs.tracked_changes, *uncopied) if path not in brought]:
        what = "branch" if run.own_branch else "task"
        text = f"The {what} starts from your last commit, without {listing(paths, 5)}."
        run.notice(text, "warning")


async def remove_worktree(run: Run, path: Path, *, disposable: bool = False) -> bool:
    """Remove the worktree, and return whether it is gone. Its branch stays.

    It is kept, with a notice, if it has files that exist nowhere else and is not `disposable`.
    """
    if not disposable and (only_here := await _only_here(run.checkout.git, path)):
        names = listing(only_here, 5)
        text = f"The worktree is kept, since it holds uncommitted files ({names}): {path}"
        run.notice(text, "warning", summary=True)
        return False
    await worktrees.remove(run.checkout.git, path)
    return True


async def _only_here(main: Git, root: Path) -> list[str]:
    def is_copy(path: str) -> bool:
        return (main.root / path).is_file() and filecmp.cmp(root / path, main.root / path)

    now = await status.read(Git(root, main.timeout))
    new = (path for path in without_litter(now.untracked) if not is_copy(path))
    return [*now.tracked_changes, *now.dirty_submodules, *new]
