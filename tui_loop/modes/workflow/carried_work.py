"""Keeping on a ref the work that waits for a phase with `commit`."""

from __future__ import annotations

import os
from contextlib import suppress

from tui_loop.engine.folders.folder import Folder, Snapshot
from tui_loop.engine.folders.in_place import LentCheckout
from tui_loop.engine.folders.project_checks import ProjectChecks
from tui_loop.engine.run.run import Run
from tui_loop.engine.workspace.checkout import persons_paths
from tui_loop.files import read_file
from tui_loop.modes.workflow.manifest import Manifest
from tui_loop.modes.workflow.phases import PhaseStart, start_file
from tui_loop.records import store
from tui_loop.records.journal import Journal
from tui_loop.repo import checkouts, refs, shelf
from tui_loop.repo import status as statuses


async def carry(folder: Folder, manifest: Manifest, base: str, now: Snapshot) -> None:
    """Make this snapshot the carried work, in place of the last one."""
    git, earlier = folder.git, manifest.carried
    name = shelf.new_name("carried", manifest.workflow_id)
    manifest.carried = None
    if await shelf.differing(git, base, now.tree):
        message = f"{manifest.workflow_id}: the work of the phases so far"
        manifest.carried = await shelf.keep_tree(git, name, now.tree, base, message)
    manifest.save()
    if earlier:
        await shelf.drop(git, earlier)
    for path, place in folder.set_aside(now.held, name).items():
        folder.run.warn(
            f"{path} is left out of the commit: it {now.held[path]}. It is now {place}. To have "
            "such a file committed, name it in 'commit_anyway'."
        )


async def take_from_checkout(run: Run, manifest: Manifest) -> None:
    """Carry the work that an earlier run has left in the checkout.

    That is a run with --in-place that was killed, or any run of format 1.
    """
    git, status = run.git, await statuses.read(run.git)
    changed = {*status.tracked_changes, *status.untracked}
    start = store.load_if_whole(start_file(git), PhaseStart)
    is_killed = start is not None and start.workflow_run == manifest.id
    if manifest.carried and not await refs.resolve(git, manifest.carried):
        manifest.carried = None
    if is_killed:
        work = changed
    elif manifest.baseline and not manifest.carried and not Journal(git.state_dir).exists():
        work = changed & await _work_of_format_1(run, manifest)
    else:
        work = set()
    manifest.baseline = manifest.wait = None
    if work and not (git.unfinished() or status.conflicted):
        spared = [*persons_paths(run.checkout), *(changed - work)]
        folder = LentCheckout(ProjectChecks(run, git), git, status.branch, spared)
        # What the person has staged is no part of the work.
        found = await folder.snapshot(status)
        paths = work.intersection(await shelf.differing(git, status.head, found.tree))
        tree = await shelf.tree_with(git, status.head, sorted(paths), {})
        await carry(folder, manifest, status.head, Snapshot(tree, found.held, []))
        await checkouts.move_files(git, tree, status.head)
        await checkouts.unstage(git, paths)
    if is_killed:
        start_file(git).unlink()


async def _work_of_format_1(run: Run, manifest: Manifest) -> set[str]:
    """Return the phases' uncommitted paths. One that the person has changed since is theirs."""
    git, wait = run.git, manifest.wait
    if wait:
        if not await refs.has_tree(git, wait.tree):
            return set()
        now = await shelf.tree_with(git, wait.tree, wait.paths, {})
        return set(wait.paths) - set(await shelf.differing(git, wait.tree, now))
    work: set[str] = set()
    with suppress(OSError, ValueError, IndexError):
        note = git.state_dir / "status-at-death"
        then, died = statuses.parse(read_file(note)), note.stat().st_mtime_ns
        theirs = manifest.baseline.untracked if manifest.baseline else {}
        for path in {*then.tracked_changes, *then.untracked} - theirs.keys():
            file = git.root / path
            if not os.path.lexists(file) or file.lstat().st_mtime_ns <= died:
                work.add(path)
    return work
