"""Telling the person's changes from a job's work after a wait, when no session or check ran."""

from __future__ import annotations

from dataclasses import dataclass

from msgspec import Struct

from tui_loop.repo import refs, shelf
from tui_loop.repo.git import Git
from tui_loop.repo.rebasing import merged_blob
from tui_loop.repo.tree import Changes, PersonsEdits, WorkTree


class WaitStart(Struct):
    """The job's work when a wait began. All other changes that are found after it are not work."""

    head: str
    tree: str  # that commit's files, with the work
    paths: list[str]
    held: list[str]  # work that no git tree may hold, such as secrets and submodules' files


@dataclass(frozen=True, slots=True)
class Overlap:
    """The job's files that the person touched too."""

    committed: list[str]  # the person's commits hold the job's unchecked changes to these
    inseparable: list[str]  # these stay with the work
    tree: str  # the work, as the person left it


async def start(tree: WorkTree, work: Changes) -> WaitStart:
    held = [*work.held, *work.submodules, *tree.edited_while_ignored()]
    return WaitStart(
        tree.baseline.head, await shelf.snapshot(tree.git, work.paths), work.paths, held
    )


async def give_back(tree: WorkTree, wait: WaitStart) -> Overlap:
    """Take all that has changed since the wait began out of the job's work.

    No file and no commit is touched: only the baseline and `tree.persons_edits` change.
    """
    work = {*wait.paths, *wait.held}
    tree.require_steady(await tree.status())
    await tree.leave_renames(but=work)
    git, base, now = tree.git, tree.baseline, tree.latest
    base.head = now.head
    base.dirty_submodules = [path for path in now.dirty_submodules if path not in work]
    staged = (path for path in now.staged_new if tree.signature(path))
    unfit = [path for path in staged if await tree.commit_filter.objection(path)]
    await tree.note_persons_files(also=unfit, but=work)
    edited = sorted(set(now.tracked_changes) - {*work, *unfit, tree.plan})
    committed = set(await shelf.differing(git, wait.head, now.head)) & work
    as_left = await shelf.snapshot(git, wait.paths)
    has_tree = await refs.has_tree(git, wait.tree)  # after weeks, git collects it
    touched = set(await shelf.differing(git, wait.tree, as_left) if has_tree else ()) & work
    touched &= {*now.tracked_changes, *now.untracked}
    parts = {}
    for path in sorted(touched - committed):
        if part := await _persons_part(git, path, wait, as_left):
            parts[path] = part
    theirs = await shelf.tree_with(git, now.head, edited, parts) if edited or parts else ""
    tree.persons_edits = PersonsEdits(theirs, edited, list(parts))
    clean = committed - {*now.tracked_changes, *now.untracked}
    return Overlap(sorted(clean), sorted(touched - parts.keys()), as_left)


async def _persons_part(git: Git, path: str, wait: WaitStart, as_left: str) -> str | None:
    """Return the index entry of the file with the person's edits alone, if they come apart."""
    entries = [
        (await git.out("--literal-pathspecs", "ls-tree", version, "--", path)).split()[:3]
        for version in (as_left, wait.tree, wait.head)
    ]
    if not all(entry and entry[0].startswith("100") for entry in entries):
        return None
    content = await merged_blob(git, *(entry[2] for entry in entries))
    if content is None:
        return None
    blob = await git.out("hash-object", "-w", "--stdin", stdin=content)
    return f"{entries[2][0]} {blob}" if blob != entries[2][2] else None
