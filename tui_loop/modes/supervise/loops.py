"""Noticing that a task is going round in circles."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

from tui_loop.modes.supervise.task import CycleRecord
from tui_loop.text import listing

_WINDOW = 3
_SAME_FAILURE = 4  # cycles in a row
_ANY_FAILURE = 8
_NEAR_EQUAL = 0.5  # the share of their words that two instructions have in common
_FILLER = re.compile(
    "the|and|for|that|this|with|from|into|then|are|was|its|not|but|you|your|all|any|has|have"
    "|should|must|please|when|also|now"
)


def repeats(instruction: str, cycles: Sequence[CycleRecord]) -> bool:
    """Return whether the last cycle had this very instruction, before any edit or after."""
    last = [text for cycle in cycles[-1:] for text in (cycle.text, cycle.proposed)]
    return any("".join(text.split()) == "".join(instruction.split()) for text in last)


def churn(cycles: Sequence[CycleRecord]) -> str | None:
    """Return a warning if the last cycles changed the same files for the same reason."""
    recent = cycles[-_WINDOW:]
    if len(recent) < _WINDOW or not recent[0].files:
        return None
    for one, other in pairwise(recent):
        if one.files.keys() != other.files.keys() or overlap(one.text, other.text) < _NEAR_EQUAL:
            return None
    return (
        f"cycles {recent[0].number} to {recent[-1].number} changed the same files "
        f"({listing(sorted(recent[0].files), 5)}) under near-equal instructions"
    )


def failing(cycles: Sequence[CycleRecord]) -> str | None:
    """Return what to tell the person, if cycle after cycle did not pass."""
    failed = list(takewhile(lambda cycle: cycle.state == "failed", reversed(cycles)))
    if len(failed) < _SAME_FAILURE:
        return None
    last = failed[0]
    if len({cycle.failure for cycle in failed[:_SAME_FAILURE]}) == 1:
        first = failed[_SAME_FAILURE - 1].number
        return f"cycles {first} to {last.number} failed in the same way. {last.failure}"
    if len(failed) >= _ANY_FAILURE:
        return f"none of the last {len(failed)} cycles passed. {last.failure}"
    return None


def overlap(one: str, other: str) -> float:
    first, second = _words(one), _words(other)
    return len(first & second) / len(first | second) if first or second else 0


def _words(text: str) -> set[str]:
    return {word for word in re.findall(r"\w{3,}", text.lower()) if not _FILLER.fullmatch(word)}
