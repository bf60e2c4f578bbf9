"""Questions that the list of a branch's commits answers."""

from __future__ import annotations

import re
from typing import NamedTuple

from tui_loop.repo.git import Git

_LOG = ("--literal-pathspecs", "log", "--no-show-signature")
# Only the commit of a job has one of these trailers.
_JOB_TRAILERS = "%(trailers:key=Checked-with,key=Unchecked,separator=%x20)"
# This trailer names a plan whose new commands the person wrote, although a job committed them.
PERSONS_EDITS = "Your-edits"
REVISES = "Revises"  # this trailer names the commit that `revise` has followed up
_REVERTED = re.compile(r"^This reverts commit ([0-9a-f]{40,64})", re.MULTILINE)  # git's own words


class LoggedCommit(NamedTuple):
    parents: list[str]
    subject: str
    is_from_a_job: bool


class JobCommit(NamedTuple):
    id: str
    subject: str
    label: str
    revises: str
    reverts: list[str]


async def job_commits(git: Git, *revisions: str, walk: bool = True) -> list[JobCommit]:
    """Return those of these commits that tui-loop's jobs made, newest first."""
    if not revisions:
        return []
    found = await _described(git, "--topo-order" if walk else "--no-walk", *revisions)
    return [commit for commit, has_trailers in found if has_trailers]


async def job_commit(git: Git, commit: str) -> JobCommit:
    """Return a commit that is known to be a job's, even if a hook has removed its trailers."""
    return (await _described(git, "--no-walk", commit))[0][0]


async def _described(git: Git, *arguments: str) -> list[tuple[JobCommit, bool]]:
    values = [f"%(trailers:key={key},valueonly,unfold,separator=%x20)" for key in ("Task", REVISES)]
    fields = ["%H", "%s", *values, _JOB_TRAILERS, "%b"]
    listed = await git.raw(*_LOG, "-z", f"--format={'%x00'.join(fields)}", *arguments, "--")
    words = listed.decode(errors="replace").split("\0")
    found = []
    for start in range(0, len(words) - 1, len(fields)):
        commit, subject, label, revises, trailers, body = words[start : start + len(fields)]
        described = JobCommit(commit, subject, label, revises, _REVERTED.findall(body))
        found.append((described, bool(trailers)))
    return found


class BranchCommit(NamedTuple):
    id: str
    is_a_merge: bool
    is_from_a_job: bool
    task: str  # the label in its trailer
    message: str

    @property
    def short(self) -> str:
        return self.id[:7]

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


async def commits_on(git: Git, tip: str, *without: str) -> list[BranchCommit]:
    """Return the commits of `tip` that those others lack, the oldest first."""
    form = f"--format=%H%x00%P%x00{_JOB_TRAILERS}%x00%(trailers:key=Task,valueonly)%x00%B"
    log = await git.out(*_LOG, "-z", "--reverse", form, tip, "--not", *without, "--")
    fields = log.split("\0")
    rows = (fields[start : start + 5] for start in range(0, len(fields) - 4, 5))
    return [
        BranchCommit(commit, " " in parents, bool(ours), task.strip(), message.strip())
        for commit, parents, ours, task, message in rows
    ]


async def latest_commits(git: Git, count: int) -> list[LoggedCommit]:
    """Return the branch's latest commits, newest first."""
    log = await git.out(*_LOG, f"-{count}", f"--format=%P%x00%s%x00{_JOB_TRAILERS}")
    rows = [line.split("\0") for line in log.split("\n") if line.count("\0") == 2]
    return [LoggedCommit(parents.split(), subject, bool(ours)) for parents, subject, ours in rows]


async def was_added_by_a_job(git: Git, path: str) -> bool:
    """Return whether the first commit of this file was made by one of tui-loop's jobs."""
    added = await git.out(*_LOG, "--diff-filter=A", f"--format=+{_JOB_TRAILERS}", "--", path)
    return bool(added.rpartition("\n")[2].strip("+"))


async def edits_mentioning(git: Git, regex: str, path: str) -> list[tuple[str, bool]]:
    """Return each patch of this file that adds or removes such a line, newest first.

    With each comes whether it is the work of one of tui-loop's jobs.
    """
    persons = f"%(trailers:key={PERSONS_EDITS},valueonly,unfold,separator=%x20)"
    log = await git.out(
        *(*_LOG, "-p", "-U0", "--text", "--no-color", "--no-ext-diff", f"-G{regex}"),
        *(f"--format=%x00{persons}%n{_JOB_TRAILERS}", "--", path),
    )
    edits = []
    for commit in log.split("\0")[1:]:
        persons_file, _, rest = commit.partition("\n")
        trailers, _, patch = rest.partition("\n")
        edits.append((patch, bool(trailers) and persons_file != path))
    return edits


async def recently_changed(git: Git, commits: int) -> list[str]:
    """Return the paths that the latest commits changed, newest first and with repeats."""
    return await git.paths(*_LOG, f"-{commits}", "--format=", "--name-only", "--no-renames", "-z")


async def changed_by_jobs(git: Git) -> set[str]:
    """Return the paths that tui-loop's jobs changed on this branch."""
    ours = ("--extended-regexp", "--grep=^(Checked-with|Unchecked): ")
    return set(await git.paths(*_LOG, *ours, "--format=", "--name-only", "--no-renames", "-z"))


async def one_line_each(git: Git, count: int, folder: str) -> str:
    """Return the id, date and subject of the folder's latest commits; empty if there are none."""
    log = await git.run(*_LOG, f"-{count}", "--format=%h %as %s", "--", folder)
    return log.out.decode(errors="replace").strip() if log.ok else ""


async def job_commits_between(git: Git, base: str, tip: str) -> list[str]:
    """Return the commits after `base` that tui-loop's jobs made, newest first."""
    form = f"--format=%H%x00{_JOB_TRAILERS}"
    log = await git.run(*_LOG, "--first-parent", form, f"{base}..{tip}", "--")
    rows = (line.partition("\0") for line in log.out.decode(errors="replace").split("\n"))
    return [commit for commit, _, trailers in rows if trailers]


async def has_trailer(git: Git, commit: str, key: str) -> bool:
    form = f"--format=%(trailers:key={key})"
    return bool(await git.out("log", "-1", "--no-show-signature", form, commit, "--"))
