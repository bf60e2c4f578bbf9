"""Using git where there may be no repository."""

from __future__ import annotations

from pathlib import Path

from tui_loop.repo.git import Git


async def git_version(folder: Path) -> str:
    return (await Git(folder).out("--version")).removeprefix("git version ")


async def git_for_reading(git: Git) -> Git:
    """Return a Git that can read the folder's status, even if the folder is no repository.

    For such a folder, an empty repository is kept with our state.
    """
    if git.exists:
        return git
    if not (git.dir / "HEAD").exists():
        await git.raw("init", "-q", "--bare", "--template=", str(git.dir))
    looking = Git(git.root, git.timeout)
    looking.dir = looking.common = git.dir
    looking.env |= {"GIT_DIR": str(git.dir), "GIT_WORK_TREE": str(git.root)}
    return looking
