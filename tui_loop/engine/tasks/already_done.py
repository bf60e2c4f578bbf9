"""A session that changes nothing and says the task is already done: when that is believed."""

from __future__ import annotations

import re
from dataclasses import replace

from msgspec import Struct

from tui_loop.engine.job.agent_question import ends_with_a_question, with_persons_answer
from tui_loop.engine.job.attempt import nothing_changed
from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.engine.job.opinions import second_opinion
from tui_loop.engine.turn.request import Reply
from tui_loop.text import head, one_line, trim

# For an agent that writes no report. Its words only decide whether a second session is asked.
_CLAIM = re.compile(
    r"\balready\b|\bnothing (\w+ ){0,2}to (do|change|fix|add)\b"
    r"|\bno (\w+ ){0,2}(changes?|work|edits?) (\w+ )?(needed|required|necessary)\b",
    re.IGNORECASE,
)
_ENGLISH = re.compile(r"\b(the|and|are|not|that|this|with|have|it|you|done|nothing)\b", re.I)
_SENTENCE = re.compile(r"[^\W\x00-\x7f]|([^\W\d]+\W+){3}")  # a letter beyond ASCII, or some words
_HINT = "If the code does it all as it stands, report the status `already_done`, and say where."
_NOTE = "Already done, as a separate read-only session confirmed: "


class Confirmation(Struct):
    evidence: str
    done: bool
    asks_person: bool = False


async def already_done(attempt: Attempt) -> Failure | None:
    """Pass an attempt that changed nothing, if a second session confirms that the task is done."""
    job, reply = attempt.job, attempt.reply or Reply(attempt.choice)
    said = f"{reply.message}\n\n{reply.report.reason}".strip()
    is_claimed = reply.report.status == "already_done" or _may_be_a_claim(attempt, said)
    if attempt.changes.held or not is_claimed:
        failure = await nothing_changed(attempt)
        return replace(failure, advice=f"{failure.advice} {_HINT}")
    plan_guard = job.space.plan_guard
    prompt = job.run.prompts.render(
        "already-done",
        description=head(plan_guard.plan.description, 20_000) if plan_guard else "",
        task=head(job.brief or job.title, 100_000),
        claim=trim(said, 4000),
    )
    answer = await second_opinion(attempt, "confirm", prompt, Confirmation, _needs_evidence)
    unproven = "The session changed nothing, and its claim that the task is already done"
    if isinstance(answer, Failure):
        return Failure(f"{unproven} could not be confirmed", f"{answer.reason}.\n{said[-2000:]}")
    if answer.asks_person:
        failure = Failure("The session changed nothing, and asked a question", trim(said, 4000))
        return await with_persons_answer(attempt, failure)
    if not answer.done:
        failure = Failure(f"{unproven} is wrong", answer.evidence, "Do what is missing.")
        if ends_with_a_question(attempt):
            return await with_persons_answer(attempt, failure)
        return failure
    attempt.was_already_done = True
    attempt.notes.append(_NOTE + one_line(answer.evidence, 1000))
    attempt.needs_full_checks = True  # there is no change to narrow them by
    return None


def _may_be_a_claim(attempt: Attempt, said: str) -> bool:
    """Return True for an English claim, and for any statement in another language."""
    if ends_with_a_question(attempt):
        return False
    if _CLAIM.search(said):
        return True
    end = said[-600:]
    return not _ENGLISH.search(end) and bool(_SENTENCE.search(end))


def _needs_evidence(answer: Confirmation) -> str | None:
    return None if answer.evidence.strip() else "it gave no evidence"


async def tell_if_already_done(attempt: Attempt) -> None:
    """Say that the task was already done. It is a last validator, so the checks have passed."""
    job = attempt.job
    if attempt.was_already_done:
        checks = "the full checks pass" if attempt.checked else "there are no checks to run"
        job.run.notice(
            f"{job.label} was already done: a separate session confirmed it, and {checks}.",
            item=job.item,
            summary=True,
            once=True,
        )
