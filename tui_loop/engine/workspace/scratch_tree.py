"""A throw-away worktree in which checks can run on another version of the code.

A run makes one when it first needs it, reuses it, and removes it at the end. Jobs that need one
at the same time get one each.
"""

from __future__ import annotations

import asyncio
import fcntl
import itertools
import re
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from weakref import WeakKeyDictionary

from tui_loop.engine.run.run import Run
from tui_loop.engine.workspace import lending
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.engine.workspace.worktrees import remove_worktree, reset_worktree, workspace_in
from tui_loop.repo import shelf, worktrees
from tui_loop.repo.screening import is_litter, without_litter

_PREFIX = "scratch-"
# These install into the environment that is borrowed from the checkout, which has their result.
_SHARED_INSTALL = re.compile(r"\b(pip3?|conda|mamba|micromamba)\b|setup\.py")
_INSTALLS_IN_ACTIVE_ENVIRONMENT = re.compile(r"\b(poetry|pdm|pipenv)\b")


@dataclass(slots=True)
class _Scratch:
    space: Workspace
    supplied: set[str]  # the untracked files that were copied in, or that a setup command made


_idle: WeakKeyDictionary[Run, list[_Scratch]] = WeakKeyDictionary()


@asynccontextmanager
async def scratch_tree(space: Workspace, tree: str) -> AsyncIterator[Workspace]:
    """Yield a workspace that holds exactly this git tree, and imports its own code.

    Beyond the tree it has only what any worktree has: borrowed tools, `[worktree] copy`, and what
    the setup commands make. The caller may change any file in it. Raises SetupFault if it cannot
    be made.
    """
    run = space.run
    commit = await shelf.commit_tree(space.git, tree, space.tree.latest.head, "tui-loop: scratch")
    idle = _idle.setdefault(run, [])
    scratch = idle.pop() if idle else await _make(run, commit)
    try:
        await _move_to(scratch, commit)
        await _set_up(scratch, space)
        yield scratch.space
    finally:
        idle.append(scratch)


async def _make(run: Run, commit: str) -> _Scratch:
    home = worktrees.home_for(run.git)
    home.mkdir(parents=True, exist_ok=True)
    paths = (home / f"{_PREFIX}{number}" for number in itertools.count(1))
    # Another run in this repository may have the first ones.
    path, lock = next((path, lock) for path in paths if (lock := _try_lock(path)))
    run.cleanup.enter_context(lock)
    if path.exists():  # a killed run left it
        await remove_worktree(run, path, disposable=True)
    run.cleanup.push_async_callback(remove_worktree, run, path, disposable=True)
    space = await workspace_in(run, path, None, start=commit)
    # Python and cargo go by files' times, and would take another version's output for this one's.
    space.checks.env["PYTHONDONTWRITEBYTECODE"] = "1"
    if (space.project / "Cargo.toml").exists():
        space.checks.env["CARGO_TARGET_DIR"] = str(space.project / "target")
    return _Scratch(space, await _untracked(space))


def _try_lock(worktree: Path) -> IO[bytes] | None:
    """Return the open file that marks this worktree as ours, or None if another run has it."""
    file = worktree.with_suffix(".lock").open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


async def remove_abandoned(run: Run) -> None:
    """Remove the scratch worktrees that killed runs have left."""
    for path in worktrees.home_for(run.git).glob(f"{_PREFIX}*/"):
        if path.is_dir() and (lock := _try_lock(path)):
            with lock:
                await remove_worktree(run, path, disposable=True)


async def _untracked(space: Workspace) -> set[str]:
    """Return the files and folders that git does not track, without caches and dependencies."""
    now, root = await space.tree.status(), space.git.root
    marks = ("CACHEDIR.TAG", "pyvenv.cfg")
    ignored = (p for p in now.ignored if not any((root / p / mark).exists() for mark in marks))
    return {*without_litter(now.untracked), *(path for path in ignored if not is_litter(path))}


async def _move_to(scratch: _Scratch, commit: str) -> None:
    """Check out the commit, and remove what earlier checks wrote. Build caches stay."""
    space, run = scratch.space, scratch.space.run
    await reset_worktree(space, commit)
    for path in await _untracked(space) - scratch.supplied:
        if path.endswith("/"):
            await asyncio.to_thread(shutil.rmtree, space.git.root / path, ignore_errors=True)
        else:
            (space.git.root / path).unlink(missing_ok=True)
    await asyncio.to_thread(lending.lend_node_modules, run, space.project)


async def _set_up(scratch: _Scratch, source: Workspace) -> None:
    space, run = scratch.space, scratch.space.run
    line = run.config.setup or lending.workspace_install(run, space.project) or ""
    env = space.checks.env
    is_shared = "VIRTUAL_ENV" in env and _INSTALLS_IN_ACTIVE_ENVIRONMENT.search(line)
    if line and not is_shared and not _SHARED_INSTALL.search(line):
        if failure := await space.checks.set_up("", []):
            text = f"{failure.reason} in a clean worktree, so tests may prove nothing there."
            run.notice(text, "warning", summary=True, once=True)
        scratch.supplied |= await _untracked(space)
    for name in (".venv", "venv"):  # for a check that names its program by this path
        is_named = any(f"{name}/bin/" in each for each in source.checks.commands)
        if is_named and (run.checkout.project / name).is_dir():
            with suppress(FileExistsError):
                (space.project / name).symlink_to(run.checkout.project / name)
    # The files that `[worktree] copy` names may have changed since they were first copied.
    for path in scratch.supplied:
        theirs, ours = source.git.root / path, space.git.root / path
        is_copied = any(ours.match(each) for each in run.config.worktree.copy)
        if is_copied and theirs.is_file() and not ours.is_symlink():
            shutil.copyfile(theirs, ours)
