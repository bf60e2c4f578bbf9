"""Checking the new code with the tests, settings and scripts as they were on the last commit."""

from __future__ import annotations

import os
from dataclasses import replace

from tui_loop.checks import proof
from tui_loop.checks.edit import Edit
from tui_loop.checks.previous_tests import settings, signs
from tui_loop.checks.previous_tests.changes import CheckEdits, PreviousTests, may_be_a_check_file
from tui_loop.checks.previous_tests.outcome import counted_failures
from tui_loop.checks.previous_tests.rows import only_adds_cases
from tui_loop.checks.purpose import purpose_of
from tui_loop.checks.report import CheckResult
from tui_loop.checks.select import is_pytest
from tui_loop.engine.folders.folder import Folder
from tui_loop.engine.job.edits import edits_of
from tui_loop.engine.job.findings import PreviousTestRun
from tui_loop.engine.job.job import Attempt
from tui_loop.engine.job.judgment import Concerns
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.records.checked import ResultsByLine
from tui_loop.repo.contents import tracked_files
from tui_loop.text import listing, one_line, trim
from tui_loop.toolchains.registry import has_role
from tui_loop.toolchains.results import TestResult, TestResults
from tui_loop.toolchains.sources import blocks_of

_FAILURES_TOLD = 2500  # characters for one check; the judge can run the tests itself


async def examine(attempt: Attempt, folder: Folder) -> Concerns:
    """Look for signs of a shortcut. If check files changed, run the previous tests here."""
    change, findings = await _check_edits(attempt), attempt.findings
    earlier = await attempt.job.space.checks.memory.results_at(attempt.work.base)
    reasons: list[str] = []
    for result in attempt.checks.results:
        reasons += signs.signs_in_results(result, earlier.get(result.line), change)
    reasons += signs.signs(change)
    ran = findings.previous_tests or await _run_previous_tests(attempt, change, earlier, folder)
    findings.add(ran)
    old = ran.concerns
    return Concerns((*reasons, *old.reasons), old.failures)


async def _run_previous_tests(
    attempt: Attempt, change: CheckEdits, earlier: ResultsByLine, old: Folder
) -> PreviousTestRun:
    space, previous = attempt.job.space, change.previous_tests()
    changed = _with_new_expectations(space, change, previous)
    runs = [
        (now, earlier.get(now.line), tests)
        for now in attempt.checks.results
        # A check that the attempt brought has no old form.
        if now.line in change.called and (now.passed or now.excused)
        if (tests := _what_to_run(space, previous, now, earlier.get(now.line))) is not None
    ]
    if not runs:
        return PreviousTestRun(Concerns(), changed)
    files, reasons, failures = listing(previous.paths, 5), [], []
    space.mark_for_reset(old)
    tree = await _tree_for(attempt, previous)
    if failure := await old.hold(attempt.work.base, tree, attempt.job.item):
        why = one_line(failure.reason, 200)
        reason = f"the checks could not be run with the old {files} ({why})"
        return PreviousTestRun(Concerns((reason,)), changed)
    _write_texts(old, previous)
    for now, before, tests in runs:
        result = await old.checks.run_check(
            attempt.job.item,
            f"previous tests: {now.line}",
            now.line,
            scope="previous tests",
            thorough=True,
            only=tests,
        )
        if (failing := counted_failures(result, now, before, change, previous)) is not None:
            failure = old.checks.failure_of(result, failing)
            which = f" ({one_line(listing(failing, 3), 300)})" if failing else ""
            line = one_line(now.line, 100)
            reasons.append(f"`{line}` fails with the old {files}{which}")
            detail = trim(failure.detail, _FAILURES_TOLD)
            if result.tests and failing:
                detail = result.tests.describe(failing, _FAILURES_TOLD)
            failures.append(f"With the old {files}: {failure.reason}.\n{detail}")
    if reasons:  # so a row that was added may have been part of what a test expects
        changed = tuple(previous.paths)
    return PreviousTestRun(Concerns(tuple(reasons), tuple(failures)), changed)


