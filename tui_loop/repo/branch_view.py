"""Showing a detached worktree to its commit hooks as if it were on a branch.

A hook may take a ticket's number from the branch's name, or refuse commits on `main`. But git lets
only one work tree have a branch, and a commit there would move it. So the commit is made with a
throw-away git directory, which has a copy of the refs and shares all else.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from tui_loop.repo import refs
from tui_loop.repo.git import Git

_NOT_SHARED = ("refs", "packed-refs", "reftable", "logs", "worktrees", "config", "tui-loop")
_SHA256_LENGTH = 64
# Its refs do not reach all that the person has, so `preciousObjects` forbids it to prune.
_CONFIG = """\
[core]
repositoryFormatVersion = 1
[extensions]
objectFormat = {object_format}
preciousObjects = true
"""


@asynccontextmanager
async def seen_on(git: Git, branch: str) -> AsyncIterator[Git]:
    """Yield a Git for the same files and index, whose HEAD is on a private copy of the branch."""
    folder, head = git.dir / "branch-view", await refs.commit_id(git, "HEAD")
    listed = await git.raw("for-each-ref", "--format=%(objectname) %(refname)")
    shutil.rmtree(folder, ignore_errors=True)  # a killed run may have left it
    try:
        own_ref = folder / "refs/heads" / branch
        own_ref.parent.mkdir(parents=True)
        own_ref.write_text(f"{head}\n")
        (folder / "packed-refs").write_bytes(listed)
        (folder / "HEAD").write_bytes(os.fsencode(f"ref: refs/heads/{branch}\n"))
        (folder / "config").write_bytes(os.fsencode(_config(git, head)))
        _share_the_rest(git, folder)
        places = {"GIT_DIR": folder, "GIT_WORK_TREE": git.root, "GIT_INDEX_FILE": git.dir / "index"}
        yield git.with_variables({name: str(path) for name, path in places.items()})
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _config(git: Git, head: str) -> str:
    text = _CONFIG.format(object_format="sha256" if len(head) == _SHA256_LENGTH else "sha1")
    for file in (git.common / "config", git.dir / "config.worktree"):
        quoted = str(file).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        text += f'[include]\npath = "{quoted}"\n'
    return text + "[core]\nbare = false\n"


def _share_the_rest(git: Git, folder: Path) -> None:
    """Link the objects, the hooks, and what tools such as LFS and git-crypt keep beside them."""
    for entry in git.common.iterdir():
        is_checkouts_state = entry.is_file() and entry.name != "shallow"
        is_checkouts_state |= entry.name in ("rebase-merge", "rebase-apply", "sequencer")
        if entry.name not in _NOT_SHARED and not is_checkouts_state:
            (folder / entry.name).symlink_to(entry)
