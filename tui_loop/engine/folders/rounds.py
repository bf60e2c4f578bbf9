"""One round of the checks: a failure must repeat and be new before the work is blamed."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from tui_loop.checks.changed_failures import changed_failures
from tui_loop.checks.report import CheckComparison, CheckReport, CheckResult, compare, lost_tests
from tui_loop.engine.folders.control import ControlRun, LastCommit, set_scene
from tui_loop.engine.folders.failure import Failure
from tui_loop.engine.folders.folder import Folder
from tui_loop.errors import Stop
from tui_loop.files import decode, read_text
from tui_loop.protocol.events import StateChanged
from tui_loop.records.checked import ResultsByLine
from tui_loop.repo import shelf
from tui_loop.repo.changes import Changes
from tui_loop.repo.history import History
from tui_loop.text import listing, one_line, plural, trim
from tui_loop.toolchains.results import TestResult, TestResults, is_named_in
from tui_loop.toolchains.sources import source_of

_MOST_RERUN = 50  # with more failed tests than this, the whole check runs again
_SLOW = 5  # seconds of a check, from which other work should not wait for it

# No failure of the work: the last commit failed too, and that has passed or changed.
CHECK_AGAIN = Failure("The work must be checked again")


async def check_commit(folder: Folder, commit: str, item: str = "") -> Failure | None:
    """Run every check whole on a commit, unless they have just passed there. Remember a pass."""

    async def last_checked() -> str:
        return folder.checks.memory.known.commit

    await folder.reset(commit)
    if await folder.checks.memory.passed_on(commit, folder.checks.commands, None):
        return None
    failure: Failure | None = CHECK_AGAIN
    while failure is CHECK_AGAIN:
        round_ = CheckRound(folder, commit, item, last_commit=last_checked)
        failure = await folder.hold(commit, commit, item) or await round_.run()
    if failure:
        return failure
    if await folder.rewritten(commit) == commit:
        folder.checks.memory.note(round_.report, commit)
    return None


def only_old_failures(what: str, failure: Failure) -> Stop:
    """Return the end of a run whose work was held back only by the starting checks' failures."""
    return Stop(
        f"{what} is not committed. {failure.reason}.\n"
        "Fix that, or run again with --accept-failures to commit work that adds no new failure."
    )


