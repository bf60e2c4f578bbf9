"""Asking a fresh read-only session for a verdict, in the middle of an attempt."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from tui_loop.engine.job import steps
from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.engine.turn.verdict import verdict

T = TypeVar("T")


async def second_opinion(
    attempt: Attempt,
    role: str,
    prompt: str,
    shape: type[T],
    objection: Callable[[T], str | None] = lambda _: None,
) -> T | Failure:
    """Return a fresh session's verdict. The attempt pays for it, and keeps its worker's reply."""
    space = attempt.job.space
    async with space.reading(attempt.candidate) as place:
        request = steps.request_for(
            attempt, prompt, role=role, read_only=True, choice=attempt.choice, place=place
        )
        answer = await verdict(space.run, request, shape, objection=objection)
    attempt.usage += answer.reply.usage
    if answer.value is not None:
        return answer.value
    reason, _, detail = answer.problem.partition("\n")
    return Failure(reason.rstrip("."), detail)
