"""The shapes of the audit's verdicts. Reasons come first, so that a model reasons first."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct


class AuditFinding(Struct):
    file: str
    line: int
    title: str
    severity: Literal["high", "medium", "low"]
    description: str


class AuditFindings(Struct):
    bugs: list[AuditFinding]


class UseFinding(AuditFinding):
    reproduction: str = ""  # without one it does not count


class UseFindings(Struct):
    bugs: list[UseFinding]
    not_tried: list[str] = []


class Verification(Struct):
    reason: str
    real: bool
    is_older: bool = False  # than the plan that the audit follows


class FixReview(Struct):
    problems: list[str]
    approved: bool


def needs_reason(answer: Verification) -> str | None:
    return None if answer.reason.strip() else "it gave no reason"


def needs_problems(answer: FixReview) -> str | None:
    if answer.approved == bool(answer.problems):
        return "approve with no problems listed, or list the problems and do not approve"
    return None
