"""The one list of stages that an agent's work passes before it is committed, in every mode.

A mode adds `Job.validators`, or names a stage in `Job.waived`. It never builds a list of its own.
"""

from __future__ import annotations

from collections.abc import Mapping

from tui_loop.engine.folders.rounds import CheckRound
from tui_loop.engine.job.evidence import require_proof, weigh_evidence
from tui_loop.engine.job.guarding import guards
from tui_loop.engine.job.job import Attempt, Failure, StageName, Step, first_failure
from tui_loop.engine.job.judging import judge_change
from tui_loop.engine.job.rewrapping import put_markers_back
from tui_loop.engine.work.candidate import Candidate
from tui_loop.repo import checkouts, shelf
from tui_loop.repo.tracked_screening import unfit_changes
from tui_loop.text import listing
from tui_loop.toolchains.registry import is_manifest

_MOST_ROUNDS = 3


async def _secrets(attempt: Attempt) -> Failure | None:
    """Refuse a secret, or too much, in a tracked file. A new file is only left out for that."""
    folder, base = attempt.job.space.folder, attempt.work.base
    if unfit := await unfit_changes(folder.git, folder.screen, base, attempt.changes.modified):
        told = listing([f"{path} {why}" for path, why in unfit.items()], 5)
        return Failure(
            f"{told}, so it cannot be committed",
            advice="Take that out. Read a secret from the environment; let a test build its dummy "
            "from parts. Only the person can allow it, with 'commit_anyway'.",
        )
    return None


async def _setup(attempt: Attempt) -> Failure | None:
    """Install what the work needs. A lock file that follows from its manifests belongs with it."""
    folder, item = attempt.folder, attempt.job.item
    if not attempt.candidate or not any(map(is_manifest, attempt.changes.paths)):
        return await folder.set_up(item)
    if failure := await folder.set_up(item, keep_output=True):
        return failure
    with_output = await folder.snapshot(await folder.status())
    await checkouts.stage_tree(folder.git, with_output.tree)
    attempt.candidate = await attempt.candidate.with_tree(with_output.tree)
    return None


async def _validators(attempt: Attempt) -> Failure | None:
    return await first_failure(attempt.job.validators, attempt)


async def _checks(attempt: Attempt) -> Failure | None:
    job = attempt.job
    narrow = job.narrows_tests and bool(attempt.changes.paths) and not attempt.needs_full_checks
    is_judged = job.commits and job.run.config.guard_tests == "ask" and "judge" not in job.waived
    round_ = CheckRound(
        attempt.folder,
        attempt.candidate.base if attempt.candidate else await job.space.target.tip(),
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


# The stages run in this order. The first group screens the work where the session left it.
_PREPARING: Mapping[StageName, Step] = {
    "crash-block": put_markers_back,
    "secrets": _secrets,
    "guards": guards,
}
# These run in the clean folder. If one rewrites the work, as a formatter does, they start again.
_CHECKING: Mapping[StageName, Step] = {
    "setup": _setup,
    "validators": _validators,
    "checks": _checks,
}
# These see the work as it will be committed, and must not change it.
_JUDGING: Mapping[StageName, Step] = {
    "evidence": weigh_evidence,
    "proof": require_proof,
    "last-validators": _last_validators,
    "judge": judge_change,
}
_WITHOUT_COMMIT = ("validators", "last-validators")
_WITH_CHECKS = ("setup", "checks")


async def prepare(attempt: Attempt) -> Failure | None:
    """Run the stages that screen and complete the work, before it joins the queue."""
    return await _run(_PREPARING, attempt)


async def verify(attempt: Attempt, after_checks: Step | None = None) -> Failure | None:
    """Run the later stages, and return the first failure. With none, the candidate may land.

    `after_checks` lets the queue wait there, for the results of the work under this one.
    """
    if not attempt.job.commits:
        return await _run({**_CHECKING, **_JUDGING}, attempt)
    if failure := await _check_until_steady(attempt):
        return failure
    if after_checks and (failure := await after_checks(attempt)):
        return failure
    return await _run(_JUDGING, attempt)


async def _check_until_steady(attempt: Attempt) -> Failure | None:
    job, clean = attempt.job, attempt.job.space.clean
    for number in range(1, _MOST_ROUNDS + 1):
        await clean.reset(attempt.work.base, attempt.work.tree)
        failure = await _run(_CHECKING, attempt)
        given = attempt.work
        rewritten = await given.with_tree(await clean.rewritten(given.tree))
        if rewritten is given:
            return failure
        if number == _MOST_ROUNDS:
            await _tell_of_rewrites(attempt, rewritten)
            return failure
        if refusal := await screen_rewrite(attempt, rewritten):
            return refusal
        if failure:
            return failure
        job.run.notice("Files changed while the checks ran; checking again.", item=job.item)
    return None


async def screen_rewrite(attempt: Attempt, rewritten: Candidate) -> Failure | None:
    """Take the rewritten work, unless it has what no session may write either."""
    clean, given = attempt.job.space.clean, attempt.work
    written = await shelf.differing(clean.git, given.tree, rewritten.tree)
    if unfit := await unfit_changes(clean.git, clean.screen, given.commit, written):
        told = listing([f"{path} {why}" for path, why in unfit.items()], 5)
        return Failure(f"After the checks, {told}, so it cannot be committed")
    plan = attempt.job.space.target.plan_path
    own = [path for path in rewritten.changes.paths if path not in (plan, *attempt.job.spared)]
    attempt.candidate = await given.with_tree(await rewritten.tree_with_only(own))
    return await _run({"guards": guards}, attempt)


async def _tell_of_rewrites(attempt: Attempt, rewritten: Candidate) -> None:
    """Keep on a ref what a check writes anew into a tracked file on every run."""
    job, git = attempt.job, rewritten.git
    ref = await shelf.keep_commit(git, shelf.new_name("rewritten", job.label), rewritten.commit)
    paths = await shelf.differing(git, attempt.work.tree, rewritten.tree)
    job.run.notice(
        f"{listing(paths, 5)} changed each time the checks ran. The commit has the version that "
        f"the checks were last given; the later one is on {ref}. If a check writes that file, "
        "make git ignore it.",
        "warning",
        item=job.item,
        summary=True,
    )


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
