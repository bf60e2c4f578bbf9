"""Cleaning up after a run that was killed: its commit lands, or its work goes on a ref."""

from __future__ import annotations

import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from tui_loop.engine.folders.folder import Folder
from tui_loop.engine.folders.private import PrivateFolder
from tui_loop.engine.folders.slots import has_work
from tui_loop.engine.landing.plan import CheckoutPlan
from tui_loop.engine.run.run import Run
from tui_loop.engine.work.candidate import Candidate
from tui_loop.engine.work.kept_work import LAST_LINES, interruption_of, keep, tell_kept
from tui_loop.engine.work.work import Work
from tui_loop.engine.workspace.workspace import Shared
from tui_loop.errors import BadInput
from tui_loop.plan.file import PlanFile
from tui_loop.plan.guard import PlanGuard
from tui_loop.protocol.events import Output
from tui_loop.protocol.tail import EVENTS_FILE
from tui_loop.records import record
from tui_loop.records.journal import REPEATABLE_JOB, Baseline, Journal, JournalEntry, owner_of
from tui_loop.repo import checkouts, reflog, refs, shelf, unchecked, waiting_branch, worktrees


async def recover_lanes(shared: Shared) -> None:
    """Recover the work that killed runs of this checkout have left in its private folders."""
    pool = shared.pool
    await _follow_a_move(shared)
    for git in pool.with_work():
        entry = Journal(git.state_dir).left_behind()
        if entry is None or entry.owner == owner_of(shared.target.git):
            await recover(shared, PrivateFolder(pool.shared, git, pool.originals))


async def _follow_a_move(shared: Shared) -> None:
    """Fetch the folders that hold work, if the project was moved or copied. Forget the others."""
    pool, git = shared.pool, shared.pool.originals.git
    for made in worktrees.made_by_us(git):
        slot = made.path.parent
        if made.branch or not slot.name.startswith(("work-", "clean-")):
            continue
        if made.is_linked_from(made.path):
            continue
        path = pool.path_of(slot.name)
        if not has_work(made.git_dir / "tui-loop"):
            if slot.parent != pool.home:
                worktrees.forget(made)
        elif made.path.exists() or path.exists():
            await worktrees.relink(made, path)
        else:  # the folder was deleted, and the repository still has any finished work
            await worktrees.make_again(git, made, path)


async def recover(shared: Shared, folder: Folder) -> None:
    """Finish what a killed run left in this folder, if it left anything."""
    journal = Journal(folder.git.state_dir)
    if not journal.exists():
        return
    worktrees.drop_locks(folder.git)
    entry = journal.left_behind() or await _stand_in_entry(shared, folder)
    if entry.commit and await refs.has_tree(folder.git, entry.commit):
        await _finish_landing(shared, folder, entry)
    elif entry.kind == REPEATABLE_JOB:
        await folder.give_up(entry.base.head)
    else:
        reopen_ticks(shared, entry)
        ref = await _shelve(folder, entry)
        note_interruption(shared, entry, ref)
    await Work.end_recovered(folder.git)


async def recover_with_files(folder: Folder, head_at_death: str) -> None:
    """End a killed run's job in a worktree, and leave its work there, uncommitted.

    `head_at_death` is the commit that HEAD was on at the kill, if a run of format 1 noted it.
    """
    git, journal = folder.git, Journal(folder.git.state_dir)
    if not journal.exists():
        return
    worktrees.drop_locks(git)
    entry, head = journal.left_behind(), await refs.commit_id(git, "HEAD")
    if entry is None:
        text = "A run was cut off, and its journal cannot be read. Its work stays in the worktree."
        folder.run.notice(text, "warning", summary=True)
    elif entry.commit:
        if head in (entry.base_of_commit, entry.commit):
            await folder.reset(entry.commit, undo=False)
    elif entry.owner is None and entry.phase == "commit":  # format 1 committed in the worktree
        await checkouts.move_head(git, folder.branch, head)
    elif not entry.wait:
        if entry.version > 1:
            head_at_death = await reflog.last_of_ours(git, folder.branch, entry.base.head)
        await _undo_sessions_commits(folder, entry, head, head_at_death or head)
    await Work.end_recovered(git)


async def _undo_sessions_commits(
    folder: Folder, entry: JournalEntry, head: str, head_at_death: str
) -> None:
    """Turn a killed session's commits into plain changes. Later ones are the person's, and stay."""
    git, base = folder.git, entry.base.head
    if head_at_death == base:
        return
    if head == head_at_death:
        ref = await shelf.keep_commit(git, shelf.new_name("commits", entry.label), head)
        await checkouts.move_head(git, folder.branch, base)
        text = f"Commits made during the killed session are unfinished work now, and on {ref}."
    else:
        await unchecked.mark(git, head_at_death)
        text = (
            f"The killed session made commits that no check has passed, up to {head_at_death[:7]}. "
            "They stay, since yours are on top of them."
        )
    folder.run.notice(text, "warning", summary=True)


