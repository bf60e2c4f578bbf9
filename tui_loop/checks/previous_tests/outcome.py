"""Which failures of the previous tests, run on the new code, count against a change."""

from __future__ import annotations

from tui_loop.checks.findings import new_findings
from tui_loop.checks.previous_tests.changes import CheckEdits, PreviousTests
from tui_loop.checks.report import CheckResult
from tui_loop.toolchains.results import TestResult
from tui_loop.toolchains.sources import blocks_of


def counted_failures(
    result: CheckResult,
    now: CheckResult,
    before: CheckResult | None,
    change: CheckEdits,
    previous: PreviousTests,
) -> list[str] | None:
    """Return the old tests that fail; none, if the check names none; None, if it passes.

    `result` is the run of the previous tests. `now` is the same check on the work as it is, and
    `before` on the last commit.
    """
    if result.passed:
        return None
    if not result.tests or not result.failed_tests:
        known = [*now.findings, *(before.findings if before else ())]
        is_excused = now.excused and result.tells_every_failure
        return None if is_excused and not new_findings(result.findings, known) else []
    old = before.tests.tests if before and before.tests else {}
    excused = set(now.failed_tests)

    def counts(test_id: str, test: TestResult) -> bool:
        if test_id in excused:
            return False
        if test_id == "coverage threshold":  # the new tests, which cover the new code, are gone
            return previous.all_checks or now.line in previous.lines
        # A new test may need the new fixtures and settings. An unknown id does not make it new.
        return test_id in old or not _is_written_by(change, test)

    failing = [each for each in result.failed_tests if counts(each, result.tests.tests[each])]
    if not failing and result.tells_every_failure:
        return None
    return failing


def _is_written_by(change: CheckEdits, test: TestResult) -> bool:
    """Return whether the change adds this test's file, or adds the test to a file."""
    if test.file in change.edits and change.edits[test.file].before is None:
        return True
    if not test.name:
        return False
    edits = [edit for edit in change.edits.values() if test.file in ("", edit.path)]
    if any(blocks_of(test, edit.before or "") for edit in edits):
        return False
    return any(blocks_of(test, edit.after or "") for edit in edits)
