"""Renames that change only a name's case, which git does not see on a disk that ignores case.

After `mv button.sh Button.sh` git still finds `button.sh`, and reports nothing. `correct` makes a
status say what it would say on any other disk: one file is deleted, and another is new.

git also leaves a folder's old case on the disk after a pull, so a difference from the index is not
always a rename. Those that were there before a job are its *known spellings*, and are no work.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from tui_loop.files import folded, spelling
from tui_loop.repo.git import Git
from tui_loop.repo.status import GitStatus

# With this setting git lists a tracked file as untracked if the disk spells it differently.
_EXACTLY = ("-c", "core.ignoreCase=false", "--literal-pathspecs", "ls-files", "-z", "--others")


async def misspelled(git: Git) -> dict[str, str]:
    """Return each tracked path that the disk spells in another case, with the disk's spelling."""
    if not git.ignores_case:
        return {}
    rows = await git.paths(*_EXACTLY, "--directory", "--cached", "-t")
    others = {folded(row[2:].rstrip("/")): row[2:] for row in rows if row[0] == "?"}
    if not others:
        return {}
    tracked = [row[2:] for row in rows if row[0] not in "?S"]  # S: the work tree is not asked
    folders = {path.rpartition("/")[0] for path in tracked}
    doubtful = {each for each in folders if not others.keys().isdisjoint(_steps(folded(each)))}
    listings: dict[Path, list[str]] = {}
    found = {}
    for path in tracked:
        if folded(path) in others or path.rpartition("/")[0] in doubtful:
            on_disk = spelling(git.root, path, listings)
            if on_disk != path and os.path.lexists(git.root / on_disk):
                found[path] = on_disk
    return found


def spellings_of(paths: Mapping[str, str]) -> dict[str, str]:
    """Return git's spelling of each file or folder that is misspelled here, by the disk's."""
    return {
        on_disk: tracked
        for pair in paths.items()
        for tracked, on_disk in zip(*map(_steps, pair), strict=True)
        if os.path.basename(tracked) != os.path.basename(on_disk)
    }


def for_git(path: str, spellings: Mapping[str, str]) -> str:
    """Return a path from the disk as git spells it."""
    known = [step for step in _steps(path) if step in spellings] if spellings else []
    return spellings[known[-1]] + path[len(known[-1]) :] if known else path


def correct(status: GitStatus, paths: Mapping[str, str]) -> None:
    """Make the status show its renames, and spell its new files' folders as git does.

    `paths` is from `misspelled`.
    """
    known, tracked = status.spellings, set(paths.values())
    untracked = (for_git(path, known) for path in status.untracked if path not in tracked)
    status.untracked = sorted({*untracked, *status.renamed.values()})
    status.ignored = [for_git(path, known) for path in status.ignored]
    status.modified = [path for path in status.modified if path not in status.renamed]
    status.deleted = sorted({*status.deleted, *status.renamed})


def old_names(root: Path, paths: Collection[str]) -> set[str]:
    """Return those of the paths that the disk spells as another of them."""
    by_fold: dict[str, set[str]] = {}
    for path in paths:
        by_fold.setdefault(folded(path), set()).add(path)
    listings: dict[Path, list[str]] = {}
    return {
        path
        for twins in by_fold.values()
        if len(twins) > 1
        for path in twins
        if spelling(root, path, listings) in twins - {path}
    }


def has_twins(paths: Iterable[str]) -> bool:
    """Return whether two of the paths, or of their folders, differ only in case."""
    steps = {step for path in paths for step in _steps(path)}
    return len(set(map(folded, steps))) < len(steps)


def respell(root: Path, wanted: Iterable[str], replaced: Iterable[str]) -> None:
    """Give files and folders the case that they have in `wanted`, where `replaced` has another.

    git does so only by removing and making them, and a folder with an ignored file in it stays.
    """
    steps = {step for path in wanted for step in _steps(path)}
    others = {folded(step) for path in replaced for step in _steps(path) if step not in steps}
    for step in sorted(step for step in steps if folded(step) in others):
        on_disk = spelling(root, step)
        if os.path.basename(on_disk) != os.path.basename(step) and os.path.lexists(root / step):
            os.rename(root / on_disk, root / step)


async def follow(git: Git, old: str, new: str) -> None:
    """Respell what is renamed between two commits, after git has written those changes."""
    if git.ignores_case:
        rows = await git.paths("diff-tree", "-r", "-z", "--name-status", "--no-renames", old, new)
        changes = list(zip(rows[::2], rows[1::2], strict=True))
        respell(git.root, *([path for kind, path in changes if kind == each] for each in "AD"))


def _steps(path: str) -> Iterator[str]:
    """Yield `a`, `a/b` and `a/b/c` for `a/b/c`."""
    end = 0
    while (end := path.find("/", end + 1)) > 0:
        yield path[:end]
    yield path
