"""Committing an attempt that passed: the work and its tick, in one commit."""

from __future__ import annotations

from tui_loop.engine.checking import OUTPUT_KEPT
from tui_loop.engine.events import Committed, StateChanged
from tui_loop.engine.job import Attempt, Failure, first_failure
from tui_loop.repo import commits
from tui_loop.text import one_line, trim


async def land(this: Attempt) -> Failure | None:
    """A hook may rewrite files. What it wrote is then checked too, and committed in turn."""
    job, space, tree = this.job, this.job.space, this.job.space.tree
    paths = this.changes.paths
    before = await _before_hooks(this)
    refusal = await _commit(this)
    if before is not None and await _hooks_wrote(this, before):
        job.run.notice("A commit hook rewrote files; checking them again.", item=job.item)
        failure = await first_failure(job.gates, this)
        if failure or refusal or tree.latest.tracked_changes:
            await _take_back(this)
            refusal = failure or await _commit(this)
    if refusal:
        return refusal
    made = this.commit != tree.baseline.head
    space.end()
    space.checks.adopt()
    for path, why in this.changes.held.items():
        job.run.notice(
            f"{path} was left out of the commit: it {why}. To commit it, name it in "
            "'commit_anyway'.",
            "warning",
            item=job.item,
            summary=True,
        )
    if made and this.commit:
        subject = one_line(job.subject or "", 200)
        checked = this.checked or bool(this.validated_by)
        job.run.emit(Committed(job.item, this.commit, subject, tuple(paths), checked))
    else:
        this.commit = None
    return None


async def _before_hooks(this: Attempt) -> dict[str, str] | None:
    """The signature of each file that is about to be committed; None if no hook will run."""
    tree = this.job.space.tree
    if not tree.git.has_hooks():
        return None
    paths = {*this.changes.added, *(await tree.status()).tracked_changes} - {tree.plan}
    return {path: tree.signature(path) for path in paths}


async def _hooks_wrote(this: Attempt, before: dict[str, str]) -> bool:
    tree = this.job.space.tree
    since = await tree.git.paths(
        "diff", "--name-only", "--no-renames", "-z", tree.baseline.head, "HEAD"
    )
    others = {*since, *tree.latest.tracked_changes} - {*before, tree.plan}
    return bool(others) or any(tree.signature(path) != sign for path, sign in before.items())


async def _commit(this: Attempt) -> Failure | None:
    job, space, tree = this.job, this.job.space, this.job.space.tree
    job.run.emit(StateChanged("committing", job.item))
    new = list(this.changes.added)
    if tree.plan and (tree.plan in tree.latest.untracked or tree.plan in tree.latest.deleted):
        new.append(tree.plan)
    if space.keeper:
        space.keeper.current()
    space.journal.note(phase="commit")
    if space.keeper:
        space.keeper.tick(job.ticks)
    try:
        this.commit = await commits.commit(tree, _message(this), new)
    except commits.Refused as refused:
        if space.keeper:
            space.keeper.untick()
        space.journal.note(phase="checks")
        return Failure("A commit hook refused the commit", trim(str(refused), OUTPUT_KEPT))
    return None


async def _take_back(this: Attempt) -> None:
    space = this.job.space
    if this.commit:
        space.journal.note(phase="checks")
        await space.git.raw("reset", "-q", "--mixed", space.tree.baseline.head, "--")
        this.commit = None
        if space.keeper:
            space.keeper.untick()
    this.changes = await space.settle(this.job.item, this.job.label)


def _message(this: Attempt) -> str:
    job = this.job
    checks = job.space.checks.commands if this.checked else []
    checks = list(dict.fromkeys(filter(None, (this.validated_by, *checks))))
    trailers = [f"Task: {job.label}"] if job.label else []
    trailers += [f"Checked-with: {one_line(line, 200)}" for line in checks] or ["Unchecked: true"]
    return "\n\n".join([one_line(job.subject or "", 200), *this.notes, "\n".join(trailers)])