async def _stand_in_entry(shared: Shared, folder: Folder) -> JournalEntry:
    """Return an entry for a job whose journal is empty or torn."""
    text = "A run was cut off, and its journal cannot be read. What it had changed is kept."
    folder.run.notice(text, "warning", summary=True)
    head = await refs.commit_id(folder.git, "HEAD")
    if not await refs.is_ancestor(folder.git, head, await shared.target.tip()):
        await shelf.keep_commit(folder.git, shelf.new_name("commits", ""), head)
    base = Baseline(head, shared.target.branch)
    return JournalEntry("task", "", "", "a run that was cut off", "", time.time(), base, None, b"")


async def _finish_landing(shared: Shared, folder: Folder, entry: JournalEntry) -> None:
    """Put a checked commit where the next landing finds it, and its marks in the plan."""
    git, branch = folder.git, entry.base.branch
    await finish_marks(shared, entry)
    tips = await refs.branch_tips(git, branch, waiting_branch.branch_for(branch))
    if folder.is_on_a_branch and tips.get(branch) in (entry.base_of_commit, entry.commit):
        return await folder.reset(entry.commit, undo=False)
    for tip in tips.values():
        if await refs.is_ancestor(git, entry.commit, tip):
            return None
    has_waiting = waiting_branch.branch_for(branch) in tips
    fork = await waiting_branch.fork_of(git, branch) if has_waiting else entry.base_of_commit
    return await waiting_branch.put(git, branch, entry.commit, fork)


async def finish_marks(shared: Shared, entry: JournalEntry) -> None:
    """Set the marks of the job's commit, unless the checkout has another branch's plan now."""
    target, guard = shared.target, _plan_of(shared, entry)
    if guard is None:
        return
    if (
        entry.base.branch == target.branch
        or not await CheckoutPlan(target.git, guard, target.run.own_branch).is_committed()
    ):
        with suppress(BadInput):
            guard.set_marks(entry.marks)
            guard.add_parts(entry.parts)


async def _shelve(folder: Folder, entry: JournalEntry) -> str | None:
    git, base, status = folder.git, entry.base.head, await folder.status()
    has_candidate = bool(entry.candidate) and await refs.has_tree(git, entry.candidate)
    if not has_candidate:
        if not await refs.has_tree(git, base):
            base = status.head
        if status.head and status.head != base:
            await shelf.keep_commit(git, shelf.new_name("commits", entry.label), status.head)
        await checkouts.move_head(git, folder.branch, base)
        status = await folder.status()
    candidate = await Candidate.of(
        git, base, await folder.snapshot(status, [entry.plan_path or ""])
    )
    keep_as = None
    if has_candidate:  # the folder still has the files that no commit may hold
        candidate = await candidate.with_tree(
            await refs.commit_id(git, f"{entry.candidate}^{{tree}}")
        )
        keep_as = entry.finished_as
    kept = await keep(folder, entry, candidate, "interrupted", keep_as)
    tell_kept(folder.run, entry, kept, can_redo=not keep_as)
    await folder.give_up(base)
    return kept.ref


def _plan_of(shared: Shared, entry: JournalEntry) -> PlanGuard | None:
    """Return the guard of the job's plan, which may not be the plan of this run."""
    target, run = shared.target, shared.target.run
    path = entry.plan_file(target.git.root)
    if path is None:
        return None
    if target.plan and target.plan.guard.file.path == path:
        return target.plan.guard
    try:
        return PlanGuard(PlanFile(path, run.config.plan), run.warn)
    except BadInput:
        return None


def reopen_ticks(shared: Shared, entry: JournalEntry) -> None:
    """Undo what the dead session did to a plan that was lent to it."""
    if entry.plan and (guard := _plan_of(shared, entry)):
        guard.lend(trusted=entry.plan)
        guard.take_back()


def note_interruption(shared: Shared, entry: JournalEntry, ref: str | None) -> None:
    """Store how the job was interrupted, for this run to ask about."""
    folder = _folder_of_run(shared.target.run, entry)
    died = entry.started
    with suppress(OSError):
        died = max((folder / EVENTS_FILE).stat().st_mtime, died)
    outputs = (event for event in record.read_events(folder) if isinstance(event, Output))
    lines = deque((each.activity.line for each in outputs if each.item == entry.item), LAST_LINES)
    earlier = shared.interruptions.earlier
    if earlier is None or earlier.time < entry.started or entry.resumable:
        shared.interruptions.save_earlier(interruption_of(entry, died, list(lines), ref))


def _folder_of_run(run: Run, entry: JournalEntry) -> Path:
    return run.record.folder.parent / entry.run
