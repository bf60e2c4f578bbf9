"""Repositories inside the project's folder. No commit of the project can hold work done in them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from tui_loop.errors import SetupFault
from tui_loop.files import is_repository_root
from tui_loop.repo.git import Git, nul_separated
from tui_loop.repo.screening import BUILD_OUTPUT, is_litter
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


async def around(git: Git, paths: Iterable[str]) -> list[str]:
    """Return the repositories in this checkout, other than submodules, that hold these paths."""
    folders = {str(folder) for path in paths for folder in Path(path).parents[:-1]}
    found = []
    for folder in sorted(folders):
        is_a_repository = is_repository_root(git.root / folder)
        if is_a_repository and not await git.raw("--literal-pathspecs", "ls-files", "--", folder):
            found.append(f"{folder}/")
    return found


async def not_ignored(clone: Git, paths: list[str]) -> list[str]:
    """Return those of a clone's paths that are neither litter nor ignored there."""
    asked = nul_separated(f"./{path}" for path in paths)
    answer = await clone.run("check-ignore", "-z", "--stdin", stdin=asked)
    ignored = set(os.fsdecode(answer.out).split("\0"))
    return [path for path in paths if f"./{path}" not in ignored and not is_litter(path)]


def work_inside(paths: list[str]) -> SetupFault:
    """Return the fault for a session that worked in these repositories."""
    return SetupFault(
        f"The session worked inside {listing(paths)}, which is a git repository of its own, so "
        "this project's commits cannot hold that work."
        "\nMove the task to a plan in that repository and run tui-loop there, or remove its .git "
        "folder to make it part of this project."
    )
