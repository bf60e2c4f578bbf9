"""Cleaning up after a run that was killed while it worked in the checkout itself.

That is a run with --in-place, or any run of format 1. The person may have worked there since, so
no commit is taken off the branch, and all that is taken out of the files is kept on a ref.
"""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from hashlib import blake2s
from pathlib import Path

from tui_loop.engine.folders.lent import LentCheckout
from tui_loop.engine.folders.private import PrivateFolder
from tui_loop.engine.work.candidate import Candidate
from tui_loop.engine.work.keeping import keep, tell_kept
from tui_loop.engine.work.work import unpin_all
from tui_loop.engine.workspace.checkout import persons_paths
from tui_loop.engine.workspace.recovery import note_interruption, recover, reopen_ticks
from tui_loop.engine.workspace.workspace import Shared
from tui_loop.files import signature, write_atomic
from tui_loop.records.journal import Journal, JournalEntry
from tui_loop.records.lock import holder
from tui_loop.repo import checkouts, shelf, unchecked, worktrees
from tui_loop.repo import status as statuses
from tui_loop.repo.git import Git, GitFault
from tui_loop.repo.status import DETACHED, GitStatus
from tui_loop.text import listing

_NOTE = "status-at-death"  # format 1: the status at the moment of the kill
_BACKUPS = ("spares", "spares-of-readers")  # format 1: copies of the person's untracked files


async def recover_checkout(shared: Shared) -> None:
    git = shared.target.git
    journal = Journal(git.state_dir)
    if journal.exists():
        entry = journal.left_behind()
        if entry:
            await _recover(shared, entry)
        else:
            await _warn_of_damage(shared)
        journal.end()
        await unpin_all(git)
    (git.state_dir / _NOTE).unlink(missing_ok=True)
    for name in _BACKUPS:
        shutil.rmtree(git.state_dir / name, ignore_errors=True)
    await _remove_old_lanes(shared)


async def _warn_of_damage(shared: Shared) -> None:
    run, git = shared.target.run, shared.target.git
    await unchecked.mark(git, await shared.target.tip())
    text = (
        "A run was cut off in your checkout, and its journal cannot be read. The agent's unchecked "
        "work may be among your changes, your latest commits and the plan's ticks, so look at them."
    )
    if (backups := git.state_dir / _BACKUPS[0]).is_dir():
        git.aside.mkdir(parents=True, exist_ok=True)
        aside = shutil.move(backups, git.aside / shelf.new_name("backups", "").replace("/", "-"))
        text += f" Earlier versions of your untracked files are in {aside}."
    run.notice(text, "warning", summary=True)


async def _recover(shared: Shared, entry: JournalEntry) -> None:
    run, git, plan = shared.target.run, shared.target.git, entry.plan_path or ""
    now = await statuses.read(git)
    if entry.phase == "commit" and now.head != entry.base.head:
        if now.staged:  # git moves the branch before it writes the index
            await checkouts.move_head(git, now.branch, now.head)
        await _finish_marks(shared, entry, now)
        return
    persons = _not_the_jobs(git, entry, now)
    folder = LentCheckout(
        shared.pool.shared, git, now.branch, [*persons_paths(run.checkout), plan, *persons]
    )
    candidate = await Candidate.of(git, now.head, await folder.snapshot(await folder.status()))
    if now.branch != entry.base.branch and candidate.changes.paths:
        raise GitFault(
            f"Unfinished work on '{entry.title}' may be in your checkout "
            f"({listing(candidate.changes.paths, 5)}), but it began on {entry.base.branch}. Go "
            f"back with 'git switch {entry.base.branch}', or commit or stash it, and run again."
        )
    if now.head != entry.base.head and now.branch == entry.base.branch and not entry.wait:
        await unchecked.mark(git, now.head)
        text = f"A killed session may have made the commits up to {now.head[:7]}. They stay."
        run.notice(text, "warning", summary=True)
    if not entry.wait:
        reopen_ticks(shared, entry)
    kept = await keep(folder, entry, candidate, "interrupted")
    if entry.candidate:  # the checkout may have held the old code, for a run of the new tests
        finished = await Candidate.in_commit(git, entry.candidate)
        if finished.tree != candidate.tree or entry.finished_as:
            kept = await keep(folder, entry, finished, "interrupted", entry.finished_as)
    tell_kept(run, entry, kept, can_redo=not entry.finished_as)
    await folder.reset(now.head)
    _restore_backups(git, entry, persons)
    note_interruption(shared, entry, kept.ref)


