"""Repositories inside the project's folder. No commit of the project can hold work done in them."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tui_loop.errors import SetupFault
from tui_loop.files import is_repository_root
from tui_loop.repo import status as statuses
from tui_loop.repo.backups import signature
from tui_loop.repo.git import PATHS_FROM_STDIN, STAND_IN_IDENTITY, Git, nul_separated
from tui_loop.repo.screening import BUILD_OUTPUT, is_litter, without_litter
from tui_loop.text import listing

_DEEPEST = 3  # folder levels that are searched for repositories


def require_one_project(folder: Path) -> None:
    """Raise SetupFault if this folder is in no repository, and is only a home for repositories."""
    if any(map(is_repository_root, (folder, *folder.parents))):
        return
    if folder in (Path.home().resolve(), folder.parent):
        return  # no repository is ever made of these, and that has its own message
    found = _repositories_in(folder, _DEEPEST)
    if len(found) > 1 or (found and not _has_own_files(folder, found[0])):
        names = listing([f"{path.relative_to(folder)}/" for path in found])
        raise SetupFault(
            f"{folder} is no git repository, but it holds {names}, and tui-loop commits to one "
            "repository only. Put the plan inside the repository that it is for, and run tui-loop "
            "there. If the work belongs to this folder itself, run 'git init' here first."
        )


def _subfolders(folder: Path) -> list[Path]:
    """Return the folders in this one, without hidden ones, dependencies and build output."""
    try:
        names = sorted(e.name for e in os.scandir(folder) if e.is_dir(follow_symlinks=False))
    except OSError:
        return []
    ours = (name for name in names if name[0] != "." and name not in BUILD_OUTPUT)
    return [folder / name for name in ours if not is_litter(f"{name}/")]


def _repositories_in(folder: Path, levels: int) -> list[Path]:
    found = []
    for child in _subfolders(folder):
        if os.path.exists(child / ".git"):
            found.append(child)
        elif levels > 1:
            found += _repositories_in(child, levels - 1)
    return found


def _has_own_files(folder: Path, repository: Path) -> bool:
    others = (path for path in folder.iterdir() if not repository.is_relative_to(path))
    return any(
        path.name[0] != "." and path.suffix != ".md" and path.name != "tui-loop.toml"
        for path in others
    )


def is_clone(folder: Path) -> bool:
    """Return whether this repository was cloned or is a worktree, and not made by `git init`."""
    try:
        return (folder / ".git").is_file() or b"[remote " in (folder / ".git/config").read_bytes()
    except OSError:
        return False


@dataclass(frozen=True, slots=True)
class _CloneState:
    head: str
    files: dict[str, str]  # the signature of each file that differs from that commit


class NestedClones:
    """Finds out whether a session has worked in a repository that is inside the project."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._before: dict[str, _CloneState] = {}
        self._seen: set[str] = set()

    async def note(self, paths: Iterable[str]) -> None:
        """Record the state of each repository among these untracked or ignored paths."""
        self._before, self._seen = {}, {path for path in paths if path[-1] == "/"}
        for path in sorted(self._seen):
            is_repository = os.path.isdir(f"{self._git.root}/{path}.git")
            if is_repository and not is_litter(path) and (state := await self._state(path)):
                self._before[path] = state

    async def _state(self, path: str) -> _CloneState | None:
        git = Git(self._git.root / path, self._git.timeout)
        if not git.dir.is_dir() or not (said := await git.run(*statuses.ARGUMENTS)).ok:
            return None
        status = statuses.parse(said.out)
        files = [*status.tracked_changes, *without_litter(status.untracked)]
        return _CloneState(status.head, {name: signature(git.root / name) for name in files})

    async def changed(self) -> list[str]:
        """Return the repositories that have changed since they were noted."""
        before = self._before
        return [path for path in before if await self._state(path) not in (None, before[path])]

    def added(self, untracked: Iterable[str]) -> list[str]:
        """Return the clones and worktrees that have appeared since the repositories were noted."""
        new = (path for path in untracked if path[-1] == "/" and path not in self._seen)
        return [path for path in new if is_clone(self._git.root / path) and not is_litter(path)]

    async def has_changes(self, path: str) -> bool:
        state = await self._state(path)
        return bool(state and state.files)

    async def take_out(self, path: str, message: str) -> str:
        """Stash what has changed in this repository. Return a sentence that says where it is.

        A file that already had uncommitted changes of the person's is left as it is.
        """
        before, now = self._before[path], await self._state(path)
        assert now is not None
        changed = [name for name, sign in now.files.items() if before.files.get(name) != sign]
        new, told = [name for name in changed if name not in before.files], []
        if new:
            stashed = await Git(self._git.root / path, self._git.timeout).run(
                *("--literal-pathspecs", "stash", "push", "--include-untracked", "-m", message),
                *PATHS_FROM_STDIN,
                stdin=nul_separated(new),
                env=STAND_IN_IDENTITY,
            )
            if stashed.ok:
                changed = [name for name in changed if name in before.files]
                pop = f"git -C {shlex.quote(path)} stash pop"
                told.append(f"The changes to {listing(new, 5)} are in its stash ({pop}).")
        if changed:
            told.append(f"Unchecked changes are still in {listing(changed, 5)}.")
        if now.head != before.head:
            told.append(f"It has unchecked commits, up to {now.head[:7]}.")
        return " ".join(told)


def work_inside(paths: list[str], more: str = "") -> SetupFault:
    """Return the fault for a session that worked in these repositories."""
    return SetupFault(
        f"The session worked inside {listing(paths)}, which is a git repository of its own, so "
        f"this project's commits cannot hold that work. {more}".strip()
        + "\nMove the task to a plan in that repository and run tui-loop there, or remove its .git "
        "folder to make it part of this project."
    )
