"""Turning a pull request's red CI into one fix."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tui_loop.forges.base import Forge
from tui_loop.forges.marks import digest, marked
from tui_loop.forges.model import CiJob, PullRequest
from tui_loop.modes.plan.branch.follow_up import FollowUp
from tui_loop.protocol.events import Item
from tui_loop.repo import refs
from tui_loop.text import last_lines, listing, one_line, trim

ROUNDS = 2  # for one failure
_MOST_LOGS = 8
_LOG_LINES = 150
_LOG_KEPT = 12_000
# How the forges name the jobs of a matrix: "test (3.12, linux)", "test: [3.12]", "test 1/3".
_OF_A_MATRIX = re.compile(r"( \(.*\)|: \[.*\]| \d+/\d+)$")


async def fix_ci(work: FollowUp, request: PullRequest) -> bool:
    """Give the jobs that this branch has broken one round. Return whether there was one."""
    failures: dict[str, list[CiJob]] = {}
    for job in await _broken_by_us(work, request):
        failures.setdefault(_OF_A_MATRIX.sub("", job.name), []).append(job)
    for name in list(failures):
        rounds = sum(mark[0] == "ci" and digest(name) in mark for mark in work.marks)
        if rounds >= ROUNDS:
            text = f"The CI job {one_line(name)} still fails after {ROUNDS} rounds."
            await work.leave(request, text, "ci", digest(name))
            del failures[name]
    if not failures:
        return False
    await work.get_ready()
    names, label = one_line(listing(list(failures), 3), 150), f"ci-{request.head[:7]}"
    logs = await _logs(work.forge, list(failures.values()))
    outcome = await work.fix(Item(label, f"Make CI pass: {names}", label), "fix-ci", logs)
    said = f"CI failed at {request.head[:7]}, in {work.keeper.wording.line(names)}."
    if outcome.passed and outcome.last and outcome.last.commit:
        said += f" {outcome.last.commit[:7]} is meant to fix that."
    else:
        said += f" A try to fix that made no commit. {work.why_not(outcome)}"
    await work.forge.comment(request, marked(said, "ci", *map(digest, failures)))
    return True


async def _broken_by_us(work: FollowUp, request: PullRequest) -> list[CiJob]:
    """Return the failed jobs of the runs that have ended, without those that fail on the base."""
    jobs = await work.forge.jobs_of(request)
    unfinished = {job.run for job in jobs if job.state == "running"}
    failed = [job for job in jobs if job.state == "failed" and job.run not in unfinished]
    if not failed:
        return []
    base = await work.keeper.fetch_base()
    fork = await refs.merge_base(work.run.checkout.git, base, request.head)
    on_the_base: dict[str, str] = {}
    for commit in dict.fromkeys((fork, base)):  # the newer result stays
        ended = [j for j in await work.forge.jobs_at(commit) if j.state in ("passed", "failed")]
        on_the_base |= {job.name: job.state for job in ended}
    if theirs := [job.name for job in failed if on_the_base.get(job.name) == "failed"]:
        text = f"Left alone, since it fails on {request.base} too: {listing(theirs)}."
        work.run.notice(text, "warning", summary=True, once=True)
    return [job for job in failed if job.name not in theirs]


async def _logs(forge: Forge, failures: Sequence[Sequence[CiJob]]) -> str:
    """Return the names of the failed jobs, and the end of one log for each matrix."""
    parts = []
    for number, jobs in enumerate(failures):
        parts.append(f"Failed: {listing([job.name for job in jobs], 30)}")
        if number < _MOST_LOGS:
            log = trim(last_lines(await forge.log(jobs[0]), _LOG_LINES), _LOG_KEPT)
            parts.append(f"The end of the log of {jobs[0].name}:\n{log}")
    return "\n\n".join(parts)
