"""Giving a worktree the uncommitted changes that another has, with no new git object."""

from __future__ import annotations

import shutil
from collections.abc import Collection
from pathlib import Path

from tui_loop.repo import checkouts, refs
from tui_loop.repo import status as statuses
from tui_loop.repo.git import Git, nul_separated


async def copy(source: Git, git: Git) -> None:
    """Copy what is staged, and each changed file that either side tracks, to a clean worktree."""
    status = await statuses.read(source)
    if status.staged and source.common == git.common:  # a submodule's clone lacks the blobs
        await _copy_staged(source, git)
    tracked = set(await git.paths("ls-files", "-z"))
    paths = {*status.tracked_changes, *status.conflicted, *tracked.intersection(status.untracked)}
    # git's short listing of untracked files omits a folder that has a tracked file's name.
    folders = tuple(f"{path}/" for path in status.deleted)
    paths.update(path for path in status.untracked if path.startswith(folders))
    _copy_files(source.root, git.root, paths.union(await checkouts.hidden_files(source)))
    for path in await checkouts.submodules_of(git):
        if (source.root / path / ".git").exists() and (git.root / path / ".git").exists():
            theirs, ours = Git(source.root / path, git.timeout), Git(git.root / path, git.timeout)
            commit = await refs.commit_id(theirs, "HEAD")
            await ours.raw("fetch", "-q", "--no-recurse-submodules", str(theirs.root), "HEAD")
            await refs.detach(ours, commit)
            await copy(theirs, ours)


async def _copy_staged(source: Git, git: Git) -> None:
    rows = await source.paths(
        *("diff", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--diff-filter=u"),
        "--ita-invisible-in-index",
    )
    entries = []
    for facts, path in zip(rows[::2], rows[1::2], strict=True):
        _, mode, _, blob, _ = facts.split()
        entries.append(f"{mode} {blob}\t{path}")
    await git.raw("update-index", "-z", "--index-info", stdin=nul_separated(entries))


def _copy_files(source: Path, root: Path, paths: Collection[str]) -> None:
    # All removals go first: a file may stand where a folder was, or the reverse.
    for path in paths:
        if _is_file(root, path):
            (root / path).unlink()
            checkouts.drop_empty_folders(root, path)
    for path in paths:
        if _is_file(source, path):
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / path, root / path, follow_symlinks=False)


def _is_file(root: Path, path: str) -> bool:
    """Return whether there is a file or link at this path, and no link on the way to it."""
    file = root / path
    return file.parent.resolve() == file.parent and (file.is_symlink() or file.is_file())
