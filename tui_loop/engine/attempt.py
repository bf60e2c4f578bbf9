"""attempt: steps, then "did anything change?", then gates, then the commit."""

from __future__ import annotations

import time
from dataclasses import replace

from tui_loop.engine.events import AttemptEnded, AttemptStarted, Option
from tui_loop.engine.job import Attempt, Failure, Job, Outcome, first_failure
from tui_loop.engine.landing import land
from tui_loop.engine.request import Choice
from tui_loop.repo.spares import signature
from tui_loop.text import listing, one_line, trim

# Every session is told to write these, so a change to them alone is no work.
_BOOKKEEPING = ("NOTES.md", "CLAUDE.md")
_REPLY = (Option("answer", "Answer", "a", "Your answer"), Option("none", "No answer", "n"))


async def attempt(
    job: Job,
    feedback: Failure | None = None,
    *,
    number: int = 1,
    choice: Choice | None = None,
    resume: str | None = None,
) -> Outcome:
    """One try. Failed work stays in the tree, for the next attempt to build on."""
    this = Attempt(job, number, choice or job.rungs[0], feedback, resume)
    run, began = job.run, time.monotonic()
    if job.subject is not None and job.space.tree.base is None:
        await job.space.begin(job)
    most = job.attempts_per_rung * len(job.rungs)
    run.emit(
        AttemptStarted(job.item, number, max(most, number), this.choice.cli, this.choice.model)
    )
    failure = await (_leaving_git_alone(this) if job.subject is None else _committing(this))
    said = (failure.reason, failure.detail) if failure else ("", "")
    run.emit(
        AttemptEnded(job.item, number, not failure, time.monotonic() - began, this.usage, *said)
    )
    return Outcome("failed" if failure else "done", this, failure)


async def _leaving_git_alone(this: Attempt) -> Failure | None:
    return await first_failure([*this.job.steps, *this.job.gates], this)


async def _committing(this: Attempt) -> Failure | None:
    job, space = this.job, this.job.space
    if space.journal.entry and space.journal.entry.phase == "checks":
        space.journal.note(phase="session")
    failure = await first_failure(job.steps, this)
    space.journal.note(phase="checks", resumable=None)
    this.changes = await space.settle(job.item, job.label)
    failure = failure or _uncommittable(this)
    if not failure and not has_work(this):
        failure = await (job.if_unchanged or nothing_changed)(this)
    if failure:
        return failure
    if ignored := space.tree.newly_ignored():
        text = f"git ignores the new {listing(ignored, 5)}, so no commit will have it."
        job.run.notice(text, "warning", item=job.item, once=True)
    head = _head_signature(this)
    failure = await first_failure(job.gates, this)
    if head != _head_signature(this):  # a check, or the person, committed or switched branch
        this.changes = await space.settle(job.item, job.label)
    failure = failure or await (job.land or land)(this)
    if failure and space.tree.base:
        await space.tree.note_leftovers(this.changes)
    return failure


def _head_signature(this: Attempt) -> list[str]:
    return [signature(f"{this.job.space.git.dir}/{name}") for name in ("HEAD", "logs/HEAD")]


def has_work(this: Attempt) -> bool:
    asked = f"{this.job.title}\n{this.job.brief}"
    names = (path.rpartition("/")[2] for path in this.changes.paths)
    return any(name not in _BOOKKEEPING or name in asked for name in names)


def _uncommittable(this: Attempt) -> Failure | None:
    if inside := this.changes.submodules:
        return Failure(
            f"Files changed inside the submodule {listing(inside)}, where tui-loop does not commit",
            advice="Undo those changes, and do the task without them.",
        )
    if nested := [path for path in this.changes.held if path.endswith("/")]:
        return Failure(
            f"{listing(nested)} is a git repository of its own, so it cannot be committed",
            advice="Remove its .git folder, or move it out of the project.",
        )
    return None


async def nothing_changed(this: Attempt) -> Failure:
    """The failure for a session that did no work. If it asked something, the person may answer."""
    job, run = this.job, this.job.run
    said = trim(this.reply.message, 4000) if this.reply else ""
    held = [f"{path} ({why})" for path, why in this.changes.held.items()]
    but = f" but {listing(held)}" if held else ""
    failure = Failure(
        f"The session changed nothing{but}",
        said,
        "That was the session's last message. The task is done only when files change.",
    )
    is_last = this.number >= job.attempts_per_rung * len(job.rungs)
    if is_last or not any(mark in said[-600:] for mark in "?？"):
        return failure
    answer = await run.questions.ask(
        "agent",
        f"The agent has a question about '{one_line(job.title, 60)}'",
        _REPLY,
        default="none",
        wait=run.config.timeouts.approval,
        detail=said,
        item=job.item,
        label=job.label,
    )
    if answer.text:
        return replace(failure, advice=f"The person answers:\n\n{answer.text}")
    return replace(failure, advice="Nobody can answer. Choose sensibly, and note it in NOTES.md.")
