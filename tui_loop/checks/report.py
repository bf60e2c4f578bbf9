"""What the checks said about one tree, and how that compares with the last commit."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from tui_loop.checks.findings import explain_a_failure, new_findings
from tui_loop.text import one_line
from tui_loop.toolchains.results import TestResult, TestResults, is_named_in

_NAMED_IN_A_COMMIT = 50


class CheckResult(Struct, omit_defaults=True):
    """One run of one check."""

    line: str  # as configured
    command: str  # with the tests that it was narrowed to, if it was
    passed: bool
    code: int = 0
    timed_out: bool = False
    output: str = ""  # of a check that failed
    tests: TestResults | None = None
    excused: bool = False  # it failed, and only in ways that were accepted
    flaky: list[str] = []  # tests that failed, and then passed with nothing changed
    findings: list[str] = []  # what it printed about a failure that names no test
    unsure_steps: list[str] = []  # its steps, if the failure of one may have hidden another

    @property
    def is_whole(self) -> bool:
        return self.command == self.line

    @property
    def failed_tests(self) -> list[str]:
        return self.tests.failed if self.tests else []

    @property
    def tells_every_failure(self) -> bool:
        """Whether it names its failures one by one, and no other can hide behind them."""
        if self.unsure_steps:
            return False
        if self.tests and self.failed_tests:
            return self.tests.complete
        return explain_a_failure(self.findings)

    def covers(self, test: TestResult) -> bool:
        """Return whether this run was meant to include the test."""
        return self.is_whole or f" {shlex.quote(test.file)} " in f"{self.command} "


@dataclass(slots=True)
class CheckReport:
    """The checks that really ran on one tree, in order. A commit's trailers are made from it."""

    results: list[CheckResult] = field(default_factory=list)
    flaky_earlier: list[str] = field(default_factory=list)  # in an earlier round on the same work

    @property
    def is_green(self) -> bool:
        return all(result.passed for result in self.results)

    @property
    def passed_commands(self) -> list[str]:
        """The commands that passed, or whose tests did apart from those that were excused."""
        return [
            result.command
            for result in self.results
            if result.passed or (result.excused and result.failed_tests)
        ]

    @property
    def known_failing(self) -> list[str]:
        """The tests that were excused, and the checks whose findings were."""
        return [
            name
            for result in self.results
            if result.excused
            for name in result.failed_tests or [result.line]
        ]

    @property
    def flaky(self) -> list[str]:
        now = (name for result in self.results for name in result.flaky)
        return list(dict.fromkeys([*self.flaky_earlier, *now]))

    def trailers(self) -> list[str]:
        """Return the `Known-failing:` and `Flaky:` lines for a commit message."""
        lines: list[str] = []
        for key, names in (("Known-failing", self.known_failing), ("Flaky", self.flaky)):
            lines += (f"{key}: {one_line(name, 300)}" for name in names[:_NAMED_IN_A_COMMIT])
            if (more := len(names) - _NAMED_IN_A_COMMIT) > 0:
                lines.append(f"{key}: and {more:,} more")
        return lines


@dataclass(frozen=True, slots=True)
class CheckComparison:
    """A failed check, set against the same check on the last commit."""

    new: list[str] = field(default_factory=list)  # failing tests that did not fail there
    named: list[str] = field(default_factory=list)  # old failures that the task is about
    missing: list[str] = field(default_factory=list)  # tests that are gone or skipped
    new_findings: list[str] = field(default_factory=list)  # of a check that names no tests
    only_old: bool = False  # nothing shows that the change broke anything
    excusable: bool = False  # with accepted failures, it passes


def compare(
    now: CheckResult, before: CheckResult | None, task: str, *, count_missing: bool
) -> CheckComparison:
    """Compare a failed check with the last commit's."""
    failing = now.tests.tests if now.tests else {}
    if before is None or before.passed:
        return CheckComparison(new=now.failed_tests)
    if not before.tests or not before.failed_tests:
        if now.failed_tests:
            return CheckComparison(new=now.failed_tests)
        return _compare_findings(now, before)
    if not now.tests or not now.failed_tests:
        return CheckComparison()
    old = set(before.failed_tests)
    new = [each for each in now.failed_tests if each not in old]
    named = [e for e in now.failed_tests if e in old and is_named_in(task, e, failing[e])]
    earlier = before.tests.tests
    missing = [e for e in lost_tests(now, before) if not is_named_in(task, e, earlier[e])]
    if not count_missing:
        missing = []
    ended_as_before = now.tests.complete or not before.tests.complete
    only_old = ended_as_before and not (new or named or missing)
    return CheckComparison(
        new, named, missing, only_old=only_old, excusable=only_old and now.tells_every_failure
    )


def _compare_findings(now: CheckResult, before: CheckResult) -> CheckComparison:
    if before.tells_every_failure:
        new = new_findings(now.findings, before.findings)
        # Some tools lower their exit code as findings are fixed. A higher one is another failure.
        only_old = (
            not new
            and now.code <= before.code
            and now.tells_every_failure
            and explain_a_failure(now.findings, before.findings)
        )
        return CheckComparison(new_findings=new, only_old=only_old, excusable=only_old)
    # Nothing can be excused. It is only asked whether the task is to blame.
    is_same = now.code == before.code and not new_findings(
        now.findings or now.output.splitlines(), before.findings or before.output.splitlines()
    )
    return CheckComparison(only_old=is_same)


def carried_forward(now: CheckResult, before: CheckResult | None) -> CheckResult:
    """Return the check's result for a new commit. Tests that were not run keep their old one."""
    if now.is_whole or not before or not before.tests or not now.tests:
        return now
    tests = {each: test for each, test in before.tests.tests.items() if not now.covers(test)}
    return replace(now, tests=replace(now.tests, tests=tests | now.tests.tests))


def lost_tests(now: CheckResult, before: CheckResult | None) -> list[str]:
    """Return the tests that the check ran on the last commit, and that are now gone or skipped."""
    if not before or not before.tests or (now.tests and not now.tests.complete and not now.passed):
        return []
    lost = (now.tests or TestResults("")).lost_since(before.tests)
    return [each for each in lost if now.covers(before.tests.tests[each])]
