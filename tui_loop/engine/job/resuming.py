"""Going on with a job that an earlier run did not end.

If a fault stops a run after a session has finished, the work is kept as one commit on a ref that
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
from tui_loop.engine.workspace.recovery import abandon
from tui_loop.prompts.notes import SHARED_NOTES
from tui_loop.repo import rebasing, shelf
from tui_loop.repo.git import GitFault
from tui_loop.text import encodable, listing, slug, trim

_FOLDER = "finished"


class _FinishedSession(msgspec.Struct):
    time_ns: int
    message: str = ""
    report: SessionReport = msgspec.field(default_factory=SessionReport)


def _name(job: Job) -> str:
    """Return the ref's name. It changes with the task's wording, which the work was made for."""
    asked = "\0".join([job.kind, *job.all_items, job.title, job.brief, job.made_from])
    mark = blake2s(asked.encode(errors="replace"), digest_size=6).hexdigest()
    return f"{_FOLDER}/{slug(job.title, 30) or 'job'}-{mark}"


async def keep_finished(attempt: Attempt) -> bool:
    """Take the work out of the tree, for the next run. Return True if it had landed after all."""
    job, reply = attempt.job, attempt.reply or Reply(attempt.choice)
    said = _FinishedSession(time.time_ns(), encodable(trim(reply.message, 20_000)), reply.report)
    message = f"tui-loop: finished, not yet committed\n\n{msgspec.json.encode(said).decode()}"
    has_landed = await abandon(job.space, "interrupted", keep_as=(_name(job), message))
    job.space.finished_work = None
    if not has_landed and _name(job) in await _waiting(job):
        text = f"The next run checks and commits the work on {job.label} without another session."
        job.run.notice(text, item=job.item, summary=True)
    return has_landed


async def _waiting(job: Job) -> set[str]:
    space = job.space
    if space.finished_work is None:
        space.finished_work = await shelf.names_under(space.git, _FOLDER)
    return space.finished_work


async def take_up_finished(job: Job) -> tuple[Reply | None, Failure | None]:
    """Put back the job's finished work, if an earlier run left any, and return its reply.

    If the work no longer fits the tree, return what the next session should be told instead.
    """
    name, space, git = _name(job), job.space, job.space.git
    if name not in (waiting := await _waiting(job)):
        return None, None
    if space.tree.base is None:
        await space.begin(job)
    waiting.remove(name)
    ref = await shelf.rename(git, name, shelf.new_name("interrupted", job.label))
    try:
        text = await shelf.body_of(git, ref)
        said = msgspec.json.decode(text, type=_FinishedSession)
        conflicts = await rebasing.bring_back(space.tree, ref, said.time_ns, union=SHARED_NOTES)
    except (ValueError, GitFault):
        conflicts = ["the project"]
    if conflicts:
        reason = (
            f"The last run's finished work conflicts with later changes to {listing(conflicts)}"
        )
        job.run.notice(f"{reason}, so a session does it again.", "warning", item=job.item)
        return None, Failure(reason, advice=f"`git show {ref}` shows that work. Finish the task.")
    await shelf.drop(git, ref)
    job.run.notice(f"Taking up the last run's finished work on {job.label}.", item=job.item)
    return Reply(job.rungs[0], said.message, report=said.report), None


async def resume_job(job: Job) -> tuple[str | None, Failure | None]:
    """Return the session to resume, or feedback, if the last run was interrupted in this job."""
    space, earlier = job.space, job.space.interruption
    if earlier is None or earlier.item != job.item:
        return None, None
    if earlier.resumable and space.tree.base is None:
        await space.begin(job)
    space.interruption = None
    space.journal.forget_interruption(space.project)
    if earlier.resumable and (not earlier.ref or await shelf.reapply(space.tree, earlier.ref)):
        space.journal.note(phase="limited", resumable=earlier.resumable)
        cli, session, totals = (
            earlier.resumable.cli,
            earlier.resumable.session,
            earlier.resumable.totals,
        )
        if session and cli == job.rungs[0].cli:
            job.run.session_totals[session] = totals
            return session, None
        return None, None
    if not earlier.ref:
        return None, None
    return None, Failure(
        "It was interrupted",
        advice=f"Its changes were removed; `git show {earlier.ref}` shows them, unchecked.",
    )
