"""The one way to make, supply and remove a worktree, for every mode that works in one."""

from __future__ import annotations

import asyncio
import filecmp
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

from tui_loop.engine.run.run import Run
from tui_loop.engine.workspace import lending
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import SetupFault
from tui_loop.plan.file import PlanFile
from tui_loop.repo import status, submodules, worktrees
from tui_loop.repo.git import Git
from tui_loop.repo.screening import without_litter
from tui_loop.text import listing

# git does not expect two worktrees to appear at once.
_making: WeakKeyDictionary[Run, asyncio.Lock] = WeakKeyDictionary()


async def workspace_in(
    run: Run,
    path: Path,
    branch: str | None,
    *,
    start: str = "HEAD",
    copy: Sequence[str] = (),
    plan: Callable[[Git, Path], PlanFile | None] = lambda git, project: None,
) -> Workspace:
    """Make the worktree, or take up the one that is there, and bring in its files and tools.

    With no branch its HEAD is detached. `plan` is given the worktree and the project's folder in
    it, once they exist.
    """
    async with _making.setdefault(run, asyncio.Lock()):
        git = await worktrees.add(run.git, path, branch, start)
    space = await supply(run, git, run.project, copy=copy, plan=plan)
    space.is_disposable = branch is None
    return space


async def supply(
    run: Run,
    git: Git,
    source: Path,
    *,
    copy: Sequence[str] = (),
    plan: Callable[[Git, Path], PlanFile | None] = lambda git, project: None,
) -> Workspace:
    """Give the worktree its tools and, if it is new, its files from the project folder `source`."""
    project = git.root / run.project.relative_to(run.git.root)
    project.mkdir(parents=True, exist_ok=True)
    settings, ready = run.config.worktree, git.state_dir / worktrees.READY
    if not ready.exists():
        await submodules.check_out_from(run.checkout.git.root, git)
        await asyncio.to_thread(worktrees.copy_in, source, project, [*settings.copy, *copy])
    worktrees.copy_hooks(run.checkout.git, git)
    space = Workspace(run, project, git, plan(git, project), lending.environment(run, git.root))
    run.subscribe(partial(lending.mend_links, run, git.root))
    if not ready.exists():
        line = settings.setup
        if line and (failure := await space.checks.run_line("", line, scope="setup")):
            raise SetupFault(f"{failure.reason} in {project}.\n{failure.detail}".strip())
        git.state_dir.mkdir(parents=True, exist_ok=True)
        ready.touch()
    await asyncio.to_thread(lending.lend_node_modules, run, project)
    return space


async def say_what_is_missing(run: Run, worktree: Path, brought: Sequence[str] = ()) -> None:
    """Name the person's uncommitted files that a new worktree does not have."""
    theirs = await status.read(run.checkout.git)
    uncopied = (p for p in without_litter(theirs.untracked) if not os.path.lexists(worktree / p))
    if paths := [path for path in (*theirs.tracked_changes, *uncopied) if path not in brought]:
        what = "branch" if run.own_branch else "task"
        text = f"The {what} starts from your last commit, without {listing(paths, 5)}."
        run.notice(text, "warning")


async def reset_worktree(space: Workspace, commit: str) -> None:
    """Put a worktree and its submodules on this commit, dropping changes to tracked files."""
    await worktrees.reset(space.git, commit)
    await submodules.check_out_from(space.run.checkout.git.root, space.git)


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