def _with_new_expectations(
    space: Workspace, change: CheckEdits, previous: PreviousTests
) -> tuple[str, ...]:
    """Return the changed check files to name in the report, if the previous tests pass."""
    as_before = {
        edit.path
        for edit in previous.test_edits
        if edit.path in change.edits and only_adds_cases(edit.path, *proof.test_texts(edit))
    }
    linted = {p for p in previous.rewritten if settings.only_adjusts_linters(change.edits[p])}
    if linted and all(_only_runs_tests(line, space) for line in change.called):
        as_before |= linted
    return tuple(path for path in previous.paths if path not in as_before)


def _only_runs_tests(line: str, space: Workspace) -> bool:
    purpose = purpose_of(line, space.project)
    return purpose.kinds == {"test"} and not purpose.runs_other_programs


async def _check_edits(attempt: Attempt) -> CheckEdits:
    space, changes = attempt.job.space, attempt.changes
    new = (p for p in changes.added if has_role(p, "code") or may_be_a_check_file(p))
    edits = await edits_of(attempt, [*changes.modified, *changes.deleted, *new])
    edits = [replace(edit, path=_in_project(space, edit.path)) for edit in edits]
    old_folders: set[str] = set()
    if any(e.before is None and "/" in e.path and may_be_a_check_file(e.path) for e in edits):
        for path in await tracked_files(space.git):
            folder = _in_project(space, path)
            while (folder := os.path.dirname(folder)) and folder not in old_folders:
                old_folders.add(folder)
    return CheckEdits(space.clean.project, list(space.checks.fixed.values()), edits, old_folders)


def _in_project(space: Workspace, path: str) -> str:
    root = space.git.root
    return path if root == space.project else os.path.relpath(root / path, space.project)


def _what_to_run(
    space: Workspace, previous: PreviousTests, now: CheckResult, before: CheckResult | None
) -> TestResults | None:
    """Return the check's tests that must run again. With none in it, the whole check must."""
    whole = TestResults("")
    if before and before.passed and before.code:  # pytest found no tests, so there were none
        return None
    if previous.all_checks or now.line in previous.lines:
        return whole
    if not previous.all_tests and not previous.test_edits:
        return None
    if not before or not before.tests:
        kinds = purpose_of(now.line, space.project).kinds
        return whole if now.tests or not kinds or "test" in kinds else None
    if previous.all_tests or not (before.tests.complete and before.tests.names_every_test):
        return whole
    chosen: dict[str, TestResult] = {}
    by_file = is_pytest(now.line) or before.tests.runner == "jest"
    for edit in previous.test_edits:
        tests = {each: test for each, test in before.tests.tests.items() if _is_in(test, edit)}
        if not tests and not signs.has_tests(edit.path, edit.before):
            return whole  # it is a helper, which any test may use
        if tests and by_file and all(test.file for test in tests.values()):
            tests = {edit.path: TestResult("passed", file=edit.path)}
        chosen |= tests
    names_files = any(test.file for test in before.tests.tests.values() if test.name)
    if not chosen:  # the check leaves those files out, or names their tests in another way
        return None if names_files and by_file else whole
    return TestResults(before.tests.runner, chosen)


def _is_in(test: TestResult, edit: Edit) -> bool:
    if test.file:
        return test.file == edit.path
    return bool(test.name and blocks_of(test, proof.test_texts(edit)[0]))


async def _tree_for(attempt: Attempt, previous: PreviousTests) -> str:
    """Return the git tree of the work without its changes to the files that go back whole."""
    space, restored = attempt.job.space, {edit.path for edit in previous.restored}
    kept = [path for path in attempt.changes.paths if _in_project(space, path) not in restored]
    return await attempt.work.tree_with_only(kept)


def _write_texts(old: Folder, previous: PreviousTests) -> None:
    """Write the files that no commit holds in their old form."""
    for path, text in previous.rewritten.items():
        file = old.project / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)  # it may be a link
        file.write_text(text, encoding="utf-8", errors="replace")
