"""The stages that say how strong a commit's evidence is, and that require proof when asked to.

`tested` and `proven` each rest on a test that a runner recorded as passed on this work.
"""

from __future__ import annotations

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from tui_loop.checks import proof
from tui_loop.checks.edit import Edit
from tui_loop.checks.report import CheckResult
from tui_loop.checks.steps import testing_parts
from tui_loop.engine.folders.folder import Folder
from tui_loop.engine.job.edits import edits_of
from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.prompts.notes import is_shared_note
from tui_loop.protocol.events import OLD_CODE, Evidence
from tui_loop.records.checked import ResultsByLine
from tui_loop.toolchains.registry import is_manifest
from tui_loop.toolchains.results import TestResult, TestResults

_UNPROVEN: dict[Evidence, str] = {
    "tested": "its tests pass without the change too, or could not be run without it",
    "checked": "it brings no test that a check ran and passed",
    "unchecked": "there are no checks, so no test ran",
}


async def weigh_evidence(attempt: Attempt) -> Evidence:
    """Return the label for the attempt's candidate, whose checks have run."""
    if not attempt.checked:
        return "checked" if attempt.validated_by else "unchecked"
    return attempt.findings.evidence or await _evidence(attempt)


async def require_proof(attempt: Attempt) -> Failure | None:
    if not attempt.job.run.config.require_proof or attempt.findings.evidence == "proven":
        return None
    if not any(map(proof.changes_code, await edits_of(attempt, attempt.changes.paths))):
        return None
    why = _UNPROVEN[attempt.findings.evidence or "unchecked"]
    if attempt.checked and not any(result.tests for result in attempt.checks.results):
        why += " (no check reported per-test results; a JUnit file would give them)"
    return Failure(
        f"--require-proof is set, and the change is not proven: {why}",
        advice="Add a test that the checks run, and that fails on the last commit's code and "
        "passes on yours. If no test can tell the two apart, report that you are blocked.",
    )


async def _evidence(attempt: Attempt) -> Evidence:
    space, report = attempt.job.space, attempt.checks
    paths = [path for path in attempt.changes.paths if not is_shared_note(path)]
    earlier = await space.checks.memory.results_at(attempt.work.base)
    passed = [each for each in report.results if each.command in report.passed_commands]
    fixed = {each.line: _fixed_tests(each, earlier.get(each.line)) for each in passed}
    may_bring_tests = any(
        proof.belongs_to_tests(path) or proof.holds_own_tests(path) for path in paths
    )
    edits = await edits_of(attempt, paths) if may_bring_tests else []
    edits_tests = any(new and new != old for old, new in map(proof.test_texts, edits))
    if not edits_tests and not any(map(proof.belongs_to_tests, paths)):
        is_proven = bool(paths) and await _fixes_a_test(attempt, fixed, earlier)
        return "proven" if is_proven else "checked"
    inside = [
        replace(e, path=os.path.relpath(space.git.root / e.path, space.project)) for e in edits
    ]
    has_code = any(proof.changes_code(edit) or _is_data(edit.path) for edit in edits)
    label: Evidence = "checked"
    for result in passed:
        if not result.tests:
            continue
        before = earlier.get(result.line)
        own, others = proof.brought_tests(result.tests, before.tests if before else None, inside)
        if own.tests:
            label = "tested"
        own.tests |= fixed[result.line]
        # If no test's own lines changed, then a table or a helper in its file may have.
        tests = own if own.tests else others
        if not has_code or not tests.tests:
            continue
        if await _is_proof(attempt, edits, result.line, tests, must_run=tests is others):
            return "proven"
    return label


async def _fixes_a_test(
    attempt: Attempt, fixed: dict[str, dict[str, TestResult]], earlier: ResultsByLine
) -> bool:
    """Return whether a test failed on the last commit. If no test ran there, find out why."""
    for result in attempt.checks.results:
        if not (result.tests and fixed.get(result.line)):
            continue
        tests = TestResults(result.tests.runner, fixed[result.line])
        if earlier[result.line].tests or await _fails_by_itself(attempt, [], result.line, tests):
            return True
    return False


