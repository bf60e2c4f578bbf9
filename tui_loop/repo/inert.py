"""The last pass over an agent's words in a commit message, so that they stay only words."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tui_loop.repo.log import PERSONS_EDITS

# GitHub's and GitLab's words for closing an issue, and the ways to name one.
_CLOSING = re.compile(
    r"\b((?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?)"
    r"(?:\s*:\s*|\s+)(?:issues?\s+)?)"
    r"([\w./-]*#\d+|GH-\d+|https?://\S+/(?:issues|work_items|pull)/\d+)",
    re.IGNORECASE,
)
_SKIPS_CI = re.compile(r"\[((?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]", re.IGNORECASE)
_OUR_TRAILERS = (
    "Task",
    "Checked-with",
    "Unchecked",
    "Evidence",
    "Known-failing",
    "Flaky",
    "Judged",
    PERSONS_EDITS,
)


def closings_in(text: str) -> set[str]:
    """Return the issues that this text would close."""
    return {match[2] for match in _CLOSING.finditer(text)}


def without_closings(text: str) -> str:
    """Put in brackets each issue that the text would close. A forge then only links to it."""
    return _CLOSING.sub(r"\1(\2)", text)


def without_ci_skips(text: str) -> str:
    """Change the brackets of each `[skip ci]`, with which a forge would run no CI on the push."""
    return _SKIPS_CI.sub(r"(\1)", text)


def without_trailers(text: str, trailers: Iterable[str] = ()) -> str:
    """Quote each line that would pass for a trailer of ours, or for git's end of the message.

    `trailers` are those that the message has.
    """
    names = {*_OUR_TRAILERS, *(line.partition(":")[0] for line in trailers)}
    start = "|".join(map(re.escape, sorted(names)))
    misleading = rf"^(?=[ \t]*(?:{start})[ \t]*:|---|.*-- >8 --)"
    return re.sub(misleading, "> ", text, flags=re.IGNORECASE | re.MULTILINE)
