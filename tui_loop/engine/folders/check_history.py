"""Remembering what the checks said of each commit, so that later results can be compared."""

from __future__ import annotations

import os
from collections.abc import Iterator

from msgspec.structs import replace

from tui_loop.checks.report import CheckReport, CheckResult, carried_forward
from tui_loop.engine.run.run import Run
from tui_loop.records import checked
from tui_loop.records.checked import ResultsByLine, StoredChecks
from tui_loop.repo.git import Git
from tui_loop.repo.history import History


class CheckMemory:
    """The results that this run knows, and those that earlier runs have stored."""

    def __init__(self, run: Run, git: Git) -> None:
        self.known = run.known_results
        self._run = run
        self._in_a_copy = not run.config.in_place
        self._git = git
        self._folder = os.path.relpath(run.project, run.git.root)
        self._state_dirs = list(dict.fromkeys([git.state_dir, run.checkout.git.state_dir]))
        self._passed: tuple[str, CheckReport] | None = None  # the latest commit that did

    @property
    def _confined(self) -> bool:
        return self._run.config.confines_checks  # an answer at the start can change it

    @property
    def accepted_failures(self) -> list[str]:
        """The tests, and the checks with no per-test results, that may go on failing."""
        results = self.known.latest.values()
        red = [result for result in results if not result.passed and result.tells_every_failure]
        names = (name for result in red for name in result.failed_tests or [result.line])
        return list(names) if self.known.accepted else []

    def _stored(self, lines: list[str]) -> Iterator[StoredChecks]:
        for stored in filter(None, map(checked.load, self._state_dirs)):
            if stored.project == self._folder and [each.line for each in stored.results] == lines:
                yield stored

    async def is_green(self, commit: str, lines: list[str]) -> bool:
        """Return whether these checks are known to pass on this commit's tree."""
        for stored in (each for each in self._stored(lines) if each.green):
            if self._confined and not stored.confined:
                continue
            if self._in_a_copy and not stored.in_a_copy:
                continue
            if stored.had_every_variable and self._run.variables.undecided:
                continue
            if stored.commit == commit or await self._differences(stored.commit, commit) == []:
                self.known.note(commit, {result.line: result for result in stored.results})
                self._passed = commit, CheckReport(list(stored.results))
                return True
        return False

    async def passed_on(
        self, commit: str, lines: list[str], plan: str | None
    ) -> CheckReport | None:
        """Return the results, if these checks have just passed whole on this commit's files.

        The plan at that path does not count, and nor does a failure that was excused.
        """
        if self._passed is None:
            return None
        passed, report = self._passed
        if [result.line for result in report.results] != lines:
            return None
        if passed == commit:
            return report
        changed = await self._differences(passed, commit)
        if changed is None or set(changed) - {plan}:
            return None
        return report

    def load_last_results(self, lines: list[str]) -> None:
        """Go on from the results that an earlier run left, whatever they are."""
        if stored := next(self._stored(lines), None):
            self.known.note(stored.commit, {result.line: result for result in stored.results})

    def unconfined_results(self, commit: str, lines: list[str]) -> ResultsByLine:
        """Return what an earlier run without a sandbox found on this commit, if one did."""
        for stored in self._stored(lines):
            if stored.commit == commit and not stored.confined:
                return {result.line: result for result in stored.results}
        return {}

    def with_unrun_tests(self, report: CheckReport, parent: str) -> ResultsByLine:
        """Return the report's results, with the parent's for the tests that it did not run."""
        before = self.known.at(parent) or self.known.latest
        return {each.line: carried_forward(each, before.get(each.line)) for each in report.results}

    def note(self, report: CheckReport, commit: str, *, parent: str = "") -> None:
        """Record the results of the checks on this commit's tree."""
        by_line = self.with_unrun_tests(report, parent)
        if parent:  # a lane may still be working on it
            self.known.note(parent, self.known.at(parent) or self.known.latest, newest=False)
        self.known.note(commit, by_line)
        results = list(by_line.values())
        green = report.is_green and all(result.is_whole for result in results)
        if all(each.is_whole and (each.passed or each.excused) for each in results):
            self._passed = commit, CheckReport(results)
        stored = StoredChecks(commit, self._folder, results, green, self._confined, self._in_a_copy)
        stored.had_every_variable = False
        checked.save(self._git.state_dir, stored)

    async def results_at(self, commit: str) -> ResultsByLine:
        """Return the results of this commit, or else the newest that are known."""
        known = self.known
        if (results := known.at(commit)) is not None:
            return results
        results = known.latest
        if commit and any(result.tests for result in results.values()):
            # The person has committed since, and may have removed tests.
            paths = await self._differences(known.commit, commit) or []
            files = {os.path.relpath(path, self._folder) for path in paths if path[-3:] != ".md"}
            if files:
                results = {line: _never_lost_in(result, files) for line, result in results.items()}
            known.note(commit, results, newest=False)
        return results

    async def _differences(self, old: str, new: str) -> list[str] | None:
        return await History(self._git).changed_between(old, new)


def _never_lost_in(result: CheckResult, files: set[str]) -> CheckResult:
    """Return the result, changed so that no test of these files can count as lost."""
    if not result.tests:
        return result
    tests = dict(result.tests.tests)
    for test_id, test in result.tests.tests.items():
        if not test.file or test.file in files:
            tests[test_id] = replace(test, name="")
    return replace(result, tests=replace(result.tests, tests=tests))
