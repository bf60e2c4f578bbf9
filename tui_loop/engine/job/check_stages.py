"""The project's checks on a candidate: a quick first answer, and then the full checks."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from tui_loop.checks.report import CheckReport, CheckResult
from tui_loop.engine.folders.rounds import CheckRound
from tui_loop.engine.job.findings import Checked
from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.engine.work.candidate import Candidate


async def quick_checks(attempt: Attempt) -> Failure | None:
    """Run every check, with only the tests that the change can reach where that is known."""
    if report := await _passed_before(attempt):
        attempt.findings.add(_result(attempt, report, None, {}))
        return None
    narrow = attempt.job.narrows_tests and bool(attempt.changes.paths)
    return await _run(attempt, is_first_answer=True, narrow=narrow)


async def full_checks(attempt: Attempt) -> Failure | None:
    """Run whole each check that was narrowed. The folder is as the quick checks have left it."""
    if not attempt.checked or attempt.candidate is None:
        return None  # there are none, or the job lets them fail
    whole = [result for result in attempt.checks.results if result.is_whole]
    if len(whole) < len(attempt.checks.results) and (failure := await _run(attempt, known=whole)):
        return failure
    if attempt.checks.is_green:
        attempt.job.passed_checks[attempt.work.tree] = attempt.checks
    return None


async def _passed_before(attempt: Attempt) -> CheckReport | None:
    """Return the results of the full checks, if they have all passed on these very files."""
    candidate, space = attempt.candidate, attempt.job.space
    if candidate is None:
        return None
    if candidate.changes.paths:
        return attempt.job.passed_checks.get(candidate.tree)
    checks = space.clean.checks
    report = await checks.memory.passed_on(candidate.base, checks.commands, space.target.plan_path)
    return report if report and report.is_green else None


async def _run(
    attempt: Attempt,
    *,
    is_first_answer: bool = False,
    narrow: bool = False,
    known: Sequence[CheckResult] = (),
) -> Failure | None:
    job = attempt.job
    is_judged = job.commits and job.run.config.guard_tests == "ask" and "judge" not in job.waived
    round_ = CheckRound(
        attempt.folder,
        attempt.candidate.base if attempt.candidate else await job.space.target.tip(),
        job.item,
        changes=attempt.changes,
        task=job.asked,
        narrow=narrow,
        is_judged=is_judged,
        last_commit=partial(_last_commit, attempt, attempt.candidate)
        if attempt.candidate
        else None,
        on_slow_check=partial(_note_slow_check, attempt) if is_first_answer else None,
    )
    try:
        failure = await round_.run(known)
    finally:
        attempt.in_slow_check.clear()
    attempt.findings.add(_result(attempt, round_.report, failure, round_.changed_failures))
    return failure


def _note_slow_check(attempt: Attempt, so_far: CheckReport) -> None:
    attempt.findings.add(Checked(CheckReport(list(so_far.results), flaky_earlier=attempt.flaky)))
    attempt.in_slow_check.set()


async def _last_commit(attempt: Attempt, candidate: Candidate) -> str:
    """Return the newest commit without the work."""
    if attempt.folder.is_on_a_branch:  # a commit that is made there may hold the work
        return candidate.base
    return await attempt.job.space.target.tip()


def _result(
    attempt: Attempt, report: CheckReport, failure: Failure | None, changed: dict[str, str]
) -> Checked:
    # A lane's work is checked again on the new tip, and so is work that a hook rewrote.
    with_flaky = CheckReport(report.results, flaky_earlier=attempt.flaky)
    return Checked(with_flaky, bool(report.passed_commands) and not failure, changed)
