"""What a job still tries when its attempts go nowhere: a clean start, or a split."""

from __future__ import annotations

from dataclasses import replace

from tui_loop.engine.job.job import Attempt, Failure, Job
from tui_loop.text import listing, one_line

_TWICE = 2
_SPLIT = (
    "Two sessions have now run out of time on this task, so split it. Start nothing new. Keep what "
    "is finished and passes the checks, take out the rest, and report `partial`, with what is left "
    "as small tasks in `remaining`. If nothing is finished, change nothing and do the same."
)
_DEAD_ENDS = "These attempts led nowhere, so look for another way:"


class Rescue:
    """Follows the failed attempts of one job."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._dead_ends: list[str] = []
        self._time_outs = 0
        self.must_split = False  # the next attempt is to split the task, and is an extra one

    def note(self, attempt: Attempt, failure: Failure) -> None:
        fault = attempt.reply.fault if attempt.reply else None
        self.must_split = False
        if fault and fault.cause == "out_of_time":
            self._time_outs += 1
            self.must_split = self._time_outs == _TWICE and self._job.on_report is not None
        if attempt.failed_the_checks and attempt.reply and not failure.free:
            self._dead_ends.append(_dead_end(attempt, failure))

    @property
    def wants_a_clean_start(self) -> bool:
        has_failed_twice = len(self._dead_ends) >= _TWICE
        return self._job.may_start_afresh and has_failed_twice and self._time_outs < _TWICE

    def with_dead_ends(self, feedback: Failure) -> Failure:
        advice = "\n".join([feedback.advice, "", _DEAD_ENDS, *self._dead_ends[-10:]])
        return replace(feedback, advice=advice)

    def with_split(self, feedback: Failure) -> Failure:
        return replace(feedback, advice=f"{feedback.advice}\n\n{_SPLIT}".strip())


def _dead_end(attempt: Attempt, failure: Failure) -> str:
    files = listing(attempt.changes.paths, 8) or "nothing"
    line = f"- Attempt {attempt.number} changed {files}. {failure.reason}."
    if failure.detail:
        line += f" The output ended: {one_line(failure.detail[-300:], 300)}"
    if attempt.reply and attempt.reply.message:
        line += f"\n  Its session said: {one_line(attempt.reply.message[-600:], 600)}"
    return line
