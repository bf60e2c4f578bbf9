"""Cleaning up after a run that was killed while it worked in the checkout itself.

That is a run with --in-place, or any run of format 1. The person may have worked there since, so
a commit that may be theirs stays on the branch, and all that is taken out is kept on a ref.
"""

from __future__ import annotations

import os
import shutil
from hashlib import blake2s
from pathlib import Path

from tui_loop.engine.folders.in_place import LentCheckout
from tui_loop.engine.folders.private import PrivateFolder
from tui_loop.engine.work.candidate import Candidate
from tui_loop.engine.work.kept_work import keep, tell_kept
from tui_loop.engine.work.work import Work
from tui_loop.engine.workspace.checkout import persons_paths, reports_paths
from tui_loop.engine.workspace.recovery import (
    finish_marks,
    note_interruption,
    recover,
    reopen_ticks,
)
from tui_loop.engine.workspace.workspace import Shared
from tui_loop.errors import SetupFault
from tui_loop.files import read_file, signature, write_atomic
from tui_loop.records.journal import REPEATABLE_JOB, Journal, JournalEntry
from tui_loop.records.lock import holder
from tui_loop.repo import checkouts, merges, reflog, refs, shelf, unchecked, worktrees
from tui_loop.repo import status as statuses
from tui_loop.repo.git import Git, GitFault
from tui_loop.repo.status import DETACHED, GitStatus
from tui_loop.text import listing

_NOTE = "status-at-death"  # format 1: the status at the moment of the kill
_BACKUPS = ("spares", "spares-of-readers")  # format 1: copies of the person's untracked files


async def recover_checkout(shared: Shared) -> None:
    git = shared.target.git
    journal, doubted = Journal(git.state_dir), []
    if journal.exists():
        entry = journal.left_behind()
        if entry is None:
            await _warn_of_damage(shared)
        elif commit := await _commit_of(git, entry):
            await _finish_commit(shared, entry, commit)
        else:
            doubted = await _changed_settings(shared, entry)
            await _take_out(shared, entry)
        await Work.end_recovered(git)
    (git.state_dir / _NOTE).unlink(missing_ok=True)
    for name in _BACKUPS:
        shutil.rmtree(git.state_dir / name, ignore_errors=True)
    await _remove_old_lanes(shared)
    if doubted:
        raise SetupFault(
            f"A session that was killed in your checkout may have changed {listing(doubted)}, "
            "which configures tui-loop. Undo any change that is not yours, and run again."
        )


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


async def _commit_of(git: Git, entry: JournalEntry) -> str | None:
    """Return the job's commit, if it is what was checked, and is on the branch or next for it."""
    tip = await refs.resolve(git, f"refs/heads/{entry.base.branch}") or "HEAD"
    if entry.phase != "commit" or not await refs.has_tree(git, entry.base.head):
        return None
    if not (later := await merges.commits_after(git, entry.base.head, tip)):
        is_next = tip == entry.base.head and entry.commit and await refs.has_tree(git, entry.commit)
        return entry.commit if is_next else None
    first = later[0]
    if entry.version == 1 or first == entry.commit:
        return first
    if not await refs.has_tree(git, entry.candidate):
        return None
    is_exact = set(await shelf.differing(git, entry.candidate, first)) <= {entry.plan_path}
    return first if is_exact else None


async def _finish_commit(shared: Shared, entry: JournalEntry, commit: str) -> None:
    target, now = shared.target, await statuses.read(shared.target.git)
    branch, base = entry.base.branch, entry.base.head
    if now.branch == branch and now.head in (base, commit):  # the files are the commit's already
        await checkouts.move_head(target.git, branch, commit)
    elif await refs.resolve(target.git, f"refs/heads/{branch}") == base:
        await refs.set_branch(target.git, branch, commit)
    await finish_marks(shared, entry)
    if target.plan and now.branch == branch:
        await target.plan.follow(base, commit, with_text=False)


