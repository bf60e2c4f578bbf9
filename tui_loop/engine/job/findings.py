"""What the stages have found out about one candidate.

Each result is frozen, and is filed under the candidate that it is about. So work that a formatter
rewrites, or that moves to another commit, starts with none, and a commit cannot cite an old one.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from tui_loop.checks.report import CheckReport
from tui_loop.engine.job.judgment import Concerns, Judgment
from tui_loop.protocol.events import Evidence


@dataclass(frozen=True, slots=True)
class Checked:
    """The result of the project's checks."""

    report: CheckReport = field(default_factory=CheckReport)  # what ran, and what was excused
    passed: bool = False  # at least one check passed, and no failure counts
    # Excused tests and checks that do not fail quite as they did, each with what is new.
    changed_failures: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class PreviousTestRun:
    """The result of running the tests as they were before the change."""

    concerns: Concerns
    changed_files: tuple[str, ...]  # the check files whose expectations the work changes


@dataclass(frozen=True, slots=True)
class Unjudged:
    """Concerns that no judge was asked about, since `guard_tests` is "warn"."""

    warning: str


class Findings:
    def __init__(self) -> None:
        self.checked = Checked()
        self.evidence: Evidence | None = None
        self.previous_tests: PreviousTestRun | None = None
        self.unjudged: Unjudged | None = None
        self.judgment: Judgment | None = None

    def add(self, result: Checked | Evidence | PreviousTestRun | Unjudged | Judgment) -> None:
        """File a stage's result. It replaces an earlier one of its kind."""
        match result:
            case Checked():
                self.checked = result
            case PreviousTestRun():
                self.previous_tests = result
            case Unjudged():
                self.unjudged = result
            case Judgment():
                self.judgment = result
            case _:
                self.evidence = result

    @property
    def changed_tests(self) -> tuple[str, ...]:
        return self.previous_tests.changed_files if self.previous_tests else ()
