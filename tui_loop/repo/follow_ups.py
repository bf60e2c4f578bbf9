"""The later commits that only improve on one commit: its revisions, and the audit's fixes to it."""

from __future__ import annotations

import re
from collections.abc import Callable

from tui_loop.repo import changes, inert, log, patches, refs
from tui_loop.repo.git import Git
from tui_loop.repo.log import JobCommit
from tui_loop.text import one_line

_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? ", re.MULTILINE)
_BLAMED = re.compile(r"^([0-9a-f]{40,64}) \d+ \d+", re.MULTILINE)


def reference_to(commit: JobCommit) -> str:
    """Return how a revision names the commit. A rebase changes the id, and keeps the subject."""
    return f"{commit.id[:12]} {one_line(inert.without_closings(commit.subject), 80)}"


async def follow_ups_of(
    git: Git,
    commit: JobCommit,
    *,
    is_a_fix: Callable[[JobCommit], bool],
    is_code: Callable[[str], bool],
) -> list[JobCommit]:
    """Return the follow-ups that are not undone, oldest first.

    A fix is one if the code that it changed was written by this work, and by no other job.
    """
    later = await log.job_commits(git, f"{commit.id}..HEAD")
    undone = {each for job in later for each in job.reverts}
    work = {commit.id: commit}
    for job in reversed(later):
        if job.id in undone:
            continue
        if job.revises and await _revises(git, job, commit):
            work[job.id] = job
        elif is_a_fix(job):
            authors = await _authors_of_changed_lines(git, job.id, is_code)
            others = [each for each in authors if each not in work]
            if len(others) < len(authors) and not await log.job_commits(git, *others, walk=False):
                work[job.id] = job
    return list(work.values())[1:]


async def _revises(git: Git, revision: JobCommit, commit: JobCommit) -> bool:
    named, _, subject = revision.revises.partition(" ")
    if commit.id.startswith(named):
        return True
    if subject != reference_to(commit).partition(" ")[2]:
        return False
    return not await refs.is_ancestor(git, named, "HEAD")


async def _authors_of_changed_lines(
    git: Git, commit: str, is_code: Callable[[str], bool]
) -> set[str]:
    """Return the commits that wrote the lines which this one changed, or added its own under."""
    changed = await changes.between(git, f"{commit}^", commit)
    paths = [*changed.modified, *changed.deleted]
    authors: set[str] = set()
    for path in [path for path in paths if is_code(path)] or paths:
        patch = await patches.changed_lines_of(git, commit, path)
        ranges = [
            f"-L{max(int(start), 1)},+{max(int(count or 1), 1)}"
            for start, count in _HUNK.findall(patch)
        ]
        if ranges:
            # The person's blame.ignoreRevsFile may name a file that is not here.
            words = ("blame", "--porcelain", "--no-ignore-revs-file", *ranges, f"{commit}^")
            blamed = await git.run(*words, "--", path)
            authors.update(_BLAMED.findall(blamed.out.decode(errors="replace")))
    return authors
