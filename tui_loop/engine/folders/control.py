"""The control run: does a failed check fail on the last commit too, without the work?"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from itertools import takewhile

from tui_loop.checks.report import CheckResult, compare
from tui_loop.engine.folders.folder import Folder
from tui_loop.errors import Paused
from tui_loop.protocol.events import StateChanged
from tui_loop.repo import shelf
from tui_loop.secret_filter import mask
from tui_loop.text import duration, last_lines, listing, one_line
from tui_loop.toolchains.results import TestResults

LastCommit = Callable[[], Awaitable[str]]

_MOST_WAITS = 10  # about half an hour, with the default first wait
_MOST_WAITS_FOR_A_COMMIT = 2  # a broken commit does not fix itself
_LONGEST_WAIT = 300


async def set_scene(folder: Folder, base: str, tree: str, line: str) -> None:
    """Put the folder in the state in which this check first meets the tree.

    What an earlier run of it has left is gone. The checks before it run, as one may be a build.
    """
    await folder.hold(base, tree)
    for earlier in takewhile(lambda each: each != line, folder.checks.commands):
        await folder.checks.try_unseen(earlier, alone=True)


class ControlRun:
    """One failed check, tried on commits that lack the work. No remembered result replaces it."""

    def __init__(
        self,
        folder: Folder,
        base: str,
        item: str,
        line: str,
        tests: TestResults | None,
        last_commit: LastCommit,
    ) -> None:
        """`tests` are those that failed, if the check names them."""
        self._folder = folder
        self._run = folder.run
        self._base = base
        self._item = item
        self._line = line
        self._tests = tests
        self._last_commit = last_commit
        self._awaited = folder.checks.shared.awaited
        self._name = f"`{one_line(line, 200)}`"

    @property
    def _before(self) -> CheckResult:
        """The check's result on the last commit that this run has checked."""
        return self._folder.checks.memory.known.latest[self._line]

    async def clears_the_work(self) -> bool:
        """Return whether the last commit failed too, so that the work is to be checked again.

        It returns only when that can succeed. If the failure lasts, it raises Paused.
        """
        folder = self._folder
        given = await shelf.snapshot(folder.git, [])
        rewritten = await folder.rewritten(given)
        folder.note_kept(given)
        self._run.notice(f"Trying {self._name} on the last commit, to compare.", item=self._item)
        is_cleared = await self._wait_while_red()
        await folder.hold(self._base, rewritten)
        return is_cleared

    async def _wait_while_red(self) -> bool:
        was_red = False
        while True:
            commit = await self._last_commit()
            result = await self._try_on(commit)
            if not self._is_red(result):
                break
            was_red = True
            if not await self._was_broken_by_a_commit(commit):
                cause = "It did not earlier, so a service or something on this machine may be down"
                await self._wait(result, cause, _MOST_WAITS)
            elif await self._accept(commit):
                return True
            else:
                cause = f"A commit that was made during the run broke it, {commit[:7]} or before"
                await self._wait(result, cause, _MOST_WAITS_FOR_A_COMMIT)
        if was_red and self._line in self._awaited:
            self._awaited.remove(self._line)
            text = f"{self._name} passes on the last commit again. Going on."
            self._run.notice(text, item=self._item, topic="resumed", summary=True)
        return was_red

    async def _try_on(self, commit: str, *, whole: bool = False) -> CheckResult:
        line, only = self._line, self._tests
        known = self._before.tests.tests if self._before.tests else {}
        if whole or (only and not only.tests.keys() <= known.keys()):
            only = None  # a runner may refuse to start if it is given a test that is not there
        await set_scene(self._folder, self._base, commit, line)
        return await self._folder.checks.try_unseen(line, alone=True, only=only, thorough=whole)

    def _is_red(self, result: CheckResult) -> bool:
        if result.passed:
            return False
        if self._tests:
            return any(name in self._tests.tests for name in self._newly_failing(result))
        return not compare(result, self._before, "", count_missing=False).only_old

    def _newly_failing(self, result: CheckResult) -> list[str]:
        return sorted(set(result.failed_tests) - set(self._before.failed_tests))

    async def _was_broken_by_a_commit(self, commit: str) -> bool:
        """Return whether the check still passes on the last commit that this run has checked."""
        checked = self._folder.checks.memory.known.commit
        if checked == commit or self._is_red(await self._try_on(checked)):
            return False
        return self._is_red(await self._try_on(commit))  # or a service has just come back

    async def _accept(self, commit: str) -> bool:
        """Accept the commit's failures as those of the start are, if the person allows that."""
        known, waits = self._folder.checks.memory.known, self._folder.checks.shared.waits
        if not known.accepted or waits[self._item] >= _MOST_WAITS:
            return False
        result = await self._try_on(commit, whole=True)
        if not result.tells_every_failure:
            return False
        waits[self._item] += 1
        known.note(commit, {**known.latest, result.line: result})
        self._run.warn(
            f"A commit that was made during the run broke {self._name}, {commit[:7]} or before. "
            "Its failures are accepted, and no task is blamed for them."
        )
        return True

    async def _wait(self, result: CheckResult, cause: str, most: int) -> None:
        run, checks = self._run, self._folder.checks
        count = checks.shared.waits[self._item]
        checks.shared.waits[self._item] += 1
        told = f"{self._name} fails on the last commit too, so no task is blamed. {cause}."
        if failing := self._newly_failing(result):
            told += f" Failing: {one_line(listing(failing, 5), 500)}."
        if count >= most:
            output = last_lines(checks.failure_of(result).detail, 20)
            raise Paused(f"Paused: {told} Fix that. {run.resume_hint}\n{output}".strip())
        wait = min(run.config.timeouts.backoff * 2**count, _LONGEST_WAIT)
        if self._line not in self._awaited:
            self._awaited.add(self._line)
            text = f"{told} The run waits, and tries again."
            if not failing and (end := last_lines(mask(result.output), 3).strip()):
                text += f" Its output ends: {one_line(end, 500)}"
            run.notice(text, "warning", topic="needed", summary=True)
        run.require_budget(time.time() + wait)
        run.notice(f"Trying {self._name} again in {duration(wait)}.", item=self._item)
        detail = f"{self._name} fails on the last commit"
        run.emit(StateChanged("retrying", self._item, time.time() + wait, detail))
        await asyncio.sleep(wait)
        run.emit(StateChanged("checking", self._item))
