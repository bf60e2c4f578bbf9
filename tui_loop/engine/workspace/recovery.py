"""Leaving the tree clean when a job ends without a commit: now, or on the run after a kill."""

from __future__ import annotations

import os
import shlex
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from tui_loop.engine.workspace.journal import Interruption, Journal, JournalEntry
from tui_loop.engine.workspace.lost_journal import assume_a_job
from tui_loop.engine.workspace.workspace import LAST_LINES, Workspace
from tui_loop.errors import BadInput, Stop
from tui_loop.files import write_atomic
from tui_loop.plan.file import PlanFile
from tui_loop.plan.guard import PlanGuard
from tui_loop.protocol.events import Output, WorkKept
from tui_loop.protocol.tail import EVENTS_FILE
from tui_loop.records import record
from tui_loop.records.lock import holder
from tui_loop.records.stretch import PLAN_MODES
from tui_loop.repo import commits, log, shelf, unchecked
from tui_loop.repo.at_death import TreeAtDeath
from tui_loop.repo.git import Git, GitFault
from tui_loop.repo.status import STATUS_AT_DEATH, GitStatus
from tui_loop.text import listing

_TORN_NOTE = (
    "The note of what had changed when the last run was killed cannot be read, so all that has "
    "changed since its job began is kept and taken out of the tree."
)


async def shelve_work(
    space: Workspace,
    kind: str,
    only: set[str] | None = None,
    keep_as: tuple[str, str] | None = None,
) -> str | None:
    """End the job in flight: put its work on a ref and out of the tree, and return that ref.

    `keep_as` is the ref's name and its commit's message, in place of those made from `kind`.
    """
    entry = space.journal.entry
    if entry is None:
        return None
    changes = await space.settle(entry.item, entry.label)
    if only is not None:
        changes = changes.only(only)
        theirs = space.tree.baseline.untracked
        for path in set(space.tree.edited_while_ignored()) - only:
            del theirs[path]
    name, message = keep_as or (
        shelf.new_name(kind, entry.label),
        f"tui-loop: {kind}: {entry.title}",
    )
    kept = await shelf.shelve(space.tree, changes, name, message)
    space.end()
    if kept.paths or kept.aside:
        cure = shelf.how_to_restore(space.run.git.root, kept.ref, kept.paths) if kept.ref else ""
        reverted = tuple(path for path in kept.paths if path not in kept.stuck)
        redo = _how_to_redo(space, entry) if kept.ref and not keep_as else ""
        space.run.emit(WorkKept(entry.item, kept.ref, reverted, kept.aside, cure, redo))
    if kept.stuck:
        text = f"These could not be put back as they were: {listing(kept.stuck)}."
        space.run.notice(text, "warning", summary=True)
    return kept.ref


def _how_to_redo(space: Workspace, entry: JournalEntry) -> str:
    """Return the command that runs a plan's task again from its kept work, if the job is one."""
    digest, plan = space.run.record.digest, entry.plan_file(space.git.root)
    if digest.mode not in PLAN_MODES or entry.kind != "task" or not plan or not entry.label:
        return ""
    # A worktree's plan is named as it is in the person's own checkout.
    inside = plan if entry.plan_is_outside else os.path.relpath(plan, space.project)
    name = os.path.relpath(Path(digest.project, inside), digest.cwd)
    file = "" if name == "PLAN.md" else f" --file {shlex.quote(name)}"
    return f"tui-loop redo {entry.label} --from-kept{file}"


async def abandon(
    space: Workspace,
    kind: str,
    keep_as: tuple[str, str] | None = None,
    only: set[str] | None = None,
) -> bool:
    """Give up the job in flight, at any point. Return whether its commit had landed after all.

    If the tree cannot be put back now, the journal stays, and the next run does it.
    """
    entry = space.journal.entry
    if entry is None:
        return False
    lines = list(space.last_lines)
    try:
        if entry.phase == "commit":
            if (await space.tree.status()).head != entry.base.head:
                await _tidy_after_commit(space)
                return True
            if space.plan_guard:
                space.plan_guard.rewind(entry.plan)  # takes back a tick that has no commit
        ref = await shelve_work(space, kind, only, keep_as)
        if kind == "interrupted" and (space.run.stopping or entry.resumable):
            _remember(space, entry, time.time(), lines, ref)
    except (Stop, OSError):
        with suppress(Stop, OSError):
            if space.plan_guard:
                space.plan_guard.current()
        if kind != "interrupted":
            raise
    return False


