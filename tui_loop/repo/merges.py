"""Merging one branch with another."""

from __future__ import annotations

from tui_loop.process.run import Finished
from tui_loop.repo.git import Git
from tui_loop.text import listing, trim


async def merge_in(git: Git, commit: str) -> str | None:
    """Merge the commit into what is checked out. If that fails, undo it and return why."""
    merged = await git.run("merge", "-q", "--ff", "--no-edit", commit)
    if merged.ok:
        return None
    conflicts = await git.paths("diff", "--name-only", "--diff-filter=U", "-z")
    # A hook may have refused git's own message.
    if not (conflicts or merged.timed_out) and git.unfinished() == "merge":
        again = await git.run("commit", "-q", "-m", "chore: merge the newer commits")
        if again.ok:
            return None
    await git.run("merge", "--abort")
    return f"The merge conflicts in {listing(conflicts)}." if conflicts else trim(merged.text, 1000)


async def fast_forward(git: Git, to: str) -> Finished:
    """Move the branch that is checked out forward. No file of the person's is overwritten."""
    return await git.run("merge", "-q", "--ff-only", "--no-overwrite-ignore", to)


async def fast_forward_other(git: Git, branch: str, to_branch: str) -> Finished:
    """Move a branch forward without checking it out. git refuses if a worktree is on it."""
    return await git.run("fetch", "-q", ".", f"refs/heads/{to_branch}:refs/heads/{branch}")
