"""Going on with a job that an earlier run did not end.

If a run ends after a session has finished, the work is kept as one commit on a ref that
is named after the job. That commit's message holds what the session said. The next run puts the
work back and sends it through the whole pipeline again.
"""

from __future__ import annotations

import time
from hashlib import blake2s

import msgspec

from tui_loop.engine.job.job import Attempt, Failure, Job
from tui_loop.engine.turn.report import SessionReport
from tui_loop.engine.turn.request import Reply
from tui_loop.repo import refs, shelf
from tui_loop.repo.git import GitFault
from tui_loop.text import encodable, listing, slug, trim

_FOLDER = "finished"
_CUT_SHORT = Failure(
    "An earlier session was stopped before it had finished",
    advice="Its changes are still in the work tree. Go on from them.",
)


class _FinishedSession(msgspec.Struct):
    time_ns: int
    message: str = ""
    report: SessionReport = msgspec.field(default_factory=SessionReport)


def _name(job: Job) -> str:
    """Return the ref's name. It changes with the task's wording, which the work was made for."""
    asked = "\0".join([job.kind, *job.all_items, job.title, job.brief, job.made_from])
    mark = blake2s(asked.encode(errors="replace"), digest_size=6).hexdigest()
    return f"{_FOLDER}/{slug(job.title, 30) or 'job'}-{mark}"


def note_finished(attempt: Attempt) -> None:
    """Note that the session is done, so that a run which is cut short now loses no session."""
    if reply := attempt.reply:
        message = encodable(trim(reply.message, 20_000))
        said = msgspec.json.encode(_FinishedSession(time.time_ns(), message, reply.report)).decode()
        kept_as = _name(attempt.job), f"tui-loop: finished, not yet committed\n\n{said}"
        attempt.job.work.note_finished(kept_as)


async def restore_finished(job: Job) -> tuple[Reply | None, Failure | None]:
    """Put back the job's finished work, if an earlier run left any, and return its reply.

    If the work no longer fits the tree, return what the next session should be told instead.
    """
    name, space, git = _name(job), job.space, job.space.git
    if name not in await shelf.names_under(git, _FOLDER):
        return None, None
    work = await job.begin()
    ref = await shelf.rename(git, name, shelf.new_name("interrupted", job.label))
    try:
        text = await shelf.body_of(git, ref)
        said = msgspec.json.decode(text, type=_FinishedSession)
        conflicts = await work.bring_back(ref, space.clean)
    except (ValueError, GitFault):
        return None, _do_again(job, ref, "could not be put back")
    if conflicts:
        return None, _do_again(job, ref, f"conflicts with later changes to {listing(conflicts)}")
    await shelf.drop(git, ref)
    job.run.notice(f"Restoring the last run's finished work on {job.label}.", item=job.item)
    return Reply(job.rungs[0], said.message, report=said.report), None


def _do_again(job: Job, ref: str, problem: str) -> Failure:
    """Say why the finished work on this ref is not used. Return what the next session is told."""
    reason = f"The last run's finished work {problem}"
    job.run.notice(f"{reason}, so a session does it again.", "warning", item=job.item)
    return Failure(reason, advice=f"`git show {ref}` shows that work. Finish the task.")


async def resume_job(job: Job) -> tuple[str | None, Failure | None]:
    """Return the session to resume, or feedback, if the last run was interrupted in this job."""
    space, earlier = job.space, job.space.shared.interruptions.take(job.item)
    if earlier is None:
        return None, None
    is_resumed = bool(earlier.resumable) and await _bring_back(job, earlier.ref)
    if earlier.resumable and is_resumed:
        job.work.note_limit(earlier.resumable)
        cli, session, totals = (
            earlier.resumable.cli,
            earlier.resumable.session,
            earlier.resumable.totals,
        )
        if session and cli == job.rungs[0].cli:
            job.run.budget.note_totals(session, totals)
            return session, None
        if earlier.ref:
            return None, _CUT_SHORT
    if not earlier.ref or not await refs.resolve(space.git, earlier.ref):
        return None, None
    lost = "Its changes that conflict with later commits" if earlier.resumable else "Its changes"
    return None, Failure(
        "It was interrupted",
        advice=f"{lost} were removed; `git show {earlier.ref}` shows them, unchecked.",
    )


async def _bring_back(job: Job, ref: str | None) -> bool:
    """Put a session's kept work back, unless it is gone or conflicts with later commits."""
    work = await job.begin()
    if ref is None:
        return True
    if not await refs.resolve(job.space.git, ref):
        return False
    return not await work.bring_back(ref, job.space.clean)