def _is_data(path: str) -> bool:
    """Return whether a test could read this file, which is neither code nor a test's own."""
    return not (proof.belongs_to_tests(path) or is_manifest(path) or proof.holds_own_tests(path))


def _fixed_tests(now: CheckResult, before: CheckResult | None) -> dict[str, TestResult]:
    """Return the tests that pass now, and that failed, did not load or were not reached before."""
    if before is None or before.passed or not now.tests:
        return {}
    passing = {
        test_id: test
        for test_id, test in now.tests.tests.items()
        if test.status == "passed" and test_id not in now.flaky
    }
    if not before.tests:
        return passing
    failed = set(before.failed_tests)
    unloaded = tuple(each for each in failed if not before.tests.tests[each].name)
    return {
        test_id: test
        for test_id, test in passing.items()
        if test_id in failed or (test_id not in before.tests.tests and test_id.startswith(unloaded))
    }


async def _is_proof(
    attempt: Attempt, edits: list[Edit], line: str, tests: TestResults, *, must_run: bool
) -> bool:
    """Return whether one of the tests fails without the change, and because of that.

    With `must_run`, a test whose file does not load there is not counted as failing. That is for
    old tests, whose file may import the new code only for a new test that was skipped.
    """
    async with _old_code(attempt, edits) as old:
        if old is None:
            return False
        name, item = f"without the change: {line}", attempt.job.item
        result = await old.checks.run_check(item, name, line, scope=OLD_CODE, only=tests)
    # The same tests have just passed in this folder, so the change is all that differs.
    if _fails(result, tests):
        return True
    if must_run or result.passed or not _left_unrun(result, tests):
        return False
    return _did_not_load(result, tests) or await _fails_by_itself(attempt, edits, line, tests)


async def _fails_by_itself(
    attempt: Attempt, edits: list[Edit], line: str, tests: TestResults
) -> bool:
    """Return whether the tests' own step fails on the old code, where the check stopped early.

    Its output does not say whether they did not compile, or a linter stopped it, or the runner
    did not know their names. So the step runs alone, with all its tests.
    """
    clean = attempt.job.space.clean
    for part in testing_parts(line, clean.project):
        if part != line:
            with_change = await clean.checks.try_unseen(part, only=tests)
            if not with_change.passed or _left_unrun(with_change, tests) == set(tests.tests):
                continue
        async with _old_code(attempt, edits) as old:
            if old is None:
                return False
            result = await old.checks.try_unseen(part)
        ran_nothing = not result.passed and not (result.tests and result.tests.tests)
        return ran_nothing or _fails(result, tests) or _did_not_load(result, tests)
    return False


@asynccontextmanager
async def _old_code(attempt: Attempt, edits: list[Edit]) -> AsyncIterator[Folder | None]:
    """Yield the clean folder with the old code and the new tests; None if that cannot be set up."""
    candidate, old, item = attempt.work, attempt.job.space.clean, attempt.job.item
    kept = [e.path for e in edits if proof.belongs_to_tests(e.path) or is_manifest(e.path)]
    if await old.hold(candidate.base, await candidate.tree_with_only(kept), item):
        yield None
    else:
        _add_tests_beside_code(old, [edit for edit in edits if edit.path not in kept])
        yield old
    await old.hold(candidate.base, candidate.tree, item)


def _add_tests_beside_code(old: Folder, edits: list[Edit]) -> None:
    for edit in edits:
        if (text := proof.old_code_with_new_tests(edit)) is not None:
            file = old.git.root / edit.path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink(missing_ok=True)  # it may be a link
            file.write_text(text, encoding="utf-8", errors="replace")


def _fails(result: CheckResult, tests: TestResults) -> bool:
    return not result.passed and any(each in tests.tests for each in result.failed_tests)


def _left_unrun(result: CheckResult, tests: TestResults) -> set[str]:
    return set(tests.tests).difference(result.tests.tests if result.tests else ())


def _did_not_load(result: CheckResult, tests: TestResults) -> bool:
    """Return whether one of the tests did not run, since the runner hung or failed to load it."""
    ran = result.tests.tests if result.tests else {}
    has_unloaded = any(not ran[each].name for each in result.failed_tests)
    return (has_unloaded or result.timed_out) and bool(_left_unrun(result, tests))