async def _changed_settings(shared: Shared, entry: JournalEntry) -> list[str]:
    """Return the uncommitted settings that the session may have written. This run has read them."""
    git, checkout = shared.target.git, shared.target.run.checkout
    now = await statuses.read(git)
    settings = set(persons_paths(checkout)) - set(reports_paths(checkout))
    paths = {*now.tracked_changes, *now.untracked} - set(_not_the_jobs(git, entry, now))
    return [
        path
        for path in sorted(paths)
        if statuses.covers(settings, path) and _is_changed_since(git.root / path, entry.started)
    ]


def _is_changed_since(file: Path, time: float) -> bool:
    return not file.exists() or file.stat().st_ctime > time


async def _take_out(shared: Shared, entry: JournalEntry) -> None:
    """Put the job's work on a ref, and out of the checkout."""
    run, git = shared.target.run, shared.target.git
    now = await statuses.read(git)
    persons = _not_the_jobs(git, entry, now)
    if now.branch == entry.base.branch and now.head != entry.base.head and not entry.wait:
        await _take_out_commits(shared, entry, now)
        now = await statuses.read(git)
    spared = [*persons_paths(run.checkout), *filter(None, [entry.plan_path]), *persons]
    folder = LentCheckout(shared.pool.shared, git, now.branch, spared)
    candidate = await Candidate.of(git, now.head, await folder.snapshot(now))
    if now.branch != entry.base.branch and candidate.changes.paths:
        raise GitFault(
            f"Unfinished work on '{entry.title}' may be in your checkout "
            f"({listing(candidate.changes.paths, 5)}), but it began on {entry.base.branch}. Go "
            f"back with 'git switch {entry.base.branch}', or commit or stash it, and run again."
        )
    if now.branch == entry.base.branch and not entry.wait:
        reopen_ticks(shared, entry)
    keep_as = None
    # The checkout may hold the old code, for a run of the new tests. The reset keeps that too.
    if entry.candidate and await refs.has_tree(git, entry.candidate):
        candidate, keep_as = await Candidate.in_commit(git, entry.candidate), entry.finished_as
    if entry.kind == REPEATABLE_JOB:
        if entry.candidate:
            folder.note_kept(candidate.tree)
        await folder.reset(now.head)
        return
    kept = await keep(folder, entry, candidate, "interrupted", keep_as)
    tell_kept(run, entry, kept, can_redo=not keep_as)
    await folder.reset(now.head)
    _restore_backups(git, entry, persons)
    note_interruption(shared, entry, kept.ref)


async def _take_out_commits(shared: Shared, entry: JournalEntry, now: GitStatus) -> None:
    """Turn the session's commits into plain changes. If one may be the person's, they all stay."""
    run, git, base = shared.target.run, shared.target.git, entry.base.head
    at_death = _status_at_death(git)
    is_the_jobs = at_death.head == now.head if at_death else False
    is_the_jobs = is_the_jobs or await reflog.is_ours_since(git, now.branch, base)
    if is_the_jobs and not await checkouts.has_others_commits(git, base, now):
        ref = await shelf.keep_commit(git, shelf.new_name("commits", entry.label), now.head)
        await checkouts.move_head(git, now.branch, base)
        text = f"The killed run's unchecked commits are off {now.branch}, and on {ref}."
    else:
        await unchecked.mark(git, now.head)
        text = f"A killed session may have made the commits up to {now.head[:7]}. They stay."
    run.notice(text, "warning", summary=True)


def _status_at_death(git: Git) -> GitStatus | None:
    try:
        status = statuses.parse(read_file(git.state_dir / _NOTE))
    except (OSError, ValueError, IndexError):
        return None
    return status if status.head else None


def _not_the_jobs(git: Git, entry: JournalEntry, now: GitStatus) -> list[str]:
    """Return the uncommitted paths that the journal shows to be the person's."""
    base, paths = entry.base, [*now.tracked_changes, *now.untracked]
    if entry.wait:
        return [path for path in paths if path not in (*entry.wait.paths, *entry.wait.held)]
    theirs = {p for p, version in base.untracked.items() if signature(git.root / p) == version}
    theirs |= {path for path in now.untracked if statuses.covers(base.ignored, path)}
    if then := _status_at_death(git):
        died = (git.state_dir / _NOTE).stat().st_mtime_ns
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
        await worktrees.relink(made, path)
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
