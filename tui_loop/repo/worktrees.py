"""Linked worktrees, where work goes on without touching the person's checkout."""

from __future__ import annotations

import asyncio
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2s
from pathlib import Path

from tui_loop.files import TEMPORARY, read_bytes, read_file, read_text, state_home, write_atomic
from tui_loop.process.turns import turn_at
from tui_loop.repo import refs
from tui_loop.repo.git import Git, GitFault
from tui_loop.text import duration

READY = "worktree-ready"  # in a worktree's state folder, once it has its files and tools
_FIRST_WORD_AFTER = 2  # seconds


def home_for(git: Git) -> Path:
    """Return the folder for worktrees.

    It is outside the project, beyond its checks and ignore rules.
    """
    digest = blake2s(os.fsencode(git.dir), digest_size=4).hexdigest()
    return all_homes() / f"{git.root.name}-{digest}"


def all_homes() -> Path:
    return state_home().resolve() / "worktrees"


def tools_of(worktree: Path) -> Path:
    """Return the folder for a worktree's own copies of what lies outside the repository."""
    return worktree.with_name(f".{worktree.name}.tools")


async def listed(git: Git) -> list[Path]:
    lines = (await git.out("worktree", "list", "--porcelain")).splitlines()
    return [Path(line[9:]) for line in lines if line.startswith("worktree ")]


async def checked_out_at(git: Git, branch: str) -> Path | None:
    """Return the checkout or worktree that is on this branch, if there is one."""
    path = await git.out("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")
    return Path(path) if path and os.path.exists(path) else None


async def add(git: Git, path: Path, branch: str | None, start: str = "HEAD") -> Git:
    """Return the worktree at `path`, making it if need be. With no branch its HEAD is detached."""
    for made in made_by_us(git):
        if branch and made.branch == branch:
            await relink(made, path)
    known = path in await listed(git)
    if known and not (path / ".git").exists():  # its folder was deleted
        await remove(git, path)
        known = False
    if not known:
        if path.exists() and any(path.iterdir()):
            raise _in_the_way(path)
        if branch is None:
            where = ["--detach", str(path), start]
        elif await refs.has_branch(git, branch):
            where = [str(path), branch]
        else:
            where = ["--no-track", "-b", branch, str(path), start]
            base = await current_branch(git) if start == "HEAD" else start
            await git.raw("config", _base_key(branch), base)
        await _fill(await _add(git, path, *where))
    linked = await Git.find(path, git.timeout)
    if linked is None:
        raise GitFault(f"{path} is no longer a worktree. Remove it and run again.")
    linked.env = git.env
    if not (linked.dir / "index").exists():  # a kill came before it had its files
        await _fill(linked)
    return linked


async def add_empty(git: Git, path: Path, commit: str) -> Git:
    """Return our detached worktree at `path`. A new one has no files yet.

    One that a kill or a person has left damaged is made again.
    """
    if linked := opened(git, path):
        drop_locks(linked)
        return linked
    await remove(git, path)
    return await _add(git, path, "--detach", str(path), commit)


def opened(git: Git, path: Path) -> Git | None:
    """Return the worktree at `path`, if it is whole and belongs to this repository."""
    git_dir = linked_git_dir(path)
    if git_dir is None or git_dir.parent != git.common.resolve() / "worktrees":
        return None
    if not (git_dir / "HEAD").exists() or (git_dir / "locked").exists():  # git is not done with it
        return None
    return git.in_worktree(path, git_dir)


async def _add(git: Git, path: Path, *where: str) -> Git:
    make_private(path.parent)
    async with turn_at(git.common / "tui-loop/making-worktree"):  # git expects one at a time
        await git.raw("worktree", "add", "-q", "--no-checkout", *where)
    path.chmod(0o700)
    linked = opened(git, path)
    if linked is None:
        raise GitFault(f"git did not make the worktree {path}. Remove that folder and run again.")
    # git-crypt looks for its key in each worktree's own git folder.
    if (keys := git.common / "git-crypt").is_dir():
        shutil.copytree(keys, linked.dir / "git-crypt")
    return linked


async def _fill(linked: Git) -> None:
    await linked.raw("reset", "-q", "--hard", "--no-recurse-submodules")


def make_private(folder: Path) -> None:
    """Make the folder and those above it that are missing, for their owner alone."""
    if not folder.is_dir():
        make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def _base_key(branch: str) -> str:
    return f"branch.{branch}.tui-loop-base"


async def current_branch(git: Git) -> str:
    """Return the branch that is checked out, or "HEAD" if none is."""
    return await git.out("branch", "--show-current") or "HEAD"


async def base_of(git: Git, branch: str) -> str:
    """Return the branch that this one was made from; the current one if that is not on record."""
    return await git.setting(_base_key(branch)) or await current_branch(git)


async def base_commit(git: Git, branch: str) -> str:
    """Return the tip of the branch that this one was made from, or HEAD if that is gone."""
    base = await base_of(git, branch)  # a commit, for a branch that starts from a forge's
    tip = await refs.resolve(git, f"refs/heads/{base}") or await refs.resolve(git, base)
    return tip or await refs.commit_id(git, "HEAD")


async def is_our_branch(git: Git, branch: str) -> bool:
    """Return whether tui-loop made this branch."""
    return bool(await git.setting(_base_key(branch)))


