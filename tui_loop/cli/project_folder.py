"""Which folder is the project: the place where sessions and checks run."""

from __future__ import annotations

from pathlib import Path

from tui_loop.config.load import PROJECT_FILE
from tui_loop.files import is_repository_root
from tui_loop.toolchains.registry import PROJECT_MARKERS


def project_of(plan: Path) -> Path:
    """Return the nearest folder, from the plan's upward, with a config file or else a manifest.

    So `docs/plan.md` works on the repository, and `packages/web/PLAN.md` on that package. A plan
    that belongs to no repository, config or manifest works on the current repository.
    """
    here, folders = Path.cwd(), list(plan.parents)
    if in_repository := _up_to_repository(folders):
        return _marked(in_repository) or in_repository[-1]
    home = Path.home().resolve()
    current = _up_to_repository([here, *here.parents])
    if current and current[-1] != home:  # a repository of dotfiles is not a project
        # A stray manifest in a folder such as the home folder does not make it the project.
        above = [f for f in folders[1:] if f not in here.parents and not home.is_relative_to(f)]
        own = above if plan.parent == home else [plan.parent, *above]
        return _marked(own) or _marked(current) or current[-1]
    top = here if here in folders and here != home and here.parents else plan.parent
    return _marked(folders[: folders.index(top) + 1]) or plan.parent


def _up_to_repository(folders: list[Path]) -> list[Path]:
    """Return the folders up to the first that is a repository's root; none if there is no such."""
    root = next(filter(is_repository_root, folders), None)
    return folders[: folders.index(root) + 1] if root else []


def _marked(folders: list[Path]) -> Path | None:
    for names in ((PROJECT_FILE, "mcloop.json"), PROJECT_MARKERS):
        for folder in folders:
            if any((folder / name).is_file() for name in names):
                return folder
    return None