async def _tidy_after_commit(space: Workspace) -> None:
    """Bring the index up to HEAD, and end the job.

    git moves the branch before it writes the index, and may have been stopped between the two.
    """
    if space.tree.latest.staged:
        await commits.move_branch(space.git, "HEAD")
        await space.tree.status()
    space.end()


def _remember(
    space: Workspace, entry: JournalEntry, ended: float, lines: list[str], ref: str | None
) -> None:
    last_lines = "\n".join(lines).splitlines()[-LAST_LINES:]
    space.journal.save_interruption(
        Interruption(
            kind=entry.kind,
            label=entry.label,
            title=entry.title,
            phase=entry.phase,
            time=ended,
            seconds=ended - entry.started,
            last_lines=[line[:300] for line in last_lines],
            item=entry.item,
            ref=ref,
            resumable=entry.resumable,
        )
    )


async def carry_on(space: Workspace, note: Path) -> None:
    """Go on with the job that an earlier run left, where `recover` would take its work out.

    `note` is the watchdog's, if that run was killed.
    """
    status = await space.tree.status()
    if left := space.journal.left_behind():
        space.tree.base = left.base
        space.journal.begin(left)
    elif space.journal.is_damaged():
        await recover(space)
    space.tree.require_steady(status)
    if left and left.phase == "commit" and status.head != left.base.head:
        await abandon(space, "interrupted")  # its commit had landed, so this only tidies up
    elif left and not left.wait and left.phase != "commit":
        death = TreeAtDeath.read(space.git.root, note)
        if death and death.status.head == left.base.head:
            space.journal.note(wait=await death.as_wait(space.tree))
    note.unlink(missing_ok=True)


async def recover(space: Workspace) -> None:
    """Clean up after a run that was killed, before anything of the person's is committed."""
    status_file = space.git.state_dir / STATUS_AT_DEATH
    space.at_death = TreeAtDeath.read(space.git.root, status_file)
    if entry := space.journal.left_behind():
        if status_file.exists() and not space.at_death and not entry.wait:
            space.warn(_TORN_NOTE, True)
        await _recover(space, entry)
    elif space.journal.is_damaged() and await assume_a_job(space):
        await shelve_work(space, "interrupted")
    space.journal.end()
    status_file.unlink(missing_ok=True)
    space.interruption = space.journal.interruption(space.project)


async def _recover(space: Workspace, entry: JournalEntry) -> None:
    run, tree = space.run, space.tree
    folder = run.record.folder.parent / entry.run
    died = _last_activity(folder, entry)
    now = await tree.status()
    tree.require_steady(now)
    # The watchdog noted the tree at the moment of death: what changed later is the person's.
    death = space.at_death
    then = death.status if death else None
    head_then = (
        then.head if then else await _head_at(space.git, entry, now, died, run.config.timeouts.idle)
    )
    if now.branch != entry.base.branch:
        return await _on_another_branch(space, entry, now, then)
    if entry.phase == "commit" and head_then != entry.base.head:
        return await _tidy_after_commit(space)
    if entry.wait:  # no session or check was running, so the journal knows all of the job's work
        return await _shelve_left_behind(space, entry, None, died)
    touched = None
    if death:
        committed = await shelf.differing(space.git, entry.base.head, head_then)
        touched = {*death.touched(entry.base), *committed}
    if now.head != head_then:
        if head_then != entry.base.head:
            await unchecked.mark(space.git, head_then)
            run.notice(
                f"The killed session made commits that no check has passed, up to {head_then[:7]}. "
                "Yours are on top of them, so they were left.",
                "warning",
                summary=True,
            )
        entry.base.head = now.head
    if death:  # what the person has deleted or changed since must not come back
        base, there_then = entry.base, {*death.status.untracked, *death.status.ignored}
        base.untracked = {
            path: version
            for path, version in base.untracked.items()
            if tree.signature(path) or path not in there_then
        }
        base.hidden = {p: each for p, each in base.hidden.items() if death.is_after_last_change(p)}
    _review_plan(space, entry, touched, then)
    return await _shelve_left_behind(space, entry, touched, died)


