"""A question that a session ends with: it goes to the person, or else into the report."""

from __future__ import annotations

import re
from dataclasses import replace

from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.protocol.events import Option
from tui_loop.text import one_line, trim

_OPTIONS = (Option("answer", "Answer", "a", "Your answer"), Option("none", "No answer", "n"))
_CODE = re.compile(r"`[^`]*`")
_QUESTION_MARK = re.compile(r"\?(?![a-zA-Z0-9.])|[？؟]")  # not the one in a URL, or in `a?.b`
_ENDING = 600  # characters


def ends_with_a_question(attempt: Attempt) -> bool:
    return bool(_QUESTION_MARK.search(_CODE.sub("", _last_words(attempt))[-_ENDING:]))


async def with_persons_answer(attempt: Attempt, failure: Failure) -> Failure:
    """Put the session's question to the person, and add the answer to the failure's advice."""
    job, said = attempt.job, _last_words(attempt)
    if attempt.number < job.most_attempts:  # after the last one, no session would get the answer
        answer = await job.run.questions.ask(
            "agent",
            f"The agent has a question about '{one_line(job.title, 60)}'",
            _OPTIONS,
            default="none",
            wait=job.run.config.timeouts.approval,
            detail=said,
            item=job.item,
            label=job.label,
        )
        if answer.text:
            job.persons_notes.append(f"Asked '{one_line(said[-_ENDING:], _ENDING)}': {answer.text}")
            return replace(failure, advice=f"The person answers:\n\n{answer.text}")
    unanswered = f"The agent asked, and got no answer: {one_line(said[-_ENDING:], _ENDING)}"
    job.note_doubts(attempt.number, [unanswered])
    return replace(failure, advice="Nobody can answer. Choose sensibly, and report your doubt.")


def _last_words(attempt: Attempt) -> str:
    if attempt.reply is None:
        return ""
    return trim(f"{attempt.reply.message}\n\n{attempt.reply.report.reason}".strip(), 4000)
