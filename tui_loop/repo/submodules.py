"""Giving a worktree the submodules that the person's checkout has, without the network."""

from __future__ import annotations

from pathlib import Path

from tui_loop.repo import refs
from tui_loop.repo.checkouts import submodules_of
from tui_loop.repo.git import Git


async def check_out_from(source: Path, git: Git) -> None:
    """Put each submodule of this worktree on its recorded commit, cloning it from `source`.

    One that `source` has not checked out, or whose commit it lacks, is left as it is.
    """
    for path, commit in (await submodules_of(git)).items():
        theirs, ours = source / path, git.root / path
        if not (theirs / ".git").exists():
            continue
        if not await refs.has_tree(Git(theirs, git.timeout), commit):
            continue
        if not (ours / ".git").exists():
            await git.raw("clone", "-q", "--no-checkout", "--template=", str(theirs), str(ours))
        inner = Git(ours, git.timeout)
        if not await refs.has_tree(inner, commit):
            await inner.raw("fetch", "-q", "--no-recurse-submodules", str(theirs), commit)
        await inner.raw("checkout", "-q", "--force", "--detach", commit)
        await check_out_from(theirs, inner)


async def take_out_changes(git: Git, path: str, patch: Path) -> bool:
    """Save the uncommitted work inside a submodule as a patch, and undo it there."""
    inner = Git(git.root / path, git.timeout)
    if not (await inner.run("add", "--all")).ok:
        return False
    patch.parent.mkdir(parents=True, exist_ok=True)
    patch.write_bytes(
        await inner.raw("diff", "--cached", "--binary", "--no-color", "--no-ext-diff")
    )
    await inner.raw("reset", "-q", "--hard")
    return True