async def _shelve_left_behind(
    space: Workspace, entry: JournalEntry, touched: set[str] | None, died: float
) -> None:
    space.tree.base, space.journal.entry = entry.base, entry
    if touched is not None and space.at_death:
        touched |= space.at_death.renamed(await space.tree.status())
    if space.plan_guard:
        space.plan_guard.sessions += 1
    ref = await shelve_work(space, "interrupted", touched)
    folder = space.run.record.folder.parent / entry.run
    _remember(space, entry, died, _last_output(folder, entry), ref)


def _last_activity(folder: Path, entry: JournalEntry) -> float:
    try:
        return max((folder / EVENTS_FILE).stat().st_mtime, entry.started)
    except OSError:
        return entry.started


def _last_output(folder: Path, entry: JournalEntry) -> list[str]:
    outputs = (e for e in record.read_events(folder) if isinstance(e, Output))
    last = deque((e.activity for e in outputs if e.item == entry.item), LAST_LINES)
    return [activity.line for activity in last]


async def _head_at(
    git: Git, entry: JournalEntry, now: GitStatus, died: float, silence: float
) -> str:
    """Return the commit that HEAD was on when the run died, judged by the commits' times.

    This is for when the watchdog left no note, as after a power cut.
    """
    if now.head == entry.base.head:
        return now.head
    found = await log.last_commit_before(git, died + silence, after=entry.base.head, up_to=now.head)
    return found or entry.base.head


def _review_plan(
    space: Workspace, entry: JournalEntry, touched: set[str] | None, then: GitStatus | None
) -> None:
    """Reopen the boxes that the dead session, or our own uncommitted tick, had closed."""
    if not (path := entry.plan_file(space.git.root)):
        return
    name = space.inside(path)
    untracked = then is None or name is None or any(map(name.startswith, then.ignored))
    if touched is not None and name not in touched and not untracked:
        return
    plan_guard = space.plan_guard
    if plan_guard is None or plan_guard.file.path != path:
        if touched is not None:
            touched.discard(name or "")  # tasks added to it are kept, as in its own run
        try:
            plan_guard = PlanGuard(PlanFile(path, space.run.config.plan), space.warn)
        except BadInput:
            return
    plan_guard.rewind(entry.plan)
    plan_guard.sessions += 1
    plan_guard.current()
    plan_guard.sessions -= 1


def restore_deleted_plan(git: Git) -> None:
    """Put back a plan that a killed session deleted. Call it before the plan is first read."""
    entry = Journal(git.state_dir).left_behind()
    if entry is None or entry.wait or holder(git.state_dir / "lock"):
        return
    path = entry.plan_file(git.root)
    if path and path.is_relative_to(git.root) and not (path.exists() and path.stat().st_size):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(path, entry.plan)


async def _on_another_branch(
    space: Workspace, entry: JournalEntry, now: GitStatus, then: GitStatus | None
) -> None:
    new = (path for path in now.untracked if path not in entry.base.untracked)
    unfinished = {*now.tracked_changes, *new} - {space.tree.plan}
    if then:
        unfinished &= {*then.tracked_changes, *then.untracked}
    if unfinished:
        raise GitFault(
            f"Unfinished work on '{entry.title}' is in the tree ({listing(sorted(unfinished), 5)}),"
            f" but it began on the branch {entry.base.branch}. Go back with 'git switch "
            f"{entry.base.branch}', or commit or stash it, and run again."
        )
