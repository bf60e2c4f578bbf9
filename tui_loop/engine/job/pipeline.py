"""The one list of stages that an agent's work passes before it is committed, in every mode.

A mode adds `Job.validators`, or names a stage in `Job.waived`. It never builds a list of its own.
"""

from __future__ import annotations

from collections.abc import Mapping

from tui_loop.engine.job import exact
from tui_loop.engine.job.clean_checkout import check_clean, find_uncommitted
from tui_loop.engine.job.evidence import require_proof, weigh_evidence
from tui_loop.engine.job.guarding import guards
from tui_loop.engine.job.job import Attempt, Failure, StageName, Step, first_failure
from tui_loop.engine.job.judging import judge_change
from tui_loop.engine.job.rewrapping import put_markers_back
from tui_loop.engine.workspace.rounds import CheckRound
from tui_loop.repo.tracked_screening import unfit_changes
from tui_loop.text import listing

_MOST_ROUNDS = 3


async def _secrets(attempt: Attempt) -> Failure | None:
    """Refuse a secret, or too much, in a tracked file. A new file is only left out for that."""
    tree = attempt.job.space.tree
    plan = [tree.plan] if tree.plan and tree.plan in tree.latest.modified else []
    if unfit := await unfit_changes(tree, [*attempt.changes.modified, *plan]):
        told = listing([f"{path} {why}" for path, why in unfit.items()], 5)
        return Failure(
            f"{told}, so it cannot be committed",
            advice="Take that out. Read a secret from the environment; let a test build its dummy "
            "from parts. Only the person can allow it, with 'commit_anyway'.",
        )
    return None


async def _setup(attempt: Attempt) -> Failure | None:
    job = attempt.job
    checks = job.space.checks
    before = checks.setups_run
    failure = await checks.set_up(job.item, attempt.changes.paths)
    if job.commits and checks.setups_run != before:  # its lock file belongs with the work
        attempt.changes = await job.space.tree.changes(await job.space.tree.status())
    return failure


async def _validators(attempt: Attempt) -> Failure | None:
    return await first_failure(attempt.job.validators, attempt)


async def _checks(attempt: Attempt) -> Failure | None:
    job = attempt.job
    narrow = job.narrows_tests and bool(attempt.changes.paths) and not attempt.needs_full_checks
    is_judged = job.commits and job.run.config.guard_tests == "ask" and "judge" not in job.waived
    round_ = CheckRound(
        job.space,
        job.item,
        changes=attempt.changes,
        task=job.asked,
        narrow=narrow,
        is_judged=is_judged,
    )
    failure = await round_.run()
    # A lane's work is checked again on the new tip, and so is work that a hook rewrote.
    round_.report.flaky_earlier = attempt.checks.flaky
    attempt.checks = round_.report
    attempt.checked = bool(round_.report.passed_commands) and not failure
    return failure


async def _last_validators(attempt: Attempt) -> Failure | None:
    return await first_failure(attempt.job.last_validators, attempt)


# The stages run in this order. Those of the first group may change the work.
_PREPARING: Mapping[StageName, Step] = {
    "uncommitted": find_uncommitted,
    "crash-block": put_markers_back,
    "secrets": _secrets,
    "guards": guards,
    "setup": _setup,
}
# If the work changes while these run, as under a formatter, the pipeline starts again.
_CHECKING: Mapping[StageName, Step] = {
    "validators": _validators,
    "checks": _checks,
}
# These see the work as it will be committed, and must not change it.
_JUDGING: Mapping[StageName, Step] = {
    "clean-clone": check_clean,
    "evidence": weigh_evidence,
    "proof": require_proof,
    "last-validators": _last_validators,
    "judge": judge_change,
}
_WITHOUT_COMMIT = ("validators", "last-validators")
_WITH_CHECKS = ("setup", "checks")


async def prepare(attempt: Attempt) -> Failure | None:
    """Run only the stages that screen and complete the work. `verify` begins with them too."""
    return await _run(_PREPARING, attempt)


async def verify(attempt: Attempt, after_checks: Step | None = None) -> Failure | None:
    """Run the stages, and return the first failure. With none, `attempt.verified` may land.

    `after_checks` lets the lanes' queue wait there, for the results of the work under this one.
    """
    job = attempt.job
    if not job.commits:
        return await prepare(attempt) or await _run({**_CHECKING, **_JUDGING}, attempt)
    for number in range(1, _MOST_ROUNDS + 1):
        if failure := await prepare(attempt):
            return failure
        attempt.verified = exact.digests(job.space.tree, attempt.changes.paths)
        given = await exact.snapshot(attempt) if number == _MOST_ROUNDS else None
        checked_on = job.space.tree.baseline.head
        if failure := await _run(_CHECKING, attempt):
            return failure
        if not await exact.has_changed(attempt):
            break
        if given:
            await exact.go_back_to(attempt, given)
        else:
            job.run.notice("Files changed while the checks ran; checking again.", item=job.item)
    if after_checks and (failure := await after_checks(attempt)):
        return failure
    if failure := await _run(_JUDGING, attempt):
        return failure
    # A pull, or the person during a wait, may have put a commit under the work since the checks.
    is_current = checked_on == job.space.tree.baseline.head
    return None if is_current else await verify(attempt, after_checks)


async def _run(stages: Mapping[StageName, Step], attempt: Attempt) -> Failure | None:
    job = attempt.job
    for name, stage in stages.items():
        applies = (
            job.commits or name in _WITHOUT_COMMIT or (job.runs_checks and name in _WITH_CHECKS)
        )
        if not applies or name in job.waived or not (failure := await stage(attempt)):
            continue
        if name not in attempt.may_fail:
            return failure
        job.run.notice(f"{failure.reason}, {attempt.may_fail[name]}", "warning", item=job.item)
    return None
