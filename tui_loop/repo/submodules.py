"""Giving a worktree the submodules that the person's checkout has, without the network."""

from __future__ import annotations

from pathlib import Path

from tui_loop.repo import refs
from tui_loop.repo.git import Git

_SUBMODULE_MODE = "160000"


async def check_out_from(source: Path, git: Git) -> None:
    """Put each submodule of this worktree on its recorded commit, cloning it from `source`.

    One that `source` has not checked out, or whose commit it lacks, is left as it is.
    """
    if not (git.root / ".gitmodules").exists():
        return
    for entry in await git.paths("ls-files", "--stage", "-z"):
        facts, _, path = entry.partition("\t")
        mode, commit, _ = facts.split()
        theirs, ours = source / path, git.root / path
        if mode != _SUBMODULE_MODE or not (theirs / ".git").exists():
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
