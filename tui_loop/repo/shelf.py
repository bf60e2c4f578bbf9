"""Making git trees and commits that are on no branch, and keeping them on refs of ours."""

from __future__ import annotations

import os
import re
import shlex
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

from tui_loop.repo import case, contents
from tui_loop.repo.git import PATHS_FROM_STDIN, STAND_IN_IDENTITY, Git, nul_separated
from tui_loop.text import encodable, slug

_IN_USE = "refs/tui-loop-in-use"


def how_to_restore(root: Path, ref: str, paths: list[str]) -> str:
    """Return a shell line that brings these paths back, and no others."""
    git = "git" if root == Path.cwd() else f"git -C {shlex.quote(str(root))}"
    restore = f"restore --source={ref}"
    names = f"{git} diff -z --name-only --no-renames"
    rest = f"{ref}~ {ref} | {git} --literal-pathspecs {restore} {' '.join(PATHS_FROM_STDIN)}"
    if case.has_twins(paths):  # on a Mac, deleting the old name last would delete the new file
        return f"{names} --diff-filter=D {rest}; {names} --diff-filter=d {rest}"
    if len(paths) <= 8 and all(re.fullmatch(r"[\w./ -]+", path) for path in paths):
        return f"{git} {restore} -- {shlex.join(paths)}"
    return f"{names} {rest}"


def new_name(kind: str, label: str) -> str:
    return f"{kind}/{time.strftime('%Y%m%d-%H%M%S')}-{slug(label) or 'job'}-{os.urandom(2).hex()}"


async def snapshot(git: Git, paths: Sequence[str]) -> str:
    """Return a tree of the index plus these paths as they are now. The index is not changed."""
    with git.temporary_index() as env:
        await stage(git, paths, env)
        return await git.out("write-tree", env=env)


async def stage(git: Git, paths: Sequence[str], env: dict[str, str]) -> None:
    """Put these paths, as they are now, in the temporary index that `env` names."""
    # Deletions go first: a file may stand where a folder was, or the reverse.
    renamed = case.old_names(git.root, paths)
    gone = [path for path in paths if path in renamed or _is_gone(git.root / path)]
    present = sorted(set(paths) - set(gone))
    for flags, chosen in ((["--force-remove"], gone), (["--add", "--replace"], present)):
        if chosen:
            names = nul_separated(chosen)
            await git.raw("update-index", *flags, "-z", "--stdin", stdin=names, env=env)


async def tree_with(git: Git, commit: str, paths: list[str], entries: Mapping[str, str]) -> str:
    """Return the commit's tree with these paths as they are now, and these "mode id" entries."""
    with git.temporary_index() as env:
        await git.raw("read-tree", "--reset", commit, env=env)
        await stage(git, paths, env)
        if entries:
            lines = nul_separated(f"{entry}\t{path}" for path, entry in entries.items())
            await git.raw("update-index", "-z", "--index-info", stdin=lines, env=env)
        return await git.out("write-tree", env=env)


def _is_gone(path: Path) -> bool:
    """Return whether nothing is there that git can store. It cannot store a folder or a pipe."""
    return not (path.is_symlink() or path.is_file() or (path / ".git").exists())


async def commit_tree(git: Git, tree: str, parent: str, message: str) -> str:
    """Make a commit that is on no branch, and return its id.

    It passes no hook and is not signed.
    """
    return await git.out(
        *("commit-tree", "--no-gpg-sign", "-p", parent, tree),
        stdin=encodable(message).replace("\0", "").encode(),
        env=STAND_IN_IDENTITY,
    )


async def keep_tags(git: Git, name: str, commits: list[str]) -> list[str]:
    """Move under that name each tag that a push would send these commits with. Return the refs."""
    having = [f"--contains={commit}" for commit in commits]
    listed = await git.out("for-each-ref", *having, "--format=%(refname:strip=2)", "refs/tags/")
    moved = []
    for tag in listed.splitlines():
        moved.append(await keep_commit(git, f"{name}/{tag}", f"refs/tags/{tag}"))
        await git.raw("update-ref", "-d", f"refs/tags/{tag}")
    return moved


async def keep_commit(git: Git, name: str, commit: str) -> str:
    ref = f"refs/tui-loop/{name}"
    await git.raw("update-ref", ref, commit)
    return ref


async def keep_tree(git: Git, name: str, tree: str, parent: str, message: str) -> str:
    """Keep a git tree as a commit on a ref of ours, and return the ref."""
    return await keep_commit(git, name, await commit_tree(git, tree, parent, message))


async def names_under(git: Git, folder: str) -> set[str]:
    """Return the names of our refs in this folder, as `keep_commit` was given them."""
    listed = await git.out("for-each-ref", "--format=%(refname:strip=2)", f"refs/tui-loop/{folder}")
    return set(listed.splitlines())


async def rename(git: Git, name: str, new: str) -> str:
    """Give one of our refs another name, and return the new ref."""
    ref = await keep_commit(git, new, f"refs/tui-loop/{name}")
    await drop(git, f"refs/tui-loop/{name}")
    return ref


async def drop(git: Git, ref: str) -> None:
    await git.raw("update-ref", "-d", ref)


async def body_of(git: Git, commit: str) -> str:
    """Return the commit's message without its subject."""
    return (await git.out("cat-file", "commit", commit)).split("\n\n", 2)[-1]


async def restore(git: Git, source: str, paths: list[str]) -> None:
    """Make these paths in the work tree as they are in `source`, even while the index is locked."""
    if git.ignores_case and case.has_twins(paths):
        # Old names go first, since removing one would remove the file that has the new name.
        wanted = {file.path for file in await contents.files_in(git, source)}.intersection(paths)
        if wanted and (unwanted := [path for path in paths if path not in wanted]):
            await _restore(git, source, unwanted)
            case.respell(git.root, wanted, unwanted)
            paths = sorted(wanted)
    await _restore(git, source, paths)


async def _restore(git: Git, source: str, paths: list[str]) -> None:
    with git.temporary_index() if (git.dir / "index.lock").exists() else nullcontext() as env:
        await git.raw(
            *("--literal-pathspecs", "restore", f"--source={source}", "--worktree"),
            *("--recurse-submodules", *PATHS_FROM_STDIN),
            stdin=nul_separated(paths),
            env=env,
        )


async def differing(git: Git, one: str, other: str) -> list[str]:
    """Return the paths that differ between two commits or trees."""
    return await git.paths("diff", "--name-only", "--no-renames", "-z", one, other, "--")


async def pin(git: Git, name: str, commit: str) -> None:
    """Keep `git gc` from collecting a commit that is in use."""
    await git.raw("update-ref", f"{_IN_USE}/{name}", commit)


async def unpin(git: Git, names: Sequence[str]) -> None:
    orders = "".join(f"delete {_IN_USE}/{name}\n" for name in names)
    await git.raw("update-ref", "--stdin", stdin=orders.encode())
