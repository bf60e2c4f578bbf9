"""Telling a request that failed for its content from one that the account cannot make."""

from __future__ import annotations

import re

from tui_loop.agents.base import Fault

_ABOUT_THE_PROMPT = re.compile(
    r"too (long|large)|context.(window|length|limit)|maximum context|too many tokens"
    r"|content.(filter|policy|management)|usage polic|invalid.prompt|flagged",
    re.IGNORECASE,
)
_CONTEXT_IS_FULL = re.compile(r"prompt.(is.)?too.long|ran out of room", re.IGNORECASE)
_HINT = (
    "The service refused the account, not the task. Look at the account's plan, credit, spending "
    "limit and terms, and then run again."
)


def refused(message: str, status: int | None, model_answered: bool) -> Fault:
    """Return the fault for a refused request that is no limit, no outage and no known error.

    Services word their account faults in many ways, so this goes by kind: if the model has said
    nothing in this session and the prompt is not the cause, the next session would fail too.
    """
    if _CONTEXT_IS_FULL.search(message):
        return Fault("failed", message, cause="context_full")
    if status == 413 or _ABOUT_THE_PROMPT.search(message):
        return Fault("failed", message)
    if status in (402, 403) or not model_answered:
        return Fault("setup", f"{message}\n{_HINT}")
    return Fault("failed", message)
