"""A reviewer's findings, read from a reply that may be slightly off."""

from __future__ import annotations

import json
import re
from typing import Any, Literal, get_args

import msgspec

from tui_loop.engine.turn.verdict import schema_of
from tui_loop.text import join_nonempty, one_line

ReviewSeverity = Literal["error", "warning", "info"]
Confidence = Literal["high", "medium", "low"]

_OTHER_SEVERITIES = {"critical": "error", "high": "error", "major": "error", "medium": "warning"}
_MOST_STARTS = 200  # places in a reply where JSON is looked for


class ReviewFinding(msgspec.Struct):
    file: str
    description: str
    line_range: list[int] = []
    severity: ReviewSeverity = "info"
    confidence: Confidence = "medium"

    def __str__(self) -> str:
        lines = "-".join(map(str, dict.fromkeys(self.line_range[:2])))
        place = join_nonempty(":", one_line(self.file, 200), lines)
        return f"{place}: {one_line(self.description, 500)}"


class ReviewAnswer(msgspec.Struct):
    findings: list[ReviewFinding]


class NotReviewed(Exception):
    def __init__(self, why: str, *, again: bool = True, wait: float | None = None) -> None:
        super().__init__(why)
        self.again = again
        self.wait = wait


class UnusableReply(NotReviewed):
    """The model answered, and its answer holds no list of findings."""

    def as_feedback(self, prompt: str) -> str:
        return f"{prompt}\nYour last answer could not be used: {self}. Answer again.\n"


def answer_schema() -> dict[str, Any]:
    return schema_of(ReviewAnswer)


def findings_in(text: str) -> list[ReviewFinding]:
    """Return the findings in a reply, which may have a fence or sentences around its JSON."""
    if text.lstrip().startswith("<think>"):
        text = text.rpartition("</think>")[2]
    if not text.strip():
        raise UnusableReply("the reply was empty")
    entries = _list_in(text)
    if entries is None:
        raise UnusableReply("the reply was not a list of findings")
    found = list(filter(None, map(_finding, entries)))
    if entries and not found:
        raise UnusableReply("the reply was not a list of findings: each needs a description")
    return found


def _list_in(text: str) -> list[Any] | None:
    """Find an object with `findings`, or McLoop's bare array."""
    decoder, end = json.JSONDecoder(), 0
    for start in list(re.finditer(r"[{\[]", text))[:_MOST_STARTS]:
        if start.start() < end:
            continue
        try:
            value, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            if re.match(r'\{\s*"findings"|\[\s*\{', text[start.start() :]):
                return None  # it is cut short, and a list inside it is not the answer
            continue
        if isinstance(value, dict) and isinstance(value.get("findings"), list):
            return list(value["findings"])
        # A "[]" in a sentence must not read as a clean review.
        is_whole = text.strip().removeprefix("```json").strip("`\n ") == text[start.start() : end]
        if isinstance(value, list) and (is_whole or (value and isinstance(value[0], dict))):
            return value
    return None


def _finding(entry: Any) -> ReviewFinding | None:
    if not isinstance(entry, dict) or not isinstance(entry.get("description"), str):
        return None
    said, sure = (str(entry.get(key)).strip().lower() for key in ("severity", "confidence"))
    said = _OTHER_SEVERITIES.get(said, said)
    lines = re.findall(r"\d{1,9}", str(entry.get("line_range") or entry.get("line") or ""))
    fields = {
        "file": str(entry.get("file") or "unknown"),
        "description": entry["description"],
        "line_range": list(map(int, lines[:2])),
        "severity": said if said in get_args(ReviewSeverity) else "info",
        "confidence": sure if sure in get_args(Confidence) else "medium",
    }
    return msgspec.convert(fields, ReviewFinding)
