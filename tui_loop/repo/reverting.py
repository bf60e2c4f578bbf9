"""Taking one commit's changes back out of the work tree."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import dataclass, field

from tui_loop.repo import case, shelf
from tui_loop.repo.git import Git, GitFault
from tui_loop.repo.rebasing import merged_blob


@dataclass(slots=True)
class Reversal:
    """How to take a commit back on top of HEAD."""

    commit: str
    restored: list[str] = field(default_factory=list)  # no later commit changed these
    merged: dict[str, bytes] = field(default_factory=dict)  # these keep their later changes
    conflicts: list[str] = field(default_factory=list)
    in_the_way: list[str] = field(default_factory=list)  # untracked files, where it deleted one

    @property
    def paths(self) -> list[str]:
        return [*self.restored, *self.merged]


async def reversal_of(
    git: Git, commit: str, *, leave: str | None, optional: Collection[str] = ()
) -> Reversal:
    """Work out the reversal, and write nothing.

    The path `leave` stays as it is. So does a file with a name in `optional`, if it conflicts.
    """
    found, before = Reversal(commit), f"{commit}^"
    changed_later = set(await shelf.differing(git, commit, "HEAD"))
    still_differs = set(await shelf.differing(git, before, "HEAD"))
    deleted = await git.paths(
        "diff", "--name-only", "--no-renames", "--diff-filter=D", "-z", before, commit, "--"
    )
    changed = await shelf.differing(git, before, commit)
    renamed = case.old_names(git.root, changed)
    for path in changed:
        file = git.root / path
        if path == leave or path not in still_differs:
            continue
        if path not in changed_later:
            is_taken = path in deleted and path not in renamed and os.path.lexists(file)
            (found.in_the_way if is_taken else found.restored).append(path)
        elif not file.is_symlink() and (both := await _merged(git, commit, path)) is not None:
            found.merged[path] = both
        elif os.path.basename(path) not in optional:
            found.conflicts.append(path)
    return found


async def _merged(git: Git, commit: str, path: str) -> bytes | None:
    try:
        return await merged_blob(git, f"HEAD:{path}", f"{commit}:{path}", f"{commit}^:{path}")
    except GitFault:  # one of the three has no such file
        return None


async def write(git: Git, reversal: Reversal) -> None:
    if reversal.restored:
        await shelf.restore(git, f"{reversal.commit}^", reversal.restored)
    for path, content in reversal.merged.items():
        blob = await git.out("hash-object", "-w", "--no-filters", "--stdin", stdin=content)
        # So it gets the line endings that a checkout would give it.
        checked_out = await git.raw("cat-file", "--filters", f"--path={path}", blob)
        (git.root / path).write_bytes(checked_out)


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


async def subject_of(git: Git, commit: str) -> str:
    return await git.out("log", "-1", "--no-show-signature", "--format=%s", commit, "--")