async def _finish_marks(shared: Shared, entry: JournalEntry, now: GitStatus) -> None:
    """Tick in the plan what a commit has ticked, and doubt a commit that was not as checked."""
    target = shared.target
    if entry.owner is not None and not entry.commit:
        differing = await shelf.differing(target.git, entry.candidate, now.head)
        if set(differing) - {entry.plan_path}:
            await unchecked.mark(target.git, now.head)
    if target.plan and entry.plan_file(target.git.root) == target.plan.guard.file.path:
        target.plan.guard.set_marks(entry.marks)
        await target.plan.follow(entry.base.head, now.head, with_text=False)


def _not_the_jobs(git: Git, entry: JournalEntry, now: GitStatus) -> list[str]:
    """Return the uncommitted paths that the journal shows to be the person's."""
    base, paths = entry.base, [*now.tracked_changes, *now.untracked]
    if entry.wait:
        return [path for path in paths if path not in (*entry.wait.paths, *entry.wait.held)]
    theirs = {p for p, version in base.untracked.items() if signature(git.root / p) == version}
    theirs |= {path for path in now.untracked if statuses.covers(base.ignored, path)}
    with suppress(OSError, ValueError, IndexError):
        note = git.state_dir / _NOTE
        then, died = statuses.parse(note.read_bytes()), note.stat().st_mtime_ns
        if then.head:
            theirs |= set(paths) - {*then.tracked_changes, *then.untracked}
            present = (path for path in base.untracked if os.path.lexists(git.root / path))
            theirs |= {path for path in present if (git.root / path).lstat().st_mtime_ns > died}
    return [*theirs, *base.output]


def _restore_backups(git: Git, entry: JournalEntry, persons: list[str]) -> None:
    """Put back the person's untracked files that a job of format 1 had changed or deleted."""
    versions = entry.base.untracked | {p: each[1] for p, each in entry.base.hidden.items()}
    for path, version in versions.items():
        name = blake2s(os.fsencode(f"{path}\0{version}"), digest_size=16).hexdigest()
        backup, file = git.state_dir / _BACKUPS[0] / name, git.root / path
        if path in persons or signature(file) == version or not os.path.lexists(backup):
            continue
        place = git.aside / f"before-{entry.run}" / path if os.path.lexists(file) else file
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(backup, place)


async def _remove_old_lanes(shared: Shared) -> None:
    """Remove the lanes and scratch worktrees of format 1. Their work goes on a ref first."""
    main, pool = shared.target.git, shared.pool
    home = worktrees.home_for(main)
    for made in worktrees.made_by_us(main):
        path: Path = made.path
        if made.branch or not path.name.startswith(("lane-", "scratch-")):
            continue
        if path.parent.parent.name != "worktrees":
            continue
        if path.parent != home:
            if made.is_linked_from(path):
                continue  # another checkout of this repository has it
            path = home / path.name
        await worktrees.bring_along(main, made, path)
        if git := worktrees.opened(main, path):
            await recover(shared, PrivateFolder(pool.shared, git, pool.originals, DETACHED))
        await worktrees.remove(main, path)


def restore_deleted_plan(git: Git) -> None:
    """Put back a plan that a killed session deleted. Call it before the plan is first read."""
    entry = Journal(git.state_dir).left_behind()
    if entry is None or not entry.plan or entry.wait or holder(git.state_dir / "lock"):
        return
    path = entry.plan_file(git.root)
    if path and path.is_relative_to(git.root) and not (path.exists() and path.stat().st_size):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(path, entry.plan)
