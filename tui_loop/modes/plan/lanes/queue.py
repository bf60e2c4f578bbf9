"""The queue that checks and lands every lane's work, the way a merge queue does.

A finished result is stacked on those ahead of it and checked at once, in its own lane. If they all
land, it lands too, exactly as it was checked. If one drops out, those behind are checked again.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from tui_loop.engine.job import exact
from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.engine.job.pipeline import prepare, verify
from tui_loop.engine.run.run import Run
from tui_loop.errors import SetupFault, Stop
from tui_loop.modes.plan.lanes.branch import MainBranch
from tui_loop.modes.plan.lanes.landing import SAVED_MEANWHILE
from tui_loop.modes.plan.lanes.order import LandingOrder, QueueEntry
from tui_loop.modes.plan.lanes.work import LaneWork
from tui_loop.process.child import uninterrupted
from tui_loop.protocol.events import Asked, Event, SessionStarted
from tui_loop.records.checked import ResultsByLine
from tui_loop.text import listing

_MOST_TRIES = 20  # to land one attempt, while the checkout keeps changing
_AGAIN = Failure("The work must be stacked again")
_CONFLICT = Failure("The work conflicts with what is ahead of it")
_COMBINED = (
    "Even if it passed alone, it has to pass with the tasks that have landed since it began. The "
    "tree now has them."
)


class _OutdatedError(Exception):
    """The work under a stack has changed, so checking that stack any further tells nothing."""


class Queue:
    def __init__(self, run: Run, branch: MainBranch) -> None:
        self._branch = branch
        self._order = LandingOrder()
        self._candidates: dict[str, _Candidate] = {}  # by item
        run.subscribe(self._note_slow_work)

    async def deliver(self, attempt: Attempt) -> Failure | None:
        """Send the attempt through the pipeline on top of those ahead of it, and commit it."""
        if failure := await prepare(attempt):
            return failure
        job = attempt.job
        candidate = self._candidates[job.item] = _Candidate(attempt, self._branch, self._order)
        try:
            return await candidate.land()
        except BaseException:
            # What is kept on a ref should not stand on work that may never land.
            if job.space.journal.entry and job.space.journal.entry.phase != "commit":
                with suppress(Stop, OSError):
                    await uninterrupted(candidate.work.go_back())
            raise
        finally:
            del self._candidates[job.item]

    def end_job(self, item: str) -> None:
        """Free the files that the job had reserved after a conflict."""
        self._order.release(item)

    def _note_slow_work(self, event: Event) -> None:
        if isinstance(event, SessionStarted | Asked):
            item = event.question.item if isinstance(event, Asked) else event.item
            if candidate := self._candidates.get(item):
                candidate.step_aside()


class _Candidate:
    """One attempt on its way through the queue. It may join the queue several times."""

    def __init__(self, attempt: Attempt, branch: MainBranch, order: LandingOrder) -> None:
        self.work = LaneWork(attempt, branch)
        self._attempt = attempt
        self._item, self._label = attempt.job.item, attempt.job.label
        self._checks = attempt.job.space.checks
        self._memory = self._checks.memory
        self._branch = branch
        self._order = order
        self._verifying: QueueEntry | None = None
        self._has_stepped_aside = False
        self._was_checked = False  # on the base that the lane is on now, with any result
        self._has_said_it_waits = False
        self._has_passed = False  # on the base that the lane is on now
        self._assumed: ResultsByLine = {}  # what the checks took the base's results to be
        self._results: ResultsByLine | None = None
        self._tries = 0

    def step_aside(self) -> None:
        """Let those behind go first, while the judge or the person decides on this work."""
        if self._verifying and not self._has_stepped_aside:
            self._has_stepped_aside = True
            self._order.leave(self._verifying)

    async def land(self) -> Failure | None:
        while True:
            await self._wait_for_reserved_files()
            with self._order.joined(self._item, self._label, self.work.paths) as entry:
                failure: Failure | None = _AGAIN
                while failure is _AGAIN and not entry.has_left:
                    failure = await self._try_from(entry)
                # The judge or the person decided on it, and the work under it had passed.
                has_verdict = entry.has_left and self._results is not None
            if failure is None:
                return None
            if failure is _CONFLICT:
                if conflict := await self._take_turn_after(entry):
                    return conflict
            elif failure is not _AGAIN and (has_verdict or await self._is_own_fault(entry)):
                return await self._hand_back(entry, failure)

    async def _try_from(self, entry: QueueEntry) -> Failure | None:
        """Stack the work, verify it if need be, and commit it when its turn comes."""
        if not await self._stack(entry):
            return _CONFLICT
        if not self._has_passed and (failure := await self._verify(entry)):
            return failure
        await self._wait(entry, lambda: entry.has_left or entry.is_outdated or entry.is_next)
        if entry.has_left or entry.is_outdated:
            return _AGAIN
        async with self._branch.lock:
            tip, failure = await self._branch.tip(), SAVED_MEANWHILE
            if await self.work.lies_on(tip):
                failure = await self._branch.commit(self._attempt, await self.work.commit_on(tip))
            entry.landed_as = "" if failure else self._branch.head
        if failure is not SAVED_MEANWHILE:
            return failure
        self._tries += 1
        if self._tries < _MOST_TRIES:
            return _AGAIN
        raise SetupFault(
            "Files in your checkout kept changing, so a lane's work could not land. Stop what "
            "writes to them, or make git ignore them, and run again."
        )

    async def _stack(self, entry: QueueEntry) -> bool:
        """Put the work on top of what is ahead of it. Return False if it conflicts."""
        entry.top, entry.results = "", None
        entry.below = await self._order.entry_to_stack_on(entry)
        if entry.below:
            entry.base = entry.below.top
        else:
            async with self._branch.lock:
                entry.base = await self._branch.tip()
        if not await self.work.lies_on(entry.base):
            self._forget_results()
            if not await self.work.try_on(entry.base):
                return False
        await self._publish(entry)
        return True

    def _forget_results(self) -> None:
        """Drop all that was found on the old base. Only a verdict on the work itself stands."""
        if self._was_checked:
            self._say(
                f"The work under task {self._label} has changed. Its checks so far do not count, "
                "and run again."
            )
        self._was_checked = self._has_passed = self._has_said_it_waits = False
        self._results = self._attempt.weighed = None
        if not self._has_stepped_aside:
            self._attempt.judged = None

    def _say(self, text: str) -> None:
        self._attempt.job.run.notice(text, item=self._item)

    async def _wait(self, entry: QueueEntry, condition: Callable[[], object]) -> None:
        """Wait for the work ahead, once the checks have passed, and say so."""
        if not condition() and not self._has_said_it_waits:
            self._has_said_it_waits = True
            ahead = listing(entry.labels_below)
            self._say(f"Task {self._label} passed its checks, and waits for {ahead} to land.")
        await self._order.until(condition)

    async def _publish(self, entry: QueueEntry) -> None:
        entry.top, entry.results = await self.work.commit_on(self.work.base), self._results
        self._order.notify()

    async def _verify(self, entry: QueueEntry) -> Failure | None:
        self._assumed = await self._results_of_base(entry)
        self._verifying, self._was_checked = entry, True
        self._checks.before_check = partial(_require_current, entry)
        try:
            failure = await verify(self._attempt, partial(self._after_checks, entry))
        except _OutdatedError:
            failure = _AGAIN
        finally:
            self._verifying = self._checks.before_check = None
        if failure:
            await exact.read_changes(self._attempt)
        self._has_passed = not failure
        return failure

    async def _results_of_base(self, entry: QueueEntry) -> ResultsByLine:
        """Return the base's results, or the tip's while the base is still being checked."""
        if entry.below and entry.below.results is not None:
            self._memory.known.note(self.work.base, entry.below.results, newest=False)
        return await self._memory.results_at(self.work.base)

    async def _was_base_as_assumed(self, entry: QueueEntry) -> bool:
        """Return whether the checks excused the right failures. Work ahead may have mended one."""
        return _failures(await self._results_of_base(entry)) == _failures(self._assumed)

    async def _after_checks(self, entry: QueueEntry, attempt: Attempt) -> Failure | None:
        """Wait for the base's own results, which the later stages compare this work's with."""
        await self._publish(entry)  # a formatter may have rewritten the work
        below = entry.below
        await self._wait(entry, lambda: entry.is_outdated or not below or below.results is not None)
        if entry.is_outdated or not await self._was_base_as_assumed(entry):
            return _AGAIN
        self._results = self._memory.with_unrun_tests(attempt.checks, self.work.base)
        await self._publish(entry)
        return None

    async def _is_own_fault(self, entry: QueueEntry) -> bool:
        """Return whether a failure counts: only if all that the work was stacked on has landed."""
        if ahead := listing(entry.labels_below):
            self._say(
                f"Task {self._label} failed on top of the work of {ahead}. That costs an attempt "
                "only if that work lands."
            )
        await self._order.until(lambda: entry.is_outdated or entry.is_next)
        return not entry.is_outdated and await self._was_base_as_assumed(entry)

    async def _hand_back(self, entry: QueueEntry, failure: Failure) -> Failure:
        """Put the lane on a commit that has landed, for the next session, and return `failure`."""
        work, below = self.work, entry.below
        if work.base == work.origin:
            return failure
        landed = below.landed_as if below else entry.base
        if landed != work.base:
            await work.try_on(landed or work.origin)
        if work.base == work.origin:
            return failure
        return replace(failure, advice=f"{failure.advice} {_COMBINED}".strip())

    async def _wait_for_reserved_files(self) -> None:
        """Wait for any task that is redoing its changes to these files after a conflict."""
        reserved = partial(self._order.reserved_by_others, self._item, self.work.paths)
        if paths := reserved():
            self._order.release(self._item)
            text = f"Task {self._label} waits for another task that changes {listing(paths, 5)}."
            self._attempt.job.run.notice(text, item=self._item, once=True)
            await self._order.until(lambda: not reserved())

    async def _take_turn_after(self, entry: QueueEntry) -> Failure | None:
        """Reserve the work's files, and move it to the tip. Return the conflict, if it remains.

        No other change to those files lands until the job ends, so one more session is enough.
        """
        order, paths = self._order, self.work.paths
        if order.reserved_by_others(self._item, paths):
            return None
        order.reserve(self._item, paths)
        if ahead := listing(entry.labels_below):
            self._say(f"Task {self._label} conflicts with work ahead of it, and waits for {ahead}.")
        await order.until(
            lambda: (
                (entry.is_outdated or entry.is_next)
                and not any(other.paths & paths for other in order.entries)
            )
        )
        async with self._branch.lock:
            tip = await self._branch.tip()
        return await self.work.force_on(tip)


def _require_current(entry: QueueEntry) -> None:
    if entry.is_outdated:
        raise _OutdatedError


def _failures(results: ResultsByLine) -> dict[str, set[str]]:
    return {line: set(each.failed_tests) for line, each in results.items() if not each.passed}
