"""Finding which of the person's variables a command needs."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable

Works = Callable[[list[str]], Awaitable[bool]]


def named_in(text: str, names: list[str]) -> list[str]:
    words = set(re.findall(r"\w+", text))
    return [name for name in names if name in words]


async def fewest(names: list[str], likely: list[str], works: Works) -> list[str]:
    """Return those that are needed of these names, with all of which the command works."""
    if likely and likely != names and await works(likely):
        names = likely
    return await _halving([], names, works)


async def _halving(given: list[str], names: list[str], works: Works) -> list[str]:
    if len(names) <= 1:
        return names
    first, second = names[: len(names) // 2], names[len(names) // 2 :]
    for half in (first, second):
        if await works(given + half):
            return await _halving(given, half, works)
    of_first = await _halving(given + second, first, works)
    return of_first + await _halving(given + of_first, second, works)
