"""A session that changes nothing and says the task is already done: when that is believed."""

from __future__ import annotations

import re
from dataclasses import replace

from tui_loop.engine.job.agent_question import ends_with_a_question, with_persons_answer
from tui_loop.engine.job.attempt import nothing_changed
from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.engine.job.judge import judge_claim
from tui_loop.engine.turn.request import Reply

# For an agent that writes no report. Its words only decide whether the judge is asked.
_CLAIM = re.compile(
    r"\balready\b|\bnothing (\w+ ){0,2}to (do|change|fix|add)\b"
    r"|\bno (\w+ ){0,2}(changes?|work|edits?) (\w+ )?(needed|required|necessary)\b",
    re.IGNORECASE,
)
_ENGLISH = re.compile(r"\b(the|and|are|not|that|this|with|have|it|you|done|nothing)\b", re.I)
_SENTENCE = re.compile(r"[^\W\x00-\x7f]|([^\W\d]+\W+){3}")  # a letter beyond ASCII, or some words
_HINT = "If the code does it all as it stands, report the status `already_done`, and say where."
_ALREADY_DONE = (
    "The project already does all that the task asks, any tests that it asks for included."
)


async def already_done(attempt: Attempt) -> Failure | None:
    """Pass an attempt that changed nothing, if the judge finds that the task is done."""
    reply = attempt.reply or Reply(attempt.choice)
    said = f"{reply.message}\n\n{reply.report.reason}".strip()
    is_claimed = reply.report.status == "already_done" or _may_be_a_claim(attempt, said)
    if attempt.changes.held or not is_claimed:
        failure = await nothing_changed(attempt)
        return replace(failure, advice=f"{failure.advice} {_HINT}")
    refused = await judge_claim(attempt, _ALREADY_DONE)
    if refused and refused.is_refusal and ends_with_a_question(attempt):
        return await with_persons_answer(attempt, refused)
    return refused


def _may_be_a_claim(attempt: Attempt, said: str) -> bool:
    """Return True for an English claim, and for any statement in another language."""
    if ends_with_a_question(attempt):
        return False
    if _CLAIM.search(said):
        return True
    end = said[-600:]
    return not _ENGLISH.search(end) and bool(_SENTENCE.search(end))


def tell_if_already_done(attempt: Attempt) -> None:
    """Say that the task was already done, once it is ticked."""
    job = attempt.job
    if attempt.claim == _ALREADY_DONE and attempt.findings.judgment:
        who = "the judge" if attempt.findings.judgment.judged == "approved" else "you"
        checks = "the full checks pass" if attempt.checked else "there are no checks to run"
        job.run.notice(
            f"{job.label} was already done: {who} confirmed it, and {checks}.",
            item=job.item,
            summary=True,
            once=True,
        )
