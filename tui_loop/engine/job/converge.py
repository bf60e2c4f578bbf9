"""converge: attempt a job until it passes, with feedback, up the model ladder."""

from __future__ import annotations

import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from hashlib import blake2s

import msgspec

from tui_loop.engine.job.attempt import attempt
from tui_loop.engine.job.job import Attempt, Failure, Job, Outcome
from tui_loop.engine.job.rescue import Rescue
from tui_loop.engine.job.resume import restore_finished, resume_job
from tui_loop.engine.run.controls import Steered
from tui_loop.errors import SetupFault
from tui_loop.process.child import uninterrupted
from tui_loop.prompts.notes import NOTES
from tui_loop.protocol.events import JobEnded, JobStarted
from tui_loop.text import listing, trim

_AFRESH = "That attempt's changes were removed: you start from the last commit."
_STILL_THERE = "That attempt's changes are still in the work tree."
_CONCLUSION_KEPT = 3000


async def converge(job: Job) -> Outcome:
    """Attempt the job until it passes or has no attempt left.

    Whatever the ending, the work is then either committed, or on a ref and out of the tree.
    """
    return await with_job_events(job, _cleaning_up)


async def with_job_events(job: Job, work: Callable[[Job], Awaitable[Outcome]]) -> Outcome:
    """Do the work between the job's start and end events, then push its commit."""
    run, began = job.run, time.monotonic()
    run.emit(JobStarted(job.item, job.label, job.title, job.all_items))
    outcome = Outcome("interrupted")
    try:
        outcome = await work(job)
    except BaseException:
        if job.has_landed:
            outcome = Outcome("done")
        raise
    finally:
        job.space.target.order.release(job.item)
        run.emit(_ended_event(job, outcome, time.monotonic() - began))
    if outcome.last and outcome.last.committed:
        await job.space.target.announce(job.space.clean, outcome.last.committed)
    return outcome


def _ended_event(job: Job, outcome: Outcome, seconds: float) -> JobEnded:
    last, failure = outcome.last, outcome.failure or Failure("")
    refused = outcome.ending == "failed" and _was_refused(job, failure)
    ended = JobEnded(
        item=job.item,
        label=job.label,
        title=f"Part of: {job.title}" if outcome.is_a_part else job.title,
        ending=outcome.ending,
        seconds=seconds,
        reason=failure.reason,
        detail=failure.detail,
        blocked=failure.blocked,
        doubts=job.doubts(last),
        refused=refused,
        problems=job.refusal.problems if refused and job.refusal else "",
    )
    if not last:
        return ended
    return msgspec.structs.replace(
        ended,
        attempts=last.number,
        commit=last.commit,
        evidence=last.committed.evidence if last.committed else None,
        reason=failure.reason or last.for_the_person,
        remaining={item: list(left) for item, left in last.parts.items()},
    )


def _was_refused(job: Job, failure: Failure) -> bool:
    """Return whether the judge has not passed the work, even if it then failed in another way."""
    return failure.is_verdict or job.refusal is not None or job.is_accepted


async def _cleaning_up(job: Job) -> Outcome:
    try:
        return await _handle_retry_and_skip(job)
    except BaseException:
        job.has_landed |= await uninterrupted(job.space.abandon("interrupted"))
        raise


async def _handle_retry_and_skip(job: Job) -> Outcome:
    feedback = job.feedback
    while True:
        try:
            return await job.run.controls.steerable(job.all_items, _try_each_model(job, feedback))
        except Steered as steered:
            control = steered.control
        if job.has_landed or await uninterrupted(job.space.abandon("stopped")):
            return Outcome("done")  # its commit had already landed
        if control.kind == "skip":
            return Outcome("skipped", failure=Failure("Skipped by the person"))
        job.run.limits.clear()  # a person who asks for a retry overrides the recorded limit
        feedback = job.feedback
        if control.kind == "describe" and job.on_describe:
            job.on_describe(control.text)
        elif control.kind == "describe":
            job.persons_notes.append(control.text)
            feedback = Failure("The person stopped that attempt", control.text, _AFRESH)


