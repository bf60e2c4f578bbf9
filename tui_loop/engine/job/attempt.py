"""attempt: steps, then "did anything change?", then the pipeline, then the commit."""

from __future__ import annotations

import time

from tui_loop.agents.choice import Choice
from tui_loop.engine.job.agent_question import ends_with_a_question, with_persons_answer
from tui_loop.engine.job.job import Attempt, Failure, Job, Outcome, first_failure
from tui_loop.engine.job.judge import is_work_in_instructions
from tui_loop.engine.job.pipeline import prepare, verify
from tui_loop.engine.job.queue import Delivery
from tui_loop.engine.job.resume import note_finished
from tui_loop.engine.turn.request import Reply
from tui_loop.protocol.events import AttemptEnded, AttemptStarted
from tui_loop.repo import nested
from tui_loop.text import listing, trim


async def attempt(
    job: Job,
    feedback: Failure | None = None,
    *,
    number: int = 1,
    choice: Choice | None = None,
    resume: str | None = None,
    restored: Reply | None = None,
) -> Outcome:
    """Try the job once. Failed work stays in the tree, for the next attempt to build on.

    `restored` is the reply of an earlier run's session, whose finished work is in the tree.
    """
    attempt = Attempt(job, number, choice or job.rungs[0], feedback, resume, restored)
    attempt.is_restored = restored is not None
    run, began = job.run, time.monotonic()
    if job.commits:
        await job.begin()
    most = max(job.most_attempts, number)
    run.emit(AttemptStarted(job.item, number, most, attempt.choice.cli, attempt.choice.model))
    if job.commits:
        failure = await _committing(attempt)
    else:
        failure = await _leaving_git_alone(attempt)
    if failure and not failure.fault and job.space.work:
        job.space.work.note_finished(None)
    if failure and job.on_failure:
        job.on_failure(attempt, failure)
    seconds, usage = time.monotonic() - began, attempt.usage
    if failure:
        reason, detail = failure.reason, failure.detail
        run.emit(AttemptEnded(job.item, number, False, seconds, usage, reason, detail))
        return Outcome("failed", attempt, failure)
    run.emit(AttemptEnded(job.item, number, True, seconds, usage))
    return Outcome(attempt.ending, attempt)


async def _leaving_git_alone(attempt: Attempt) -> Failure | None:
    return await first_failure(attempt.job.steps, attempt) or await verify(attempt)


async def _committing(attempt: Attempt) -> Failure | None:
    job, work = attempt.job, attempt.job.work
    if work.candidate is None or not work.candidate.changes.paths:
        job.refusal = None  # an attempt from a clean tree is judged afresh
    await work.open()
    failure = await first_failure(job.steps, attempt)
    collected = await work.collect()
    if isinstance(collected, Failure):
        return failure or collected
    attempt.candidate = collected
    if failure and _stopped_to_ask(attempt):
        return await with_persons_answer(attempt, failure)
    await _refuse_work_in_clones(attempt)
    failure = failure or _uncommittable(attempt)
    if not failure and job.on_report:
        failure = await job.on_report(attempt)
    if attempt.ending != "done":
        return None
    if not (failure or attempt.has_work or attempt.parts or attempt.claim):
        failure = await (job.if_unchanged or nothing_changed)(attempt)
        if failure and await is_work_in_instructions(attempt):
            failure = None
    if failure:
        return failure
    note_finished(attempt)
    failure = await prepare(attempt) or await Delivery(attempt).land()
    if not failure and job.on_commit:
        await job.on_commit(attempt)
    return failure


def _stopped_to_ask(attempt: Attempt) -> bool:
    if attempt.reply is None or not attempt.reply.report.is_unfinished:
        return False
    return attempt.reply.report.status == "needs_person" or ends_with_a_question(attempt)


async def _refuse_work_in_clones(attempt: Attempt) -> None:
    """Stop if the task is for a repository inside the project. No retry could commit that."""
    paths = list(attempt.changes.added)
    if not attempt.has_work:
        paths += attempt.changes.held
    if clones := await nested.around(attempt.job.run.checkout.git, paths):
        raise nested.work_inside(clones)


def _uncommittable(attempt: Attempt) -> Failure | None:
    if inside := attempt.changes.submodules:
        return Failure(
            f"Files changed inside the submodule {listing(inside)}, where tui-loop does not commit",
            advice="Undo those changes, and do the task without them.",
        )
    if clones := [path for path in attempt.changes.held if path.endswith("/")]:
        return Failure(
            f"{listing(clones)} is a git repository of its own, so it cannot be committed",
            advice="Remove its .git folder, or move it out of the project.",
        )
    return None


async def nothing_changed(attempt: Attempt) -> Failure:
    """Return the failure for a session that did no work.

    If it asked something, the person may answer.
    """
    said = trim(attempt.reply.message, 4000) if attempt.reply else ""
    held = [f"{path} ({why})" for path, why in attempt.changes.held.items()]
    but = f" but {listing(held)}" if held else ""
    failure = Failure(
        f"The session changed nothing{but}",
        said,
        "That was the session's last message. The task is done only when files change.",
    )
    if ends_with_a_question(attempt):
        return await with_persons_answer(attempt, failure)
    return failure