class CheckRound:
    """Runs every check on the tree as it is. `report` then says what ran, and what was excused."""

    def __init__(
        self,
        folder: Folder,
        base: str,
        item: str = "",
        *,
        changes: Changes | None = None,
        task: str = "",
        narrow: bool = False,
        is_judged: bool = False,
        last_commit: LastCommit | None = None,
        on_slow_check: Callable[[CheckReport], None] | None = None,
    ) -> None:
        """Prepare a round in a folder whose files are those of `base`, with `changes`.

        `task` is the text of what was asked: a test that it names is never excused.

        `is_judged` says that a later stage takes any missing test to the judge.

        `last_commit` gives the commit for a control run. Without it the folder is never reset.

        `on_slow_check` gets the results so far, when a slow check begins whole on a green base.
        """
        self._folder = folder
        self._last_commit = last_commit
        self._on_slow_check = on_slow_check
        self._base = base
        self._checks = checks = folder.checks
        self._run = folder.run
        self._item = item
        self._changes = changes or Changes()
        self._task = task
        self._narrow = narrow
        self._count_missing = not (is_judged and checks.memory.known.accepted)
        self._before: ResultsByLine = {}
        root = checks.git.root
        self._changed = {os.path.relpath(root / p, checks.project): p for p in self._changes.paths}
        self.report = CheckReport()

    async def survey(self) -> None:
        """Run every check to its end, whatever fails, to learn the state of the project."""
        self._run.emit(StateChanged("checking", self._item))
        for line in self._checks.commands:
            self.report.results.append(await self._with_second_chance(line, line, "start"))

    async def run(self, known: Sequence[CheckResult] = ()) -> Failure | None:
        """Run the checks in order, up to the first failure that the last commit did not have.

        `known` has the results of those that have just run whole here, and do not run again.
        """
        by_line = {result.line: result for result in known}
        self._run.emit(StateChanged("checking", self._item))
        self._before = await self._checks.memory.results_at(self._base)
        old = None
        for line in self._checks.commands:
            result = by_line.get(line) or await self._check(line)
            self.report.results.append(result)
            failure = self._failure(result)
            if failure and not failure.only_old:
                return CHECK_AGAIN if await self._fails_without_the_work(result) else failure
            old = old or failure
        self._checks.shared.waits.pop(self._item, None)
        return old

    @property
    def changed_failures(self) -> dict[str, str]:
        """The excused tests and checks that print something new, each with that."""
        changed: dict[str, str] = {}
        for result in self.report.results:
            if result.excused:
                changed |= changed_failures(result, self._before[result.line])
        return changed

    def _was_red(self, line: str) -> bool:
        return line in self._before and not self._before[line].passed

    async def _check(self, line: str) -> CheckResult:
        may_narrow = self._narrow and not self._was_red(line)
        if may_narrow and (narrowed := await self._checks.narrowed(line, self._changes)):
            result = await self._with_second_chance(line, narrowed, "targeted")
            if not (result.passed and result.code):  # that is: unless it found no tests
                return result
        is_slow = self._checks.shared.seconds.get(line, 0) >= _SLOW
        if self._on_slow_check and is_slow and not any(map(self._was_red, self._before)):
            self._on_slow_check(self.report)
        return await self._with_second_chance(line, line, "full")

    async def _once(
        self, line: str, command: str, scope: str, *, alone: bool = False
    ) -> CheckResult:
        began = time.monotonic()
        result = await self._checks.run_check(
            self._item,
            line,
            command,
            scope=scope,
            alone=alone,
            thorough=scope == "start" or self._was_red(line),
            is_excused=lambda result: (
                self._checks.memory.known.accepted and self._compare(result).excusable
            ),
        )
        if result.passed and result.is_whole:
            self._checks.shared.seconds[line] = time.monotonic() - began
        return result

    async def _with_second_chance(self, line: str, command: str, scope: str) -> CheckResult:
        """Run the check. If it fails in a new way, run it again with no other check going."""
        result = await self._once(line, command, scope)
        was_shared = self._checks.ran_beside_another
        if not self._is_new_failure(result):
            return result
        # The starting checks are compared elsewhere, which also shows what does not repeat.
        suspects = self._failed_tests(result)
        if scope == "start" and not suspects:
            return result
        if not was_shared and (result.timed_out or await self._has_own_test(result, suspects)):
            return result
        if was_shared:
            text = f"`{one_line(line, 200)}` failed beside another check. It runs again by itself."
            self._run.notice(text, item=self._item)
        if suspects and len(suspects.tests) <= _MOST_RERUN:
            rerun = await self._checks.run_check(
                self._item, line, command, scope="rerun", only=suspects, alone=True
            )
            if not _all_pass(suspects, rerun):
                return result
        if self._last_commit:
            await self._start_afresh(line)
        again = await self._once(line, command, scope, alone=True)
        if suspects and _all_pass(suspects, again):
            again.flaky = list(suspects.tests)
            self._tell_of_flaky(again.flaky, was_shared)
        elif not suspects and not self._is_new_failure(again):
            again.flaky = [line]
            self._tell_of_flaky(again.flaky, was_shared)
        return again

    async def _start_afresh(self, line: str) -> None:
        """Undo what the check wrote, since a pass that needs that would not repeat in a clone."""
        folder = self._folder
        given = await shelf.snapshot(folder.git, [])
        folder.note_kept(given)
        await set_scene(folder, self._base, given, line)

    def _tell_of_flaky(self, names: list[str], was_shared: bool) -> None:
        text = f"Flaky: {listing(names, 5)} failed, and then passed with nothing changed."
        self._run.notice(text, "warning", item=self._item, summary=True, once=True, names=names)
        if was_shared:
            self._run.check_slots.take_turns()
            text = "Checks take turns from now on, since they may share a port or a database."
            self._run.notice(text, "warning", summary=True, once=True)

    def _is_new_failure(self, result: CheckResult) -> bool:
        """Return whether the check fails in a way that is not known of the last commit."""
        if result.passed or result.excused:
            return False
        comparison = self._compare(result)
        return bool(comparison.new) or not (
            comparison.only_old or comparison.named or comparison.missing
        )

    def _failed_tests(self, result: CheckResult) -> TestResults | None:
        """Return the new failures, if the check names each of them."""
        if not result.tests:
            return None
        failed = {each: result.tests.tests[each] for each in self._compare(result).new}
        if not failed or not all(test.name for test in failed.values()):
            return None
        return TestResults(result.tests.runner, failed)

    async def _has_own_test(self, result: CheckResult, failed: TestResults | None) -> bool:
        """Return whether the work wrote one of these tests. It answers for that, flaky or not."""
        if not failed:
            return False
        before = self._before.get(result.line)
        for test_id, test in failed.tests.items():
            if before and before.tests and test_id not in before.tests.tests:
                return True
            if await self._was_edited(test):
                return True
        return False

    async def _fails_without_the_work(self, result: CheckResult) -> bool:
        """Make a control run, unless all that fails is what the work has touched."""
        is_known = result.line in self._checks.memory.known.latest  # or the work has added it
        if not (self._last_commit and is_known and self._is_new_failure(result)):
            return False
        untouched = None
        if failed := self._failed_tests(result):
            some = list(failed.tests.items())[:_MOST_RERUN]
            tests = {each: test for each, test in some if not await self._was_edited(test)}
            if not tests:
                return False
            untouched = TestResults(failed.runner, tests)
        control = ControlRun(
            self._folder, self._base, self._item, result.line, untouched, self._last_commit
        )
        return await control.clears_the_work()

    async def _was_edited(self, test: TestResult) -> bool:
        git = self._checks.git
        for name, path in self._changed.items():
            if test.file in ("", name) and not name.endswith(".md"):
                now = source_of(test, read_text(git.root / path))
                if now or test.file:
                    old = decode(await History(git).file("HEAD", path) or b"")
                    if not now or now != source_of(test, old):
                        return True
        return False

    def _compare(self, result: CheckResult) -> CheckComparison:
        before = self._before.get(result.line)
        return compare(result, before, self._task, count_missing=self._count_missing)

    def _failure(self, result: CheckResult) -> Failure | None:
        if result.excused:
            return None
        if result.passed:
            return self._passed_by_losing_tests(result) if self._count_missing else None
        comparison = self._compare(result)
        own = comparison.new + comparison.named
        failure = self._checks.failure_of(result, own)
        if comparison.missing and not own:
            return _missing(result, comparison.missing)
        if comparison.new_findings:
            return replace(failure, detail=_new_findings_first(comparison, failure.detail))
        if not comparison.only_old:
            return failure
        return Failure(
            f"{failure.reason}, as it did before this work began",
            failure.detail,
            "Nothing is committed while a check fails. Fix it if that belongs to the task.",
            only_old=True,
        )

    def _passed_by_losing_tests(self, result: CheckResult) -> Failure | None:
        """Return a failure if a check with accepted failures passes because it lost those tests."""
        before = self._before.get(result.line)
        if not (
            self._checks.memory.known.accepted and before and before.tests and not before.passed
        ):
            return None
        tests = before.tests.tests
        lost = [e for e in lost_tests(result, before) if not is_named_in(self._task, e, tests[e])]
        return _missing(result, lost) if lost else None


def _all_pass(wanted: TestResults, result: CheckResult) -> bool:
    passed = set(result.tests.with_status("passed")) if result.tests else set()
    return result.passed or passed.issuperset(wanted.tests)


def _new_findings_first(comparison: CheckComparison, output: str) -> str:
    """Return a check's output for a retry. Among many old findings, a new one may be cut out."""
    new = trim("\n".join(comparison.new_findings), 6000)
    whole = trim(output, 6000)
    return f"New, or more frequent than before this work:\n{new}\n\nThe whole output:\n{whole}"


def _missing(result: CheckResult, lost: list[str]) -> Failure:
    return Failure(
        f"The check `{one_line(result.line, 200)}` no longer runs {plural(len(lost), 'test')}",
        "\n".join(f"MISSING {each}" for each in lost[:100]),
        "Those tests ran before this work, and are now gone or skipped. Bring them back.",
    )
