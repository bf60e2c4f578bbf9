"""Writing a repository's git config, where tui-loop remembers the person's answers."""

from __future__ import annotations

from tui_loop.repo.git import Git


async def remember(git: Git, key: str, value: str) -> None:
    await git.raw("config", key, value)


async def forget(git: Git, key: str) -> None:
    await git.raw("config", "--unset", key)
