"""Committing an attempt that passed: the work and its tick, in one commit."""

from __future__ import annotations

from tui_loop.engine.job.job import Attempt, Failure, first_failure
from tui_loop.engine.workspace.checking import OUTPUT_KEPT
from tui_loop.protocol.events import Committed, StateChanged
from tui_loop.repo import commits
from tui_loop.text import one_line, trim


async def land(attempt: Attempt) -> Failure | None:
    """A hook may rewrite files. What it wrote is then checked too, and committed in turn."""
    job, space, tree = attempt.job, attempt.job.space, attempt.job.space.tree
    paths = attempt.changes.paths
    before = await _before_hooks(attempt)
    refusal = await _commit(attempt)
    if before is not None and await _hooks_wrote(attempt, before):
        job.run.notice("A commit hook rewrote files; checking them again.", item=job.item)
        failure = await first_failure(job.gates, attempt)
        if failure or refusal or tree.latest.tracked_changes:
            await _take_back(attempt)
            refusal = failure or await _commit(attempt)
    if refusal:
        return refusal
    made = attempt.commit != tree.baseline.head
    space.end()
    space.checks.adopt()
    for path, why in attempt.changes.held.items():
        job.run.notice(
            f"{path} was left out of the commit: it {why}. To commit it, name it in "
            "'commit_anyway'.",
            "warning",
            item=job.item,
            summary=True,
        )
    if made and attempt.commit:
        subject = one_line(job.subject or "", 200)
        checked = attempt.checked or bool(attempt.validated_by)
        job.run.emit(Committed(job.item, attempt.commit, subject, tuple(paths), checked))
    else:
        attempt.commit = None
    return None


async def _before_hooks(attempt: Attempt) -> dict[str, str] | None:
    """The signature of each file that is about to be committed; None if no hook will run."""
    tree = attempt.job.space.tree
    if not tree.git.has_hooks():
        return None
    paths = {*attempt.changes.added, *(await tree.status()).tracked_changes} - {tree.plan}
    return {path: tree.signature(path) for path in paths}


async def _hooks_wrote(attempt: Attempt, before: dict[str, str]) -> bool:
    tree = attempt.job.space.tree
    since = await tree.git.paths(
        "diff", "--name-only", "--no-renames", "-z", tree.baseline.head, "HEAD"
    )
    others = {*since, *tree.latest.tracked_changes} - {*before, tree.plan}
    return bool(others) or any(tree.signature(path) != sign for path, sign in before.items())


async def _commit(attempt: Attempt) -> Failure | None:
    job, space, tree = attempt.job, attempt.job.space, attempt.job.space.tree
    job.run.emit(StateChanged("committing", job.item))
    new = list(attempt.changes.added)
    if tree.plan and (tree.plan in tree.latest.untracked or tree.plan in tree.latest.deleted):
        new.append(tree.plan)
    if space.plan_guard:
        space.plan_guard.current()
    space.journal.note(phase="commit")
    if space.plan_guard:
        space.plan_guard.tick(job.ticks)
    try:
        attempt.commit = await commits.commit(tree, _message(attempt), new)
    except commits.Refused as refused:
        if space.plan_guard:
            space.plan_guard.untick()
        space.journal.note(phase="checks")
        return Failure("A commit hook refused the commit", trim(str(refused), OUTPUT_KEPT))
    return None


async def _take_back(attempt: Attempt) -> None:
    space = attempt.job.space
    if attempt.commit:
        space.journal.note(phase="checks")
        await space.git.raw("reset", "-q", "--mixed", space.tree.baseline.head, "--")
        attempt.commit = None
        if space.plan_guard:
            space.plan_guard.untick()
    attempt.changes = await space.settle(attempt.job.item, attempt.job.label)


def _message(attempt: Attempt) -> str:
    job = attempt.job
    checks = job.space.checks.commands if attempt.checked else []
    checks = list(dict.fromkeys(filter(None, (attempt.validated_by, *checks))))
    trailers = [f"Task: {job.label}"] if job.label else []
    trailers += [f"Checked-with: {one_line(line, 200)}" for line in checks] or ["Unchecked: true"]
    return "\n\n".join([one_line(job.subject or "", 200), *attempt.notes, "\n".join(trailers)])
