"""Taking the changes of some commits back out of the work tree."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from tui_loop.repo import case, changes, shelf
from tui_loop.repo.git import Git, GitFault
from tui_loop.repo.own_lines import without_change
from tui_loop.repo.rebase import PLAIN_FILE, merged_blob


@dataclass(slots=True)
class Reversal:
    """How to take commits back on top of HEAD."""

    tree: str = "HEAD"  # the result; a file that conflicts keeps that commit's change
    paths: list[str] = field(default_factory=list)  # in which it differs from HEAD
    shared: list[str] = field(default_factory=list)  # later lines stand right beside those removed
    conflicts: list[str] = field(default_factory=list)
    in_the_way: list[str] = field(default_factory=list)  # untracked files, where one was deleted


async def reversal_of(
    git: Git, commits: Sequence[str], *, leave: str | None, optional: Collection[str] = ()
) -> Reversal:
    """Work out the reversal of these commits, which come oldest first. No file is written.

    The path `leave` stays as it is. So does a file with a name in `optional`, if it conflicts.
    """
    found = Reversal()
    for commit in reversed(commits):
        await _take_back(git, commit, found, leave, optional)
    changed = await changes.between(git, "HEAD", found.tree)
    found.paths = changed.paths
    renamed = case.old_names(git.root, changed.paths)
    added = (path for path in changed.added if path not in renamed)
    found.in_the_way = [path for path in added if os.path.lexists(git.root / path)]
    return found


async def _take_back(
    git: Git, commit: str, found: Reversal, leave: str | None, optional: Collection[str]
) -> None:
    before = f"{commit}^"
    changed_later = (await changes.between(git, commit, found.tree)).entries
    still_differs = set(await shelf.differing(git, before, found.tree))
    entries = {}
    for path, old_entry in (await changes.between(git, commit, before)).entries.items():
        if path == leave or path not in still_differs:
            continue
        if path not in changed_later:
            entries[path] = old_entry
            continue
        mode, content = changed_later[path].partition(" ")[0], None
        if mode.startswith(PLAIN_FILE):
            content = await _merged(git, commit, found.tree, path)
        if content is None and os.path.basename(path) in optional:
            continue
        if content is None and mode.startswith(PLAIN_FILE):
            content = await _without_own_lines(git, commit, found.tree, path)
            if content is not None and path not in found.shared:
                found.shared.append(path)
        if content is not None:
            blob = await git.out("hash-object", "-w", "--no-filters", "--stdin", stdin=content)
            entries[path] = f"{mode} {blob}"
        elif path not in found.conflicts:
            found.conflicts.append(path)
    found.tree = await shelf.tree_with(git, found.tree, [], entries)


async def _merged(git: Git, commit: str, tree: str, path: str) -> bytes | None:
    try:
        return await merged_blob(git, f"{tree}:{path}", f"{commit}:{path}", f"{commit}^:{path}")
    except GitFault:  # one of the three has no such file
        return None


async def _without_own_lines(git: Git, commit: str, tree: str, path: str) -> bytes | None:
    before, after, now = [
        await git.run("cat-file", "blob", f"{each}:{path}") for each in (f"{commit}^", commit, tree)
    ]
    if not after.ok:  # the commit deleted the file, and a later one made another
        return None
    return without_change(before.out if before.ok else b"", after.out, now.out)


async def write(git: Git, reversal: Reversal) -> None:
    if reversal.paths:
        await shelf.restore(git, reversal.tree, reversal.paths)


async def later_commits(git: Git, commit: str, paths: list[str]) -> list[str]:
    """Return the short id and subject of each later commit that changed one of these files."""
    listed = await git.out(
        *("--literal-pathspecs", "log", "--no-show-signature", "--reverse", "--format=%h %s"),
        *(f"{commit}..HEAD", "--", *paths[:100]),
    )
    return listed.splitlines()


async def commits_changing(git: Git, path: str) -> list[tuple[str, str]]:
    """Return each commit that changed this file, newest first, with its `Task:` trailer."""
    listed = await git.run(
        *("--literal-pathspecs", "log", "--no-show-signature", "--no-merges", "--topo-order"),
        *("--format=%H %(trailers:key=Task,valueonly,separator=%x20)", "--", path),
    )
    rows = (line.partition(" ") for line in listed.out.decode(errors="replace").splitlines())
    return [(commit, label.strip()) for commit, _, label in rows]


async def revert_of(git: Git, commit: str) -> str:
    """Return the commit that reverts this one, on this branch or waiting for it; or else ""."""
    ours = ("HEAD", "--branches=tui-loop/waiting", f"^{commit}")
    return await git.out("rev-list", "-1", f"--grep=This reverts commit {commit}", *ours, "--")