async def _try_each_model(job: Job, feedback: Failure | None) -> Outcome:
    run, commits = job.run, job.commits
    restored, resume = None, None
    if commits:
        restored, outdated = await restore_finished(job)
        resume, earlier = await resume_job(job)
        feedback = outdated or feedback or earlier
    outcome, number, job.free_attempts = Outcome("failed"), 0, 0
    rescue = Rescue(job)
    for rung, choice in enumerate(job.rungs):
        if rung:
            run.notice(f"Starting afresh with {choice}.", "warning", item=job.item)
        seen: set[bytes] = set()
        left = job.attempts_per_rung
        while left:
            if number:
                run.require_budget()
            number += 1
            outcome = await attempt(
                job, feedback, number=number, choice=choice, resume=resume, restored=restored
            )
            resume, restored, failure = None, None, outcome.failure
            if not failure or not outcome.last:
                return outcome
            feedback = _feedback(outcome, _STILL_THERE if outcome.last.changes.paths else "")
            rescue.note(outcome.last, failure)
            if rescue.must_split:
                run.notice("Out of time twice; asking for a split.", "warning", item=job.item)
                feedback = rescue.with_split(feedback)
                job.free_attempts += 1
                continue
            if failure.free or outcome.last.is_restored:
                job.free_attempts += 1
            else:
                left -= 1
            if failure.final:
                break
            if commits and left and _repeats(outcome.last, failure, seen):
                run.notice(
                    "The same change failed in the same way twice.", "warning", item=job.item
                )
                is_last_model = rung == len(job.rungs) - 1  # a later one starts clean anyway
                if not (is_last_model and rescue.wants_a_clean_start):
                    break
                left = 1
            if left == 1 and not failure.free and rescue.wants_a_clean_start:
                run.notice("The last attempt starts from a clean tree.", item=job.item)
                await uninterrupted(job.work.shelve("failed"))
                feedback = rescue.with_dead_ends(_feedback(outcome, _AFRESH))
        if outcome.failure and outcome.failure.fault and not job.is_optional:
            raise SetupFault(outcome.failure.fault)
        if commits and outcome.failure:
            await uninterrupted(job.work.shelve("failed"))
            feedback = _feedback(outcome, _AFRESH)
        if outcome.failure and outcome.failure.final:
            break
    return outcome


def _feedback(failed: Outcome, advice: str) -> Failure:
    """Return the attempt's failure, with this advice and with what its session concluded."""
    failure, last = failed.failure or Failure(""), failed.last
    said = last.reply.message if last and last.reply else ""
    lines = []
    if said[-200:] not in failure.detail:
        lines.append(trim(said, _CONCLUSION_KEPT))
    if last:
        lines += [f"A doubt: {doubt}" for doubt in last.doubts]
    held = last.candidate.changes.held if last and last.candidate else {}
    names = listing([f"{path} ({why})" for path, why in held.items()])
    left_out = f"No commit may hold {names}, so the full checks run without it." if held else ""
    advice = "\n\n".join(filter(None, [failure.advice, left_out, advice]))
    return replace(failure, advice=advice, conclusion="\n".join(lines))


def _repeats(attempt: Attempt, failure: Failure, seen: set[bytes]) -> bool:
    """Return whether this failure on this diff has been seen.

    Times and addresses in it do not count.
    """
    told = f"{failure.reason}\n{failure.detail}\n{failure.advice}"
    steady = re.sub(r"0x[0-9a-f]+|\d+[.:]\d[\d.:]*|\d+ ?m?s\b|pytest-\d+|/tmp\w+", "", told)
    files = sorted(each for each in attempt.changes.entries.items() if not each[0].endswith(NOTES))
    digest = blake2s(f"{steady}{files}".encode(errors="replace")).digest()
    is_repeated = digest in seen
    seen.add(digest)
    return is_repeated
