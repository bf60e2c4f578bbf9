"""Bringing a merged task's branch up to the person's newer commits."""

from __future__ import annotations

from pathlib import Path

from tui_loop.engine.run.run import Run
from tui_loop.modes.supervise.task import SupervisedTask
from tui_loop.repo import merges, refs, worktrees
from tui_loop.repo.git import Git
from tui_loop.text import one_line


async def catch_up(run: Run, task: SupervisedTask, worktree: Path) -> None:
    """Move a branch that was merged to its base's tip, so that a follow-up has today's code."""
    git, branch = run.git, task.branch
    old, tip = await refs.resolve(git, branch), await merging.base_commit(git, branch)
    if not old or old == tip or not await refs.is_ancestor(git, old, tip):
        return
    base = await worktrees.base_of(git, branch)
    if (worktree / ".git").exists():
        moved = await merges.fast_forward(Git(worktree, git.timeout), tip)
    else:
        if not worktree.exists() and worktree in await worktrees.listed(git):
            await worktrees.remove(git, worktree)  # its folder was deleted
        moved = await merges.fast_forward_other(git, branch, base)
    if not moved.ok:
        why = one_line(moved.text, 300)
        run.notice(f"{branch} lacks the newer commits of {base}. git says: {why}", "warning")
        return
    run.notice(f"{branch} was merged, so it goes on from today's {base}, at {tip[:7]}.")
    task.news.append(
        "# The code has changed\n\nThe task's work was merged, and the worktree now has the "
        f"person's newer commits ({old[:7]}..{tip[:7]}). Read files again before you rely on "
        "them, and tell the Executor to do so."
    )
    task.save(git.state_dir)
