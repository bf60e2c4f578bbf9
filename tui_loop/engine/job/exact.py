"""Seeing that the work which is committed is the very work that was checked."""

from __future__ import annotations

from collections.abc import Iterable

from tui_loop.engine.job.job import Attempt
from tui_loop.repo import shelf
from tui_loop.repo.digest import digest
from tui_loop.repo.tree import WorkTree
from tui_loop.text import listing


def digests(tree: WorkTree, paths: Iterable[str]) -> dict[str, str]:
    """Return a digest of each file's content and mode. A deleted file has an empty one."""
    return {path: digest(tree.git.root / path) for path in paths}


async def read_changes(attempt: Attempt) -> None:
    """Bring `attempt.changes` up to date after the checks.

    New untracked files are taken for the checks' output, which is not part of the work.
    """
    job, tree = attempt.job, attempt.job.space.tree
    await tree.note_leftovers(attempt.changes)
    now, base = tree.latest, tree.baseline
    if now.staged or (now.head, now.branch) != (base.head, base.branch):
        attempt.changes = await job.space.settle(job.item, job.label)
    else:
        attempt.changes = await tree.changes(now)


async def has_changed(attempt: Attempt) -> bool:
    """Read the work tree again, and return whether it differs from `attempt.verified`."""
    await read_changes(attempt)
    return digests(attempt.job.space.tree, attempt.changes.paths) != attempt.verified


async def snapshot(attempt: Attempt) -> str:
    """Return the id of a git tree that holds the work as it is now."""
    return await shelf.snapshot(attempt.job.space.git, attempt.changes.paths)


async def go_back_to(attempt: Attempt, given: str) -> None:
    """Put back the tree that the checks were given, and keep the later version on a ref.

    This is for a check that writes something new into a tracked file on every run.
    """
    job, tree = attempt.job, attempt.job.space.tree
    later = await snapshot(attempt)
    message = f"tui-loop: changed during the checks: {job.title}"
    name = shelf.new_name("rewritten", job.label)
    ref = await shelf.keep_tree(tree.git, name, later, tree.baseline.head, message)
    paths = await shelf.differing(tree.git, given, later)
    await shelf.restore(tree.git, given, paths)
    await read_changes(attempt)
    job.run.notice(
        f"{listing(paths, 5)} changed each time the checks ran. The commit has the version that "
        f"the checks were last given; the later one is on {ref}. If a check writes that file, "
        "make git ignore it.",
        "warning",
        item=job.item,
        summary=True,
    )
