"""The branch on which checked commits wait until they can land on the person's own."""

from __future__ import annotations

from tui_loop.repo import refs
from tui_loop.repo.git import Git


def branch_for(branch: str) -> str:
    return f"tui-loop/waiting/{branch}"


def target_of(waiting_branch: str) -> str:
    return waiting_branch.removeprefix(branch_for(""))


def _fork_key(branch: str) -> str:
    return f"branch.{branch_for(branch)}.tui-loop-fork"


async def put(git: Git, branch: str, commit: str, fork: str) -> None:
    """Let the commits after `fork`, up to `commit`, wait for the branch."""
    if fork != await git.setting(_fork_key(branch)):
        await git.raw("config", _fork_key(branch), fork)
    await refs.set_branch(git, branch_for(branch), commit)


async def fork_of(git: Git, branch: str) -> str:
    """Return the commit that the waiting commits were made on.

    Those that the branch has got since, as by a merge by hand, no longer wait.
    """
    ours, theirs = f"refs/heads/{branch_for(branch)}", f"refs/heads/{branch}"
    stored = await git.setting(_fork_key(branch)) or ""
    is_current = bool(stored) and await refs.is_ancestor(git, stored, ours)
    if is_current and not await refs.is_ancestor(git, stored, theirs):
        return stored  # the person has taken that commit back
    return await refs.merge_base(git, theirs, ours)


async def count(git: Git, branch: str) -> int:
    commits = f"{await fork_of(git, branch)}..refs/heads/{branch_for(branch)}"
    return int(await git.out("rev-list", "--count", "--first-parent", commits))


async def drop(git: Git, branch: str) -> None:
    await refs.try_to_delete_branch(git, branch_for(branch))
