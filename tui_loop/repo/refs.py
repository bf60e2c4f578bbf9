"""Branches and other names of commits: asking about them, and moving them."""

from __future__ import annotations

import os
import subprocess

from tui_loop.files import read_text
from tui_loop.repo.git import STAND_IN_IDENTITY, Git
from tui_loop.repo.history import History
from tui_loop.repo.status import DETACHED


async def resolve(git: Git, name: str) -> str | None:
    """Return the id that this name stands for, or None if git does not know the name."""
    found = await git.run("rev-parse", "--verify", "-q", name)
    return found.out.decode().strip() if found.ok else None


async def commit_id(git: Git, name: str) -> str:
    """Return the id that this name stands for. Raises GitFault if there is none."""
    return await git.out("rev-parse", "--verify", name)


async def has_branch(git: Git, branch: str) -> bool:
    return await resolve(git, f"refs/heads/{branch}") is not None


async def has_tree(git: Git, name: str) -> bool:
    """Return whether the repository still holds this tree, or this commit's tree."""
    return await resolve(git, f"{name}^{{tree}}") is not None


async def is_ancestor(git: Git, older: str, newer: str) -> bool:
    """Return whether `newer` is `older`, or is built on it."""
    return (await git.run("merge-base", "--is-ancestor", older, newer)).ok


async def merge_base(git: Git, one: str, other: str) -> str:
    """Return the latest commit that both are built on."""
    return await git.out("merge-base", one, other)


async def detach(git: Git, commit: str = "HEAD") -> None:
    """Check this commit out, on no branch."""
    await git.raw("checkout", "-q", "--detach", commit, "--")


async def try_to_delete_branch(git: Git, branch: str) -> None:
    await git.run("branch", "-q", "-D", branch)


async def put_head_back(git: Git, branch: str, commit: str) -> None:
    """Make HEAD as a `Status` showed it, and touch neither the index nor a file."""
    if branch == DETACHED:
        if read_text(git.dir / "HEAD").strip() != commit:
            await git.raw("update-ref", "--no-deref", "HEAD", commit)
    else:
        await git.raw("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        await git.raw("update-ref", *(("HEAD", commit) if commit else ("-d", "HEAD")))


async def is_branch_name(git: Git, name: str) -> bool:
    """Return whether git takes this as the name of a branch, and as nothing else."""
    checked = await git.run("check-ref-format", "--branch", name)
    return checked.ok and name != "@" and os.fsdecode(checked.out).rstrip("\n") == name


async def branch_tips(git: Git, *branches: str) -> dict[str, str]:
    """Return the commit of each of these branches that exists."""
    tips = {}
    for branch in branches:
        if commit := await History(git).ref(f"refs/heads/{branch}"):
            tips[branch] = commit
    return tips


async def all_tips(git: Git) -> list[str]:
    """Return the commit of every branch."""
    listed = await git.out("for-each-ref", "--format=%(objectname)", "refs/heads/")
    return sorted(set(listed.split()))


async def unmerged_branches(git: Git, commit: str, *prefixes: str) -> list[str]:
    """Return our branches that this commit lacks, and whose names have one of the prefixes."""
    flags = (f"--no-merged={commit}", "--format=%(refname:strip=2)")
    names = (await git.out("for-each-ref", *flags, "refs/heads/tui-loop/")).splitlines()
    return [name for name in names if name.startswith(prefixes)]


async def set_branch(git: Git, branch: str, commit: str) -> None:
    await git.raw("update-ref", "-m", "tui-loop", f"refs/heads/{branch}", commit)


def branch_now(git: Git) -> str:
    """Return the branch that is checked out, or DETACHED. This blocks, but seldom runs git."""
    name = read_text(git.dir / "HEAD").strip().partition("ref: refs/heads/")[2]
    if name == ".invalid":  # the repository keeps its refs in a reftable
        command = [git.program, "branch", "--show-current"]
        asked = subprocess.run(command, cwd=git.root, env=git.env, capture_output=True)
        name = os.fsdecode(asked.stdout).strip()
    return name or DETACHED


async def empty_commit(git: Git) -> str:
    """Return a commit with no file and no parent, for a folder that has no commit of its own."""
    tree = await git.out("mktree")
    return await git.out("commit-tree", "--no-gpg-sign", "-m", "empty", tree, env=STAND_IN_IDENTITY)
