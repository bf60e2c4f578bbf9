"""A session that changes nothing and says the task is already done: when that is believed."""

from __future__ import annotations

from dataclasses import replace

from tui_loop.engine.job.agent_question import ends_with_a_question
from tui_loop.engine.job.attempt import nothing_changed
from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.engine.job.judge import is_work_in_instructions, judge_claim
from tui_loop.engine.turn.request import Reply

_HINT = "If the code does it all as it stands, report the status `already_done`, and say where."
_ALREADY_DONE = (
    "The project already does all that the task asks, any tests that it asks for included."
)


async def already_done(attempt: Attempt) -> Failure | None:
    """Pass an attempt that changed nothing, if the judge finds that the task is done."""
    reply = attempt.reply or Reply(attempt.choice)
    if reply.report.status == "already_done" and not attempt.changes.held:
        return await judge_claim(attempt, _ALREADY_DONE)
    if await is_work_in_instructions(attempt):
        return None
    advice = ""
    if _may_be_a_claim(attempt, reply):
        refused = await judge_claim(attempt, _ALREADY_DONE)
        if refused is None or refused.is_refusal:
            return refused
        advice = f"{refused.reason}. {refused.advice}".rstrip()
    failure = await nothing_changed(attempt)
    return replace(failure, advice=f"{advice or failure.advice} {_HINT}")


def _may_be_a_claim(attempt: Attempt, reply: Reply) -> bool:
    """Return whether the session made a statement. What that means is for the judge to say."""
    if attempt.claim or attempt.changes.held or reply.denied or ends_with_a_question(attempt):
        return False
    return bool(reply.message.strip() or reply.report.reason)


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
