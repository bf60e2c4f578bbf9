"""Moving a branch forward, and the checkout that is on it, without overwriting anything."""

from __future__ import annotations

import os
from collections.abc import Mapping

from tui_loop.files import folded
from tui_loop.process.turns import turn_at
from tui_loop.repo import case, changes, contents, refs, shelf, worktrees
from tui_loop.repo import status as statuses
from tui_loop.repo.changes import Changes
from tui_loop.repo.git import PATHS_FROM_STDIN, Git, GitFault, nul_separated
from tui_loop.repo.history import History
from tui_loop.repo.status import GitStatus
from tui_loop.text import listing, one_line


async def advance(git: Git, branch: str, old: str, new: str, *, spared: str | None) -> str | None:
    """Move the branch from `old` to its descendant `new`. Return what is in the way, if anything.

    The file `spared` is left as it is on the disk, whatever it holds, and is never in the way.
    """
    async with turn_at(git.state_dir / "advancing"):  # a run and a merge may land together
        return await _advance(git, branch, old, new, spared)


async def _advance(git: Git, branch: str, old: str, new: str, spared: str | None) -> str | None:
    if operation := git.unfinished():
        return f"a {operation} is in progress in your checkout"
    status = await statuses.read(git)
    if status.branch == branch:
        if status.head != old:
            return f"{branch} has new commits"
        try:
            await git.require_unlocked()
        except GitFault as locked:
            return str(locked)
        return await _with_files(git, status, new, spared)
    if elsewhere := await worktrees.checked_out_at(git, branch):
        return f"{branch} is checked out in {elsewhere}"
    moved = await git.run("update-ref", "-m", "tui-loop", f"refs/heads/{branch}", new, old)
    return None if moved.ok else f"{branch} has new commits"


async def follow_files(git: Git, branch: str, old: str, new: str) -> bool:
    """Move the checkout's HEAD and index on to a commit whose work is in its files already.

    `old` is empty before the first commit. Return False if the person has moved on.
    """
    status = await statuses.read(git)
    if git.unfinished() or (status.branch, status.head) != (branch, old):
        return False
    incoming = await changes.between(git, old or await git.out("mktree"), new)
    for path, version in status.staged_versions.items():
        if old and incoming.entries.get(path, version) != version:
            await _keep_staged(git, status, path)
    if not (await git.run("update-ref", "-m", "tui-loop", "HEAD", new, old)).ok:
        return False
    await _set_entries(git, incoming.entries)
    return True


async def _with_files(git: Git, status: GitStatus, new: str, spared: str | None) -> str | None:
    incoming = await changes.between(git, status.head, new)
    clones = [path for path in status.untracked if path.endswith("/")]
    if inside := [path for path in incoming.added if statuses.covers(clones, path)]:
        return f"it would write {listing(inside, 5)} into a repository of yours"
    # git itself would silently bring back a file whose deletion is not staged.
    local = {*status.tracked_changes, *status.untracked, *status.conflicted, *status.ignored}
    touched = [path for path in incoming.paths if path in local and path != spared]
    # A fast-forward that was killed has written some of its files already.
    same = await _already_written(git, status, incoming, touched)
    if blocking := [path for path in touched if path not in same]:
        return f"it would overwrite your uncommitted {listing(blocking, 5)}"
    to_stage = {path: incoming.entries[path] for path in same}
    if spared and spared in incoming.entries:
        to_stage[spared] = incoming.entries[spared]
        if spared in status.staged_versions:
            await _keep_staged(git, status, spared)
    # git leaves a file alone if the index has its incoming version already.
    await _set_entries(git, to_stage)
    renamed = await _remove_old_names(git, status.head, incoming)
    merged = await git.run(
        *("-c", f"branch.{status.branch}.mergeOptions=", "-c", "merge.verifySignatures=false"),
        *("-c", "maintenance.auto=false", "-c", "gc.auto=0"),
        *("merge", "-q", "--ff-only", "--no-autostash", "--no-overwrite-ignore", new),
    )
    # A post-merge hook may fail. The person may have switched branches just before, or have
    # committed just after.
    tip = await History(git).ref(f"refs/heads/{status.branch}")
    if tip == new or (tip and await refs.is_ancestor(git, new, tip)):
        await case.follow(git, status.head, new)
        return None
    if renamed:
        await contents.restore_from_index(git, renamed)
    if to_stage:
        names = nul_separated(to_stage)
        await git.run("--literal-pathspecs", "reset", "-q", *PATHS_FROM_STDIN, stdin=names)
    return f"git says: {one_line(merged.text, 400) or 'the branch did not move'}"


async def _remove_old_names(git: Git, head: str, incoming: Changes) -> list[str]:
    """Remove the committed files that are about to get a name that differs only in case.

    git folds only ASCII letters, so on a disk that ignores case it would take `ä` for an untracked
    `Ä` that is in the way.
    """
    if not git.ignores_case:
        return []
    new_names = {folded(path) for path in incoming.added if not path.isascii()}
    removed = []
    for path in incoming.deleted:
        if folded(path) not in new_names or not (git.root / path).is_file():
            continue
        # Asking by content also finds an edit that git has been told not to see.
        if await contents.blob_ids(git, [path]) == [await refs.resolve(git, f"{head}:{path}")]:
            (git.root / path).unlink()
            removed.append(path)
    return removed


async def _already_written(
    git: Git, status: GitStatus, incoming: Changes, paths: list[str]
) -> list[str]:
    """Return those of the paths that are on the disk just as they are about to become."""
    paths = [path for path in paths if path not in status.staged_versions]
    gone = [p for p in paths if p in incoming.deleted and not os.path.lexists(git.root / p)]
    files = [p for p in paths if (git.root / p).is_file() and not (git.root / p).is_symlink()]
    blobs = zip(files, await contents.blob_ids(git, files), strict=True)
    return gone + [path for path, blob in blobs if incoming.entries[path].endswith(blob)]


async def _set_entries(git: Git, entries: Mapping[str, str]) -> None:
    if entries:
        lines = nul_separated(f"{entry}\t{path}" for path, entry in entries.items())
        await git.raw("update-index", "-z", "--index-info", stdin=lines)


async def _keep_staged(git: Git, status: GitStatus, path: str) -> None:
    """Keep on a ref a staged version that is neither committed nor in the file."""
    tree = await shelf.tree_with(git, status.head, [], {path: status.staged_versions[path]})
    await shelf.keep_tree(
        git, f"staged/{tree[:12]}", tree, status.head, "tui-loop: what was staged"
    )
