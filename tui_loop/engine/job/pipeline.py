"""The one list of stages that an agent's work passes before it is committed, in every mode.

A mode adds `Job.validators`, or names a stage in `Job.waived`. It never builds a list of its own.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, TypeVar

from tui_loop.engine.folders.folder import Folder
from tui_loop.engine.folders.rounds import CHECK_AGAIN
from tui_loop.engine.job.check_stages import full_checks, quick_checks
from tui_loop.engine.job.config_guard import guards
from tui_loop.engine.job.crash_block import put_markers_back
from tui_loop.engine.job.evidence import require_proof, weigh_evidence
from tui_loop.engine.job.findings import Unjudged
from tui_loop.engine.job.job import Attempt, Failure, StageName, Step, first_failure
from tui_loop.engine.job.judge import is_judged_anyway, judge
from tui_loop.engine.job.judgment import Concerns
from tui_loop.engine.job.previous_tests import examine
from tui_loop.engine.work.candidate import Candidate
from tui_loop.process.child import uninterrupted
from tui_loop.repo import checkouts, shelf
from tui_loop.repo.tracked_screening import unfit_changes
from tui_loop.text import listing
from tui_loop.toolchains.registry import is_manifest

T = TypeVar("T")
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


async def _evidence(attempt: Attempt) -> None:
    attempt.findings.add(await weigh_evidence(attempt))


async def _last_validators(attempt: Attempt) -> Failure | None:
    return await first_failure(attempt.job.last_validators, attempt)


async def _concerns(attempt: Attempt, folder: Folder) -> Concerns:
    """Return what the judge must be asked about. With `guard_tests = "warn"`, only say it."""
    job, setting = attempt.job, attempt.job.run.config.guard_tests
    found = Concerns()
    if setting != "off" and attempt.changes.paths:
        found = await examine(attempt, folder)
    if found.reasons and setting == "warn":
        told = "; ".join(found.reasons[:10])
        job.run.notice(f"{job.label}: {told}.", "warning", item=job.item, summary=True, once=True)
        attempt.findings.add(Unjudged(f"No judge was asked, although {told}."))
        found = Concerns()
    return Concerns((*attempt.reasons_to_judge, *found.reasons), found.failures)


async def _verdict(attempt: Attempt, concerns: Concerns, folder: Folder) -> Failure | None:
    findings = attempt.findings  # a check may rewrite the work while the judge reads it
    result = await judge(attempt, concerns, folder)
    if isinstance(result, Failure):
        return result
    findings.add(result)
    return None


async def _judge(attempt: Attempt) -> Failure | None:
    clean = attempt.job.space.clean
    return await _verdict(attempt, await _concerns(attempt, clean), clean)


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
    "checks": quick_checks,
}
# These see the work as it will be committed, and must not change it.
_ASSESSING: Mapping[StageName, Step] = {
    "full-checks": full_checks,
    "evidence": _evidence,
    "proof": require_proof,
    "last-validators": _last_validators,
}
# Where it can, the judge begins beside those. Then this asks only about what they have added.
_JUDGING: Mapping[StageName, Step] = {"judge": _judge}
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
        return await _run({**_CHECKING, **_ASSESSING}, attempt)
    async with _started(_first_answer(attempt, after_checks)) as checks:
        async with _started(attempt.in_slow_check.wait()) as slow:
            either: list[asyncio.Future[Any]] = [checks, slow]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not checks.done() and (idle := _folder_for_judge(attempt)):
            failure = await _side_by_side(
                _all_other_runs(attempt, checks), _early_verdict(attempt, idle)
            )
        else:
            failure = await checks or await _assess_beside_judge(attempt)
    return failure or await _run(_JUDGING, attempt)


async def _first_answer(attempt: Attempt, after_checks: Step | None) -> Failure | None:
    if failure := await _check_until_steady(attempt):
        return failure
    return await after_checks(attempt) if after_checks else None


def _folder_for_judge(attempt: Attempt) -> Folder | None:
    """Return where the judge can work beside the checks, if it is sure to be asked."""
    return attempt.job.space.idle_folder if is_judged_anyway(attempt) else None


async def _assess_beside_judge(attempt: Attempt) -> Failure | None:
    idle = _folder_for_judge(attempt)
    if idle is None:
        return await _run(_ASSESSING, attempt)
    concerns = await _concerns(attempt, idle)
    return await _side_by_side(_run(_ASSESSING, attempt), _verdict(attempt, concerns, idle))


async def _all_other_runs(attempt: Attempt, checks: Awaitable[Failure | None]) -> Failure | None:
    if failure := await checks or await _run(_ASSESSING, attempt):
        return failure
    await _concerns(attempt, attempt.job.space.clean)  # the last stage finds their runs done
    return None


async def _early_verdict(attempt: Attempt, folder: Folder) -> Failure | None:
    """Ask the judge while a slow check runs. What that then shows can call the judge again."""
    work = attempt.work
    failure = await _verdict(attempt, Concerns(tuple(attempt.reasons_to_judge)), folder)
    return failure if attempt.work is work else None  # or else a check has rewritten it


@asynccontextmanager
async def _started(work: Awaitable[T]) -> AsyncIterator[asyncio.Future[T]]:
    """Run this in the background, for no longer than the block."""
    task = asyncio.ensure_future(work)
    try:
        yield task
    finally:
        task.cancel()
        await uninterrupted(asyncio.gather(task, return_exceptions=True))


async def _side_by_side(
    checks: Awaitable[Failure | None], verdict: Awaitable[Failure | None]
) -> Failure | None:
    """Run both, and return the first failure in this order. If the checks fail, both end.

    A refusal waits for the checks, so that the work which the person may accept has passed them.
    If they then fail, the retry gets its problems too, since the next verdict is held to them.
    """
    async with _started(checks) as checking, _started(verdict) as judging:
        failure = await checking
        if failure is None:
            return await judging
        if failure is CHECK_AGAIN or not judging.done() or judging.exception():
            return failure
        refusal = judging.result()
        if refusal is None or not refusal.is_refusal:
            return failure
        return replace(failure, advice=f"{failure.advice}\n\n{refusal.reason}:\n{refusal.detail}")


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
            attempt.failed_the_checks = name in ("checks", "full-checks")
            return failure
        job.run.notice(f"{failure.reason}, {attempt.may_fail[name]}", "warning", item=job.item)
    return None
