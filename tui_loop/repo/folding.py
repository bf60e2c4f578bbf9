"""Making one commit out of the newest commit and those just under it."""

from __future__ import annotations

import os
from typing import NamedTuple

from tui_loop.repo.git import Git

_MOST_READ = 200


class PrivateCommit(NamedTuple):
    id: str
    parent: str
    message: str


async def private_commits(git: Git, branch: str) -> list[PrivateCommit]:
    """Return the branch's latest commits that no other branch, tag or remote has, newest first.

    The list ends before a merge, and before the repository's first commit.
    """
    log = await git.raw(
        *("log", f"-{_MOST_READ}", "-z", "--no-show-signature", "--first-parent"),
        *("--format=%H %P%n%B", "HEAD", "--not", f"--exclude={branch}"),
        *("--branches", "--tags", "--remotes", "--"),
    )
    found = []
    for entry in os.fsdecode(log).split("\0"):
        ids, _, message = entry.partition("\n")
        if len(ids.split()) != 2:
            break
        commit, parent = ids.split()
        found.append(PrivateCommit(commit, parent, message.strip()))
    return found


async def fold_onto(git: Git, newest: PrivateCommit, parent: str, trailer: str) -> str:
    """Replace the newest commit with one that has the same files and this parent. Return its id."""
    message = await git.raw(
        "interpret-trailers", "--no-divider", f"--trailer={trailer}",
        stdin=os.fsencode(f"{newest.message}\n"),
    )  # fmt: skip
    signs = (await git.run("config", "--bool", "commit.gpgsign")).out.strip() == b"true"
    folded = await git.out(
        "commit-tree", *["-S"] * signs, "-p", parent, f"{newest.id}^{{tree}}", stdin=message
    )
    await git.raw("update-ref", "-m", "tui-loop: fold a checkpoint", "HEAD", folded, newest.id)
    return folded


async def has_trailer(git: Git, commit: str, key: str) -> bool:
    form = f"--format=%(trailers:key={key})"
    return bool(await git.out("log", "-1", "--no-show-signature", form, commit, "--"))
