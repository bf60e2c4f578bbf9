"""The files that the index or a commit holds. Paths start at the repository's root."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from tui_loop.repo.git import PATHS_FROM_STDIN, Git, nul_separated

_HASHED_AT_ONCE = 200


class CommittedFile(NamedTuple):
    path: str
    blob: str
    size: int
    is_link: bool


async def tracked_files(git: Git) -> list[str]:
    return await git.paths("ls-files", "-z")


async def staged_versions(git: Git) -> dict[str, str]:
    """Return "mode id" for each path in the index. Of a conflict, it is the last side's."""
    rows = (row.partition("\t") for row in await git.paths("ls-files", "--stage", "-z"))
    return {path: facts.rpartition(" ")[0] for facts, _, path in rows}


async def is_tracked(git: Git, path: str) -> bool:
    return bool(await git.out("--literal-pathspecs", "ls-files", "--", path))


async def unignored_files(git: Git, *patterns: str, folder: str = ".") -> list[str]:
    """Return the tracked files and the new ones under `folder`, as paths from there."""
    return await git.paths(
        "-C", folder, "ls-files", "-z", "-co", "--exclude-standard", "--", *patterns
    )


async def files_in(git: Git, tree: str) -> list[CommittedFile]:
    """Return the files of a commit, or of a folder in one (`COMMIT:FOLDER`)."""
    files = []
    for row in await git.paths("ls-tree", "-r", "-l", "-z", tree):
        facts, _, path = row.partition("\t")
        mode, _, blob, size = facts.split()
        if size.isdigit():  # a submodule has none
            files.append(CommittedFile(path, blob, int(size), not mode.startswith("100")))
    return files


async def blob_ids(git: Git, paths: Sequence[str]) -> list[str]:
    """Return the ids that these files would have if they were committed. Nothing is written."""
    ids: list[str] = []
    for start in range(0, len(paths), _HASHED_AT_ONCE):
        ids += (await git.out("hash-object", "--", *paths[start : start + _HASHED_AT_ONCE])).split()
    return ids


async def size_in(git: Git, commit: str, path: str) -> int:
    """Return the file's size in that commit, or 0 if it is not there."""
    found = await git.run("cat-file", "-s", f"{commit}:{path}")
    return int(found.out) if found.ok else 0


async def content_in(git: Git, commit: str, path: str) -> bytes:
    """Return the file's content in that commit, or nothing if it is not there."""
    return (await git.run("cat-file", "blob", f"{commit}:{path}")).out


async def head_mentions(git: Git, regex: str, pattern: str) -> bool:
    """Return whether a committed file whose path fits `pattern` has a line that `regex` finds."""
    return (await git.run("grep", "-qE", regex, "HEAD", "--", pattern)).ok


async def restore_from_index(git: Git, paths: Sequence[str]) -> None:
    await git.raw("checkout-index", "-f", "-z", "--stdin", stdin=nul_separated(paths))


async def restore_with_index(git: Git, commit: str, paths: Sequence[str]) -> None:
    """Make these paths as they are in the commit, in the work tree and in the index."""
    await git.raw(
        *("--literal-pathspecs", "restore", f"--source={commit}", "--staged", "--worktree"),
        *PATHS_FROM_STDIN,
        stdin=nul_separated(paths),
    )


async def may_be_committed(git: Git, path: str) -> bool:
    """Return whether git tracks this file, or would offer to."""
    words = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", path)
    return path in await git.paths("--literal-pathspecs", *words)


async def words_in(git: Git, commit: str, words: Sequence[str]) -> list[str]:
    """Return those of these words that a text file of the commit has."""
    patterns = os.fsencode("\n".join(words))
    found = await git.run("grep", "-IFwoh", "--no-color", "-f", "-", commit, "--", stdin=patterns)
    lines = {line.rpartition(":")[2] for line in os.fsdecode(found.out).splitlines()}
    return [word for word in words if word in lines]
