"""Other tools' fixed forms. Only these give a title a meaning, and only in that tool's own file."""

from __future__ import annotations

import re
from typing import Literal

from tui_loop.plan import phrases, syntax
from tui_loop.plan.model import Plan, Section, Task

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
_KIRO_BUG_TEST = re.compile(r"[\d. ]*write bug condition (?:exploration )?test", re.IGNORECASE)
_KIRO_BUG_FIXED = re.compile(r"[\d. ]*verify .{0,80}exploration tests? now pass", re.IGNORECASE)
_SPEC_KIT_TESTS = re.compile(r"tests for user story\b|phase [\d.]+: tests first\b", re.IGNORECASE)
_NUMBERED_STEP = re.compile(r"\*\*Step \d")
_CONDUCTOR_STEP = re.compile(
    r"\W{0,4}task:\W{0,4}(?:(?P<tests>write (?:[\w-]+ ){0,3}tests?\b)|implement\b)", re.IGNORECASE
)


def tool_of(text: str, path: str) -> Tool | None:
    """Return the tool that wrote the plan, by where it keeps plans or how it writes tasks."""
    if ".kiro/specs/" in path:
        return "Kiro"
    if "conductor/tracks/" in path:
        return "Conductor"
    if _KIRO_CITATION.search(text):
        return "Kiro"
    boxes = filter(None, map(syntax.box_in, syntax.LINE_END.split(text)))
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


def is_kiro_bug_test(task: Task) -> bool:
    """Return whether this is the first task of a Kiro bug fix. Its test passes only at the end."""
    return _KIRO_BUG_TEST.match(task.title) is not None


def is_kiro_bug_fix(task: Task) -> bool:
    return any(_KIRO_BUG_FIXED.match(each.title) for each in (task, *task.descendants()))


def is_spec_kit_tests_heading(title: str) -> bool:
    return _SPEC_KIT_TESTS.match(title) is not None


def conductor_step(task: Task) -> Literal["tests", "code"] | None:
    """Return which half of Conductor's test-first pair this box is, if it is one."""
    found = _CONDUCTOR_STEP.match(task.title)
    if found is None:
        return None
    return "tests" if found["tests"] else "code"


def is_conductor_manual_check(title: str) -> bool:
    return _CONDUCTOR_MANUAL.fullmatch(title.replace("**", "")) is not None


def tasks_with_numbered_steps(plan: Plan) -> set[Section]:
    """Return each `## Task N` whose boxes all read `**Step N`, as superpowers writes them."""
    with_steps: set[Section] = set()
    with_others: set[Section] = set()
    for task in plan.tasks:
        if _NUMBERED_STEP.match(task.title):
            with_steps.add(task.section)
        elif not (task.parent or task.criterion_of):
            with_others.add(task.section)
    return {each for each in with_steps - with_others if phrases.is_task_heading(each.title)}
