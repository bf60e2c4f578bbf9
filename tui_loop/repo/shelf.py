"""Keeping work that will not be committed, and putting the tree back as it was."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

from tui_loop.repo import case, contents, refs
from tui_loop.repo.git import PATHS_FROM_STDIN, STAND_IN_IDENTITY, Git, fault, nul_separated
from tui_loop.repo.tree import Changes, WorkTree
from tui_loop.text import encodable, slug


@dataclass(slots=True)
class Kept:
    ref: str | None = None
    paths: list[str] = field(default_factory=list)  # reverted, and on the ref
    aside: dict[str, str] = field(default_factory=dict)  # reverted, and where each went
    stuck: list[str] = field(default_factory=list)  # could not be reverted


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


async def tree_with(git: Git, commit: str, paths: list[str], entries: dict[str, str]) -> str:
    """Return the commit's tree with these paths as they are now, and these "mode id" entries."""
    with git.temporary_index() as env:
        await git.raw("read-tree", "--reset", commit, env=env)
        await stage(git, paths, env)
        lines = nul_separated(f"{entry}\t{path}" for path, entry in entries.items())
        await git.raw("update-index", "-z", "--index-info", stdin=lines, env=env)
        return await git.out("write-tree", env=env)


def _is_gone(path: Path) -> bool:
    is_plain_folder = path.is_dir() and not path.is_symlink() and not (path / ".git").exists()
    return is_plain_folder or not os.path.lexists(path)


async def commit_tree(git: Git, tree: str, parent: str, message: str) -> str:
    """Make a commit that is on no branch, and return its id.

    It passes no hook and is not signed.
    """
    return await git.out(
        *("commit-tree", "--no-gpg-sign", "-p", parent, tree),
        stdin=encodable(message).replace("\0", "").encode(),
        env=STAND_IN_IDENTITY,
    )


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


async def shelve(tree: WorkTree, changes: Changes, name: str, message: str) -> Kept:
    """Keep the changes on a ref, or aside where a ref must not hold them, and revert them."""
    git, base = tree.git, tree.baseline
    kept = Kept(paths=changes.paths)
    if kept.paths:
        kept.ref = await keep_tree(git, name, await snapshot(git, kept.paths), base.head, message)
    aside = git.aside / name.replace("/", "-")
    case.respell(git.root, changes.deleted, [*changes.added, *changes.held])
    for path in dict.fromkeys([*changes.added, *changes.held, *tree.edited_while_ignored()]):
        if path in base.untracked and not tree.backups.has(path, base.untracked[path]):
            kept.stuck.append(path)
        elif path in changes.added:
            (git.root / path).unlink(missing_ok=True)
        elif os.path.lexists(git.root / path):
            (aside / path).parent.mkdir(parents=True, exist_ok=True)
            kept.aside[path] = str(shutil.move(git.root / path, aside / path.rstrip("/")))
        _drop_empty_folders(git.root, path)
    if tracked := changes.modified + changes.deleted:
        await restore(git, base.head, tracked, "--staged")
    if shared := tree.persons_edits.shared:
        await restore(git, tree.persons_edits.tree, shared)
    for path in changes.submodules:
        stashed = await Git(git.root / path).run(
            "stash", "push", "--include-untracked", "-m", message, env=STAND_IN_IDENTITY
        )
        if stashed.ok:
            kept.aside[path] = f"the stash of {path} (git -C {shlex.quote(path)} stash pop)"
        else:
            kept.stuck.append(path)
    tree.put_back_deleted(aside)
    await tree.status()
    return kept


async def revert(tree: WorkTree, changes: Changes) -> None:
    """Undo changes that are kept elsewhere, and that include none of the person's files."""
    case.respell(tree.git.root, changes.deleted, changes.added)
    for path in changes.added:
        (tree.git.root / path).unlink(missing_ok=True)
        _drop_empty_folders(tree.git.root, path)
    if tracked := changes.modified + changes.deleted:
        await restore(tree.git, tree.baseline.head, tracked, "--staged")
    await tree.status()


async def apply_if_untouched(tree: WorkTree, commit: str) -> bool:
    """Write a commit's changes into the work tree, and return whether that was done.

    Nothing is written if the job began on another commit than its parent, or if one of the files
    has changed since. git checks the files and writes them in one step.
    """
    git, head = tree.git, tree.baseline.head
    if await git.out("rev-parse", f"{commit}^") != head:
        return False
    merge = ("read-tree", "-m", "-u", "--recurse-submodules", "--no-sparse-checkout", head, commit)
    with git.temporary_index() as env:
        if not (merged := await git.run(*merge, env=env)).ok:
            await git.run("update-index", "-q", "--refresh", env=env)  # a file may only be touched
            merged = await git.run(*merge, env=env)
    if merged.ok:
        await case.follow(git, head, commit)
    elif not re.search("not uptodate|would be (overwritten|removed)", merged.text):
        raise fault("read-tree", merged)
    return merged.ok


async def reapply(tree: WorkTree, ref: str) -> bool:
    """Bring kept work back, if the tree is at the commit that the work started from."""
    git = tree.git
    if await refs.resolve(git, f"{ref}^") != tree.baseline.head:
        return False
    paths = await differing(git, f"{ref}^", ref)
    if paths:
        await restore(git, ref, paths)
    return True


async def diff(tree: WorkTree, *options: str) -> str:
    """Return the running job's work so far, as a patch. Files kept out of commits are not shown."""
    if tree.base is None:
        return ""
    head = tree.base.head
    paths = (await tree.changes(await tree.read_status())).paths
    now = await snapshot(tree.git, paths)
    patch = await tree.git.raw("diff", "--no-color", "--no-ext-diff", *options, head, now)
    return patch.decode(errors="replace")


async def restore(git: Git, source: str, paths: list[str], *flags: str) -> None:
    """Make these paths in the work tree as they are in `source`, even while the index is locked."""
    if git.ignores_case and case.has_twins(paths):
        # Old names go first, since removing one would remove the file that has the new name.
        wanted = {file.path for file in await contents.files_in(git, source)}.intersection(paths)
        if wanted and (unwanted := [path for path in paths if path not in wanted]):
            await _restore(git, source, unwanted, flags)
            case.respell(git.root, wanted, unwanted)
            paths = sorted(wanted)
    await _restore(git, source, paths, flags)


async def _restore(git: Git, source: str, paths: list[str], flags: Sequence[str]) -> None:
    with git.temporary_index() if (git.dir / "index.lock").exists() else nullcontext() as env:
        await git.raw(
            *("--literal-pathspecs", "restore", f"--source={source}", "--worktree"),
            *("--recurse-submodules", *flags, *PATHS_FROM_STDIN),
            stdin=nul_separated(paths),
            env=env,
        )


async def differing(git: Git, one: str, other: str) -> list[str]:
    """Return the paths that differ between two commits or trees."""
    return await git.paths("diff", "--name-only", "--no-renames", "-z", one, other, "--")


def _drop_empty_folders(root: Path, path: str) -> None:
    with suppress(OSError):
        for folder in Path(path).parents[:-1]:
            if (root / folder).resolve() == Path.cwd():
                break
            (root / folder).rmdir()
