"""Finding which of the person's variables a command needs, and asking for them."""

from __future__ import annotations

import json
import re
from collections.abc import Awaitable, Callable

from tui_loop.config.load import PROJECT_FILE
from tui_loop.engine.run.run import Run
from tui_loop.engine.run.variables import KEPT, REFUSED
from tui_loop.errors import SetupFault
from tui_loop.text import listing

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


async def ask_for(run: Run, names: list[str], problem: str, detail: str) -> bool:
    """Ask once whether to pass these on, and return that. With nobody to ask, raise SetupFault."""
    answer = await run.questions.ask(
        "variables",
        f"{problem} Pass on {listing(names)} in this project?",
        default="no",
        wait=run.config.timeouts.approval,
        detail=detail,
        why="Checks, hooks and sessions then get that, and so does any code that the agent writes. "
        f"You are asked once; git's config has the answer, as {KEPT} or {REFUSED}.",
    )
    if answer.unanswered:
        line = f"env.keep = {json.dumps([*run.config.env.keep, *names])}"
        advice = (
            f"Checks run the agent's code, so they do not get {listing(names)} from your "
            f"environment. To allow it, set {line} in {PROJECT_FILE}."
        )
        raise SetupFault("\n".join([problem, advice, detail]).strip())
    await run.variables.remember(names, is_yes=answer.option == "yes")
    return answer.option == "yes"