@dataclass(frozen=True, slots=True)
class Registration:
    """What the repository knows of one linked worktree."""

    git_dir: Path
    path: Path
    branch: str | None

    def is_linked_from(self, path: Path) -> bool:
        return linked_git_dir(path) == self.git_dir


def linked_git_dir(worktree: Path) -> Path | None:
    link = worktree / ".git"
    if not link.is_file():
        return None
    return (worktree / os.fsdecode(read_file(link)).removeprefix("gitdir:").strip()).resolve()


def made_by_us(git: Git) -> list[Registration]:
    """Return the worktrees that tui-loop made, also before the project was moved or copied."""
    found = []
    for pointer in sorted(git.common.glob("worktrees/*/gitdir")):
        git_dir = pointer.parent
        path = (git_dir / os.fsdecode(read_file(pointer)).strip()).resolve().parent
        in_our_home = any(
            each.parts[-2:] == ("tui-loop", "worktrees") for each in path.parents[1:3]
        )
        if in_our_home or (git_dir / "tui-loop" / READY).exists():
            branch = read_text(git_dir / "HEAD").strip().partition("ref: refs/heads/")[2]
            found.append(Registration(git_dir, path, branch or None))
    return found


async def relink(made: Registration, path: Path) -> None:
    """Put the worktree at `path` and link it to this repository, after the project has moved.

    If the project was copied, the worktree is copied too: the original still uses its own.
    """
    if made.path == path and (made.is_linked_from(path) or not (path / ".git").exists()):
        return
    if not path.exists():
        owner = linked_git_dir(made.path)
        if owner is None:  # its folder is gone, so only the record of it is left to remove
            shutil.rmtree(made.git_dir)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        if owner == made.git_dir or not owner.exists():
            await asyncio.to_thread(shutil.move, made.path, path)
        else:
            partial = path.with_name(path.name + TEMPORARY)
            shutil.rmtree(partial, ignore_errors=True)
            await asyncio.to_thread(_copy, made.path, partial)
            partial.rename(path)
    owner = linked_git_dir(path)
    if owner is None or owner.name != made.git_dir.name:
        raise _in_the_way(path)
    _link(made, path)


async def make_again(git: Git, made: Registration, path: Path) -> None:
    """Give a worktree whose folder was deleted a new one at `path`, with the files of its index."""
    make_private(path)
    _link(made, path)
    await git.in_worktree(path, made.git_dir).raw("checkout-index", "--all", "--force")


def drop_locks(linked: Git) -> None:
    """Remove the locks that a killed git left in a worktree that this run has to itself."""
    for name in ("index.lock", "HEAD.lock"):
        (linked.dir / name).unlink(missing_ok=True)


def _link(made: Registration, path: Path) -> None:
    # `git worktree repair` would follow a copy's link, and change the original's record.
    write_atomic(path / ".git", b"gitdir: " + os.fsencode(made.git_dir) + b"\n")
    write_atomic(made.git_dir / "gitdir", os.fsencode(path / ".git") + b"\n")


def _in_the_way(path: Path) -> GitFault:
    return GitFault(f"{path} is in the way of a worktree. Move it and run again.")


async def remove(git: Git, path: Path, tell: Callable[[str], None] | None = None) -> None:
    """Delete the worktree with all that is in it. Its branch stays."""
    if (path / ".git").is_file():  # first, so that what a kill leaves is not taken for a worktree
        (path / ".git").unlink()
    await delete_folder(path, tell)
    await delete_folder(tools_of(path), tell)
    for made in made_by_us(git):
        if made.path == path:
            shutil.rmtree(made.git_dir, ignore_errors=True)
    if path in await listed(git):
        await git.run("worktree", "remove", "--force", "--force", str(path))


async def delete_folder(path: Path, tell: Callable[[str], None] | None) -> None:
    """Delete what can be deleted of the folder. While that takes long, `tell` hears of it."""
    deleting = asyncio.ensure_future(asyncio.to_thread(_delete, path))
    began, every = time.monotonic(), _FIRST_WORD_AFTER
    while not (await asyncio.wait([deleting], timeout=every))[0]:
        every = min(every * 2, 30)
        if tell:
            tell(f"Removing {path}: {duration(time.monotonic() - began)} so far.")


def _delete(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    if path.exists() and not path.is_symlink():  # Go, for one, makes its folders read-only
        for folder, _, _ in os.walk(path):
            with suppress(OSError):
                os.chmod(folder, 0o700)
        shutil.rmtree(path, ignore_errors=True)


def unregister(worktree: Path, git_dir: Path) -> None:
    """Make the folder a plain one, and remove the repository's record of it, if it has one."""
    (worktree / ".git").unlink()
    recorded = git_dir / os.fsdecode(read_bytes(git_dir / "gitdir")).strip()
    if recorded.resolve() == worktree / ".git":
        shutil.rmtree(git_dir, ignore_errors=True)


def _copy(path: Path, copy: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        for child in path.iterdir():
            _copy(child, copy / child.name)
    elif not os.path.lexists(copy) and (path.is_symlink() or path.is_file()):
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, copy, follow_symlinks=False)


def forget(made: Registration) -> None:
    """Remove the repository's record of a worktree, and leave its folder."""
    shutil.rmtree(made.git_dir, ignore_errors=True)
