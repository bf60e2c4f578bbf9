"""A task's worktree. Its uncommitted files are the task's unfinished work, from cycle to cycle."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from tui_loop.engine.job.branch import Branch
from tui_loop.engine.run.run import Run
from tui_loop.engine.work.candidate import Candidate
from tui_loop.engine.workspace.checkout import require_steady
from tui_loop.engine.workspace.recovery import recover_with_files
from tui_loop.engine.workspace.startup import open_worktree
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import SetupFault
from tui_loop.files import read_file
from tui_loop.modes.supervise.task import SupervisedTask, folder_of
from tui_loop.process.child import uninterrupted
from tui_loop.repo import checkouts, refs, shelf, status, worktrees
from tui_loop.text import listing

_NOTE = "status-at-death"  # beside the task's file, in format 1


def path_of(run: Run, task: SupervisedTask) -> Path:
    return worktrees.home_for(run.git) / task.id


def _note_of(run: Run, task: SupervisedTask) -> Path:
    return folder_of(run.git.state_dir, task.id) / _NOTE


def _head_at_death(note: Path) -> str:
    try:
        return status.parse(read_file(note)).head
    except (OSError, ValueError, IndexError):
        return ""


async def open_for(run: Run, task: SupervisedTask, branch: Branch) -> Workspace:
    """Make the task's worktree, or go on with all that an earlier run has left in it."""
    git = await branch.open()
    space = await open_worktree(run, git, task.branch)
    note = _note_of(run, task)
    await recover_with_files(space.folder, _head_at_death(note))
    note.unlink(missing_ok=True)
    now = await space.folder.status()
    require_steady(git, now)
    if now.branch != task.branch:
        raise SetupFault(
            f"The task's worktree, {git.root}, is not on its branch. Run 'git switch "
            f"{task.branch}' there, and run again."
        )
    if task.before_planning and await refs.has_tree(git, task.before_planning):
        before = await Candidate.in_commit(git, task.before_planning)
        if before.base == now.head:  # otherwise the person has worked here since the kill
            await _discard_planners_changes(space, before)
    task.before_planning = ""
    await space.folder.update_copies()
    return space


async def unfinished(space: Workspace) -> Candidate:
    """Return the worktree's uncommitted changes."""
    now = await space.folder.status()
    return await Candidate.of(space.git, now.head, await space.folder.snapshot(now))


async def set_up(space: Workspace, item: str) -> None:
    """Make the worktree ready for the Executor, who may have to fix a setup that fails."""
    await space.folder.update_copies()
    failure = await space.folder.set_up(item)
    if failure and not space.checks.awaits_a_project:
        space.run.notice(f"{failure.reason} in the task's worktree.", "warning", item=item)


@asynccontextmanager
async def only_read(space: Workspace, task: SupervisedTask) -> AsyncIterator[None]:
    """Discard what the block writes in the worktree.

    The Planner works there and in no copy, since an agent finds a session by its folder.
    """
    before = await unfinished(space)
    task.before_planning = before.commit
    task.save(space.run.git.state_dir)
    try:
        yield
    finally:
        await uninterrupted(_discard_planners_changes(space, before))
        task.before_planning = ""
        task.save(space.run.git.state_dir)


async def _discard_planners_changes(space: Workspace, before: Candidate) -> None:
    git, folder = space.git, space.folder
    now = await folder.status()
    tree = (await folder.snapshot(now)).tree
    if (now.branch, now.head, tree) == (folder.branch, before.base, before.tree):
        return
    name = shelf.new_name("planner", "")
    ref = await shelf.keep_tree(git, name, tree, now.head, "tui-loop: the Planner's turn")
    await checkouts.move_head(git, folder.branch, before.base)
    await checkouts.move_files(git, tree, before.tree)
    changed = listing(await shelf.differing(git, before.tree, tree), 5) or "The branch"
    text = f"{changed} changed during the Planner's turn. That is undone, and kept on {ref}."
    space.run.notice(text, "warning", summary=True)
