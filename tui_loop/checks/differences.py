"""How one check's results differ between two places that have the same code."""

from __future__ import annotations

from tui_loop.checks.changed_failures import changed_failures
from tui_loop.checks.findings import new_findings
from tui_loop.checks.report import CheckResult
from tui_loop.toolchains.results import TestResult, TestStatus

WHOLE_CHECK = ""  # stands for the check itself, where no test can be named


def shortfalls(result: CheckResult, *, with_skips: bool) -> set[str]:
    """Return what has failed, and what was skipped if that is wanted, each with its status."""
    wanted = ("failed", "skipped") if with_skips else ("failed",)
    tests = result.tests.tests if result.tests else {}
    found = {f"{test.status} {name}" for name, test in tests.items() if test.status in wanted}
    if not result.passed and not result.failed_tests:
        found |= {"failed", *result.findings}
    return found


def tests_among(found: set[str], status: TestStatus) -> list[str]:
    """Return the tests of that status among these shortfalls."""
    return sorted(each.partition(" ")[2] for each in found if each.startswith(f"{status} "))


def has_a_failure(found: set[str]) -> bool:
    return any(not each.startswith("skipped ") for each in found)


def shared_shortfalls(one: CheckResult, other: CheckResult) -> set[str]:
    """Return the shortfalls that two versions of the code have, with the same words of failure."""
    shared = shortfalls(one, with_skips=True) & shortfalls(other, with_skips=True)
    for name in changed_failures(one, other):
        if name != one.line:
            shared.discard(f"failed {name}")
        elif not (one.tells_every_failure and other.tells_every_failure):
            shared.discard("failed")
    return shared


def worse_here(here: CheckResult, there: CheckResult) -> set[str]:
    """Return the tests that fail or are skipped only here, or else WHOLE_CHECK if it does worse."""
    tests = here.tests.tests if here.tests else {}
    worse = {name for name, test in tests.items() if _is_better(there, name, test)}
    if worse or here.passed:
        return worse
    if there.passed or (there.failed_tests and not here.failed_tests):
        return {WHOLE_CHECK}
    if here.findings and there.tells_every_failure and new_findings(here.findings, there.findings):
        return {WHOLE_CHECK}
    return set()


def _is_better(there: CheckResult, name: str, test: TestResult) -> bool:
    if test.status == "passed" or not there.tests:
        return False
    if other := there.tests.tests.get(name):
        return other.status == "passed" or (other.status, test.status) == ("failed", "skipped")
    # An entry that is no test is a whole file that was skipped, or that did not load.
    return not test.name and (there.tests.complete or there.passed)
