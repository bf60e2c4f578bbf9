"""The queue that checks and lands all work, from one lane or many, the way a merge queue does.

A candidate is stacked on those ahead of it and checked at once, in its own clean folder. If they
all land, it lands too, exactly as it was checked. If one drops out, or the person commits, those
behind are checked again.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tui_loop.engine.folders.rounds import CHECK_AGAIN
from tui_loop.engine.job.commit import Committer
from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.engine.job.pipeline import screen_rewrite, verify
from tui_loop.engine.landing.order import QueueEntry
from tui_loop.engine.work.candidate import Candidate
from tui_loop.prompts.notes import is_shared_note
from tui_loop.records.checked import ResultsByLine
from tui_loop.repo import patches, shelf
from tui_loop.text import head, listing

# If the person commits faster than the checks run, the work stops following, and waits on a branch.
_MOST_TRIES = 5
_PATCH_SHOWN = 6000
_AGAIN = CHECK_AGAIN  # stack the work again, and check it unless it has passed there
_CONFLICT = Failure("The work conflicts with what is ahead of it")
_VANISHED = Failure(
    "Nothing is left of the work: the newer commits have it already, or a check or a hook undid it",
    advice="Look at the code as it is now, and do what the task still needs.",
)
_COMBINED = (
    "Even if it passed alone, it has to pass with the commits that have landed since it began. The "
    "tree now has them."
)


class _OutdatedError(Exception):
    """The work under a stack has changed, so checking that stack any further tells nothing."""


class Delivery:
    """One attempt on its way through the queue. It may join the queue several times."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._job = job = attempt.job
        self._clean = job.space.clean
        self._memory = job.space.checks.memory
        self._target = job.space.target
        self._order = self._target.order
        self._committer = Committer(attempt)
        # Each move starts from this, so nothing that the work was once stacked on can stay in it.
        self._original = attempt.work
        self._has_changes = bool(attempt.changes.paths)
        self._has_work = attempt.has_work
        self._was_checked = False  # on the base that the candidate is on now, with any result
        self._has_passed = False
        self._has_said_it_waits = False
        self._assumed: ResultsByLine = {}  # what the checks took the base's results to be
        self._results: ResultsByLine | None = None
        self._tries = 0

    @property
    def _paths(self) -> frozenset[str]:
        """The files in which the work could conflict with other work."""
        return frozenset(path for path in self._original.changes.paths if not is_shared_note(path))

    @property
    def _has_vanished(self) -> bool:
        """Whether nothing is left of the candidate, or only its notes."""
        if self._has_work:
            return not self._attempt.has_work
        return self._has_changes and not self._attempt.changes.paths

    async def land(self) -> Failure | None:
        """Send the work through the pipeline on top of what is ahead of it, and commit it."""
        while True:
            await self._wait_for_reserved_files()
            with self._order.joined(self._job.item, self._job.label, self._paths) as entry:
                failure: Failure | None = _AGAIN
                while failure is _AGAIN and not entry.has_left:
                    failure = await self._try_from(entry)
                # The person was asked about it, so it has no place in the queue to wait in.
                has_verdict = entry.has_left and failure is not None and failure.is_verdict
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
        async with self._target.lock:
            return await self._commit(entry)

    async def _commit(self, entry: QueueEntry) -> Failure | None:
        checked, tip = self._attempt.work, await self._target.tip()
        if not await self._lies_on(tip):
            self._tries += 1
            if self._tries < _MOST_TRIES:
                return _AGAIN
            tip = entry.below.landed_as if entry.below else entry.base
        await self._target.restore_ticks()
        made = await self._committer.commit(await checked.copied_onto(tip))
        if isinstance(made, Failure):
            return made
        if isinstance(made, Candidate):
            if refusal := await screen_rewrite(self._attempt, await made.copied_onto(checked.base)):
                return refusal
            await self._take_rewrite(self._attempt.work)
            self._has_passed, self._results = False, None
            return _AGAIN
        # The person may have committed while the hooks ran.
        is_overtaken = await self._target.tip() not in (tip, made.id)
        if is_overtaken and self._tries < _MOST_TRIES:
            self._tries += 1
            return _AGAIN
        await self._committer.land(made, checked.base)
        entry.landed_as = made.id
        return None

    async def _lies_on(self, commit: str) -> bool:
        """Return whether the candidate's base has that commit's files. The plan does not count."""
        base = self._attempt.work.base
        if commit == base:
            return True
        return set(await shelf.differing(self._clean.git, base, commit)) <= {self._target.plan_path}

    async def _stack(self, entry: QueueEntry) -> bool:
        """Put the work on top of what is ahead of it. Return False if it conflicts."""
        entry.top, entry.results = "", None
        entry.below = await self._order.entry_to_stack_on(entry)
        if entry.below:
            entry.base = entry.below.top
        else:
            async with self._target.lock:
                entry.base = await self._target.tip()
        if not await self._lies_on(entry.base):
            self._forget_results()
            moved, conflicts = await self._original.replayed_onto(entry.base, self._clean)
            if conflicts:
                self._attempt.candidate = self._original
                return False
            self._attempt.candidate = moved
        await self._publish(entry)
        return True

    async def _take_rewrite(self, candidate: Candidate) -> None:
        """Go on with what a formatter, a hook or the setup command has made of the work."""
        self._attempt.candidate = candidate
        if candidate.base == self._original.base and not self._has_vanished:
            self._original = candidate
            await self._job.work.replace(candidate)

    def _forget_results(self) -> None:
        """Drop all that was found on the old base. Only a verdict on the work itself stands."""
        if self._was_checked:
            self._say(
                f"The work under task {self._job.label} has changed. Its checks so far do not "
                "count, and run again."
            )
        self._was_checked = self._has_passed = self._has_said_it_waits = False
        self._results = None

    def _say(self, text: str) -> None:
        self._job.run.notice(text, item=self._job.item)

    async def _wait(self, entry: QueueEntry, condition: Callable[[], object]) -> None:
        """Wait for the work ahead, once the checks have passed, and say so."""
        if not condition() and not self._has_said_it_waits:
            self._has_said_it_waits = True
            ahead = listing(entry.labels_below)
            self._say(f"Task {self._job.label} passed its checks, and waits for {ahead} to land.")
        await self._order.until(condition)

    async def _publish(self, entry: QueueEntry) -> None:
        """Let those behind stack themselves on the candidate."""
        candidate = self._attempt.work
        if candidate is not self._original and candidate.commit != entry.top:
            await self._job.work.pin("stacked", candidate.commit)
        entry.top, entry.results = candidate.commit, self._results
        self._order.notify()

    async def _verify(self, entry: QueueEntry) -> Failure | None:
        self._assumed = await self._results_of_base(entry)
        entry.is_being_verified = self._was_checked = True
        try:
            with self._clean.checks.guarded_by(partial(_require_current, entry)):
                failure = await verify(self._attempt, partial(self._after_checks, entry))
        except _OutdatedError:
            failure = _AGAIN
        finally:
            entry.is_being_verified = False
        await self._take_rewrite(self._attempt.work)
        self._has_passed = not failure
        return failure

    async def _results_of_base(self, entry: QueueEntry) -> ResultsByLine:
        """Return the base's results, or the tip's while the base is still being checked."""
        base = self._attempt.work.base
        if entry.below and entry.below.results is not None:
            self._memory.known.note(base, entry.below.results, newest=False)
        return await self._memory.results_at(base)

    async def _was_base_as_assumed(self, entry: QueueEntry) -> bool:
        """Return whether the checks excused the right failures. Work ahead may have fixed one."""
        return _failures(await self._results_of_base(entry)) == _failures(self._assumed)

    async def _after_checks(self, entry: QueueEntry, attempt: Attempt) -> Failure | None:
        """Wait for the base's own results, which the later stages compare this work's with."""
        if self._has_vanished:
            return _VANISHED
        await self._publish(entry)  # a formatter may have rewritten the work
        below = entry.below
        await self._wait(entry, lambda: entry.is_outdated or not below or below.results is not None)
        if entry.is_outdated or not await self._was_base_as_assumed(entry):
            return _AGAIN
        self._results = self._memory.with_unrun_tests(attempt.checks, attempt.work.base)
        await self._publish(entry)
        return None

    async def _is_own_fault(self, entry: QueueEntry) -> bool:
        """Return whether a failure counts: only if all that the work was stacked on has landed."""
        if ahead := listing(entry.labels_below):
            self._say(
                f"Task {self._job.label} failed on top of the work of {ahead}. That costs an "
                "attempt only if that work lands."
            )
        await self._order.until(lambda: entry.is_outdated or entry.is_next)
        return not entry.is_outdated and await self._was_base_as_assumed(entry)

    async def _hand_back(self, entry: QueueEntry, failure: Failure) -> Failure:
        """Put the work on a commit that has landed, for the next session, and return `failure`."""
        original = self._attempt.candidate = self._original
        landed = entry.below.landed_as if entry.below else entry.base
        if not landed or await self._lies_on(landed):
            return failure
        moved, conflicts = await original.replayed_onto(landed, self._clean)
        if conflicts:
            return failure
        await self._job.work.replace(moved)
        self._attempt.candidate = moved
        return replace(failure, advice=f"{failure.advice} {_COMBINED}".strip())

    async def _wait_for_reserved_files(self) -> None:
        """Wait for any task that is redoing its changes to these files after a conflict."""
        item = self._job.item
        reserved = partial(self._order.reserved_by_others, item, self._paths)
        if paths := reserved():
            self._order.release(item)
            text = (
                f"Task {self._job.label} waits for another task that changes {listing(paths, 5)}."
            )
            self._job.run.notice(text, item=item, once=True)
            await self._order.until(lambda: not reserved())

    async def _take_turn_after(self, entry: QueueEntry) -> Failure | None:
        """Reserve the work's files, and move it to the tip. Return the conflict, if it remains.

        No other lane's change to those files lands until the job ends, so one more session is
        enough.
        """
        order, paths, job = self._order, self._paths, self._job
        if order.reserved_by_others(job.item, paths):
            return None
        order.reserve(job.item, paths)
        if ahead := listing(entry.labels_below):
            self._say(f"Task {job.label} conflicts with work ahead of it, and waits for {ahead}.")
        await order.until(
            lambda: (
                (entry.is_outdated or entry.is_next)
                and not any(other.paths & paths for other in order.entries)
            )
        )
        async with self._target.lock:
            tip = await self._target.tip()
        moved, conflicts = await self._original.replayed_onto(tip, self._clean)
        if not conflicts:
            return None
        git, original = self._clean.git, self._original.commit
        ref = await shelf.keep_commit(git, shelf.new_name("conflict", job.label), original)
        await job.work.replace(moved)
        self._attempt.candidate = moved
        patch = await patches.commit_patch(git, original, conflicts)
        return Failure(
            f"It conflicts with a commit that landed meanwhile, in {listing(conflicts)}",
            head(patch.decode(errors="replace"), _PATCH_SHOWN),
            "The tree is now on the newer commit. Those files are as that commit has them, without "
            f"your changes (shown above, and whole in {ref}). Make them again, so that both stand.",
            free=True,
        )


def _require_current(entry: QueueEntry) -> None:
    if entry.is_outdated:
        raise _OutdatedError


def _failures(results: ResultsByLine) -> dict[str, set[str]]:
    return {line: set(each.failed_tests) for line, each in results.items() if not each.passed}
