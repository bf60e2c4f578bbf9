"""The person's answers about pushing. They live in git's config, so they outlast the run state."""

from __future__ import annotations

from tui_loop.repo import settings
from tui_loop.repo.git import Git

NO = "tui-loop.push"  # "false" holds for the whole repository


def key_of_yes(remote: str, branch: str) -> str:
    return f"tui-loop.{remote}:{branch}.push"  # no ref's name has a colon


async def has_refused(git: Git) -> bool:
    return await git.setting(NO) == "false"


async def answer_for(git: Git, remote: str, branch: str) -> bool | None:
    """Return whether the branch may be pushed there, or None if the person has not said."""
    if await git.setting(key_of_yes(remote, branch)) == "true":
        return True
    return False if await has_refused(git) else None


async def remember(git: Git, remote: str, branch: str, *, is_yes: bool) -> None:
    if is_yes:
        await settings.remember(git, key_of_yes(remote, branch), "true")
    else:
        await settings.remember(git, NO, "false")
