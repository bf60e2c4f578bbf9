"""Other tools' fixed forms. Only these give a title a meaning, and only in that tool's own file."""

from __future__ import annotations

import re
from typing import Literal

from tui_loop.plan import phrases, syntax
from tui_loop.plan.model import Task

Tool = Literal["Kiro", "Conductor"]

_KIRO_CITATION = re.compile(r"^[ \t]+[-*] _Requirements: \d+\.\d", re.MULTILINE)
_KIRO_CHECKPOINT = re.compile(
    r"(?:\d+\.? )?(?:final )?checkpoint ?[-–—:] "
    r"(?:ensure all tests pass|make sure all tests are passing)\.?",
    re.IGNORECASE,
)
_KIRO_CHECKPOINT_BODY = re.compile(
    r"(?:[-*] )?ensure all tests pass, ask the user if questions arise\.?", re.IGNORECASE
)
_CONDUCTOR_MANUAL = re.compile(
    r"task: (?:conductor [-–—] user manual verification|phase verification & checkpoint)"
    r"(?: ['\"‘“(].*)?",
    re.IGNORECASE,
)


def tool_of(text: str, path: str) -> Tool | None:
    """Return the tool that wrote the plan, by where it keeps plans or how it writes tasks."""
    if ".kiro/specs/" in path:
        return "Kiro"
    if "conductor/tracks/" in path:
        return "Conductor"
    if _KIRO_CITATION.search(text):
        return "Kiro"
    boxes = filter(None, map(syntax.TASK.match, syntax.LINE_END.split(text)))
    first = next(boxes, None)
    if first and phrases.is_conductor_task(first[3]):
        return "Conductor"
    return None


def is_kiro_checkpoint(task: Task) -> bool:
    """Return whether the box is Kiro's order to see that the tests pass, with nothing added."""
    if task.criterion_of or task.tags or not _KIRO_CHECKPOINT.fullmatch(task.title):
        return False
    lines = filter(None, map(str.strip, task.body_lines))
    return all(map(_KIRO_CHECKPOINT_BODY.fullmatch, lines))


def is_conductor_manual_check(title: str) -> bool:
    return _CONDUCTOR_MANUAL.fullmatch(title.replace("**", "")) is not None
