"""Writing a repository's git config, where tui-loop remembers the person's answers."""

from __future__ import annotations

import os

from tui_loop.repo.git import Git


async def remember(git: Git, key: str, value: str) -> None:
    await git.raw("config", key, value)


async def forget(git: Git, key: str) -> None:
    await git.raw("config", "--unset", key)


async def add(git: Git, key: str, value: str) -> None:
    await git.raw("config", "--add", key, value)


async def all_matching(git: Git, pattern: str) -> dict[str, list[str]]:
    """Return every value of the keys that match. git spells the keys in lower case."""
    found = await git.run("config", "--null", "--get-regexp", pattern)
    values: dict[str, list[str]] = {}
    for entry in filter(None, os.fsdecode(found.out).split("\0")):
        key, _, value = entry.partition("\n")
        values.setdefault(key, []).append(value)
    return values
