"""What changed between commits, as counts of lines or as a patch."""

from __future__ import annotations

import os
from collections.abc import Sequence

from tui_loop.repo.git import Git

_PLAIN = ("--no-color", "--no-ext-diff")
_OF_ONE_COMMIT = (
    *("--literal-pathspecs", "diff-tree", "-r", "--root", "--diff-merges=first-parent"),
    *(*_PLAIN, "--no-textconv", "--no-renames", "--no-commit-id"),
)

# For each path, the lines added and removed; None for a binary file.
LineCounts = dict[str, tuple[int, int] | None]


async def lines_changed_by(git: Git, commit: str) -> LineCounts:
    return _counts(await git.paths(*_OF_ONE_COMMIT, "--numstat", "-z", commit))


async def lines_changed_by_each(git: Git, commits: Sequence[str]) -> dict[str, LineCounts]:
    """Return the counts of many commits with one git process. One that is gone has no entry."""
    if not commits:
        return {}
    listed = await git.run(
        *("log", "--no-walk", "--ignore-missing", "--stdin", "--no-show-signature", *_PLAIN),
        *("--no-textconv", "--no-renames", "--numstat", "-z", "--format=%x00%x00%H"),
        stdin="".join(f"{commit}\n" for commit in commits).encode(),
    )
    found: dict[str, LineCounts] = {}
    counts: LineCounts = {}
    for row in filter(None, os.fsdecode(listed.out).split("\0")):
        if "\t" in row:
            counts |= _counts([row.lstrip("\n")])
        else:
            counts = found[row.strip()] = {}
    return {commit: found[commit] for commit in commits if commit in found}


async def lines_changed_between(git: Git, old: str, new: str) -> LineCounts:
    return _counts(await git.paths("diff", "--numstat", "--no-renames", "-z", old, new, "--"))


def _counts(rows: list[str]) -> LineCounts:
    return {
        path: None if added == "-" else (int(added), int(removed))
        for added, removed, path in (row.split("\t", 2) for row in rows)
    }


async def commit_patch(
    git: Git, commit: str, paths: Sequence[str], *, whole_functions: bool = False
) -> bytes:
    """Return what the commit changed in these files."""
    context = "--function-context" if whole_functions else "-U3"
    return await git.raw(*_OF_ONE_COMMIT, "-p", context, commit, "--", *paths)


async def changed_lines_of(git: Git, commit: str, path: str) -> str:
    """Return the commit's patch of one file, with no lines of context."""
    patch = await git.raw(*_OF_ONE_COMMIT, "-p", "-U0", commit, "--", path)
    return patch.decode(errors="replace")


async def branch_patch(git: Git, base: str, branch: str) -> bytes:
    """Return what the branch changed since it left `base`, with a table of the files first."""
    return await git.raw("diff", *_PLAIN, "--stat", "-p", f"{base}...{branch}", "--")


async def branch_summary(git: Git, base: str, branch: str) -> str:
    """Return a short table of the files that the branch changed since it left `base`."""
    return await git.out(
        "diff", *_PLAIN, "--stat=78", "--stat-count=30", f"{base}...{branch}", "--"
    )


async def patch_between(git: Git, old: str, new: str, *options: str) -> str:
    """Return the patch that turns one commit or tree into another."""
    return (await git.raw("diff", *_PLAIN, *options, old, new, "--")).decode(errors="replace")


async def patch_of_paths(git: Git, old: str, new: str, paths: Sequence[str]) -> str:
    """Return what differs in these files between two commits; with no paths, in all."""
    words = ("--literal-pathspecs", "diff", *_PLAIN, "--no-textconv", old, new, "--", *paths)
    return (await git.raw(*words)).decode(errors="replace")
