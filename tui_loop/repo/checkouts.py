"""Putting a version of the files into a work tree that tui-loop may change."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tui_loop.repo import case, changes, contents, refs, shelf
from tui_loop.repo import status as statuses
from tui_loop.repo.git import PATHS_FROM_STDIN, Git, nul_separated
from tui_loop.repo.status import GitStatus

_LISTING = (
    *("--no-optional-locks", "status", "--porcelain", "-z", "--no-renames"),
    *("--untracked-files=normal", "--ignored=matching", "--ignore-submodules=all"),
)
_SUBMODULE_MODE = "160000"


class OtherFiles(NamedTuple):
    """What a work tree has and git does not track. A folder's path ends in a slash."""

    untracked: list[str]
    ignored: list[str]


async def other_files(git: Git) -> OtherFiles:
    """Return the untracked and the ignored files, those in submodules too."""
    rows = await git.paths(*_LISTING)
    found = OtherFiles(
        [row[3:] for row in rows if row.startswith("??")],
        [row[3:] for row in rows if row.startswith("!!")],
    )
    for path in await submodules_of(git):
        if (git.root / path / ".git").exists():
            inner = await other_files(Git(git.root / path, git.timeout))
            found.untracked.extend(f"{path}/{each}" for each in inner.untracked)
            found.ignored.extend(f"{path}/{each}" for each in inner.ignored)
    return found


async def submodules_of(git: Git) -> dict[str, str]:
    """Return the commit that the index records for each submodule, by its path."""
    if not (git.root / ".gitmodules").exists():
        return {}
    found = {}
    for path, version in (await contents.staged_versions(git)).items():
        mode, commit = version.split()
        if mode == _SUBMODULE_MODE:
            found[path] = commit
    return found


async def read_status(git: Git, known: Mapping[str, str]) -> GitStatus:
    """Return the status, with the renames that git misses on a disk that ignores case.

    `known` has the spellings that differed from git's before the work began (see `case.py`).
    """
    status = await statuses.read(git)
    misspelled = await case.misspelled(git)
    if misspelled:
        status.spellings = dict(case.spellings_of(misspelled).items() & known.items())
        for old, on_disk in misspelled.items():
            new = case.for_git(on_disk, status.spellings)
            if new != old:
                status.renamed[old] = new
        case.correct(status, misspelled)
    return status


async def forget_operation(git: Git) -> None:
    """Drop the record of a merge, rebase or the like that is in progress. No file changes."""
    if operation := git.unfinished():
        await git.run(operation, "--quit")


async def overwrite(git: Git, branch: str, commit: str, tree: str) -> None:
    """Put HEAD on the commit, and the tree in the index and the files, whatever they held."""
    await forget_operation(git)
    await refs.put_head_back(git, branch, commit)
    await git.raw("read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
    misspelled = await case.misspelled(git)
    case.respell(git.root, misspelled.keys(), misspelled.values())


async def hidden_files(git: Git) -> list[str]:
    """Return the files that a flag tells git to skip, so that no status shows their edits."""
    rows = await git.paths("ls-files", "-v", "-z")
    return [row[2:] for row in rows if row[0] in "Ssh" and os.path.lexists(git.root / row[2:])]


async def unhide(git: Git) -> None:
    """Take off the flags that tell git to skip a file, which a reset would then leave edited."""
    flagged = await hidden_files(git)
    for flag in ("--no-skip-worktree", "--no-assume-unchanged") if flagged else ():
        await git.raw("update-index", flag, "-z", "--stdin", stdin=nul_separated(flagged))


async def move_head(git: Git, branch: str, commit: str) -> None:
    """Put HEAD and the index on the commit, and leave the files as they are."""
    await forget_operation(git)
    await refs.put_head_back(git, branch, commit)
    await git.raw("reset", "-q", "--mixed", commit, "--")


async def remove_commits(git: Git, branch: str) -> None:
    """Put HEAD and the index back to before the branch's first commit, and leave the files."""
    await refs.put_head_back(git, branch, "")
    await git.raw("read-tree", "--empty")


async def move_files(git: Git, old: str, new: str) -> None:
    """Turn the files of the tree `old` into those of `new`, and touch no other file."""
    differing = await changes.between(git, old, new)
    for path in differing.deleted:
        if not (git.root / path).is_dir() or (git.root / path).is_symlink():
            (git.root / path).unlink(missing_ok=True)
        drop_empty_folders(git.root, path)
    if written := [*differing.added, *differing.modified]:
        case.respell(git.root, differing.added, differing.deleted)
        await shelf.restore(git, new, written)


def drop_empty_folders(root: Path, path: str) -> None:
    with suppress(OSError):
        for folder in Path(path).parents[:-1]:
            if (root / folder).resolve() == Path.cwd():
                break
            (root / folder).rmdir()


async def stage_tree(git: Git, tree: str) -> None:
    """Make the index hold this tree. No file changes."""
    await git.raw("read-tree", "--reset", tree)


async def staged(git: Git) -> list[str]:
    """Return the paths that the index has otherwise than HEAD."""
    return await git.paths("diff", "--cached", "--name-only", "--no-renames", "-z")


async def unstage(git: Git, paths: Collection[str]) -> None:
    """Make the index have these paths as HEAD has them. No file changes."""
    if paths:
        names = nul_separated(paths)
        await git.raw("--literal-pathspecs", "reset", "-q", *PATHS_FROM_STDIN, stdin=names)


async def stage_content(git: Git, path: str, data: bytes) -> None:
    """Put this content in the index, as `git add` would store it. No file changes."""
    blob = await git.out("hash-object", "-w", f"--path={path}", "--stdin", stdin=data)
    await git.raw("update-index", "--add", "--replace", "--cacheinfo", f"100644,{blob},{path}")


async def differing_from(git: Git, tree: str) -> list[str]:
    """Return the paths of the tree and of the index whose files are not as the tree has them."""
    return await git.paths(
        *("diff", "--name-only", "--no-renames", "--ignore-submodules=dirty", "-z", tree, "--")
    )


async def has_others_commits(git: Git, base: str, status: GitStatus) -> bool:
    """Return whether HEAD has left `base` for commits that were not made here, on top of it."""
    if not await refs.is_ancestor(git, base, status.head):
        return True
    new = await git.out("rev-list", status.head, "--not", base)
    others = ("--remotes", f"--exclude={status.branch}", "--branches")
    return new != await git.out("rev-list", status.head, "--not", base, *others)
