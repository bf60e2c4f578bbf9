"""Finding workflows: the project's own, then macrocycle's, then ours."""

from __future__ import annotations

import os
from pathlib import Path

from tui_loop.errors import BadInput
from tui_loop.files import is_repository_root, read_file
from tui_loop.text import did_you_mean

OWN = ".tui-loop/workflows"
BUILT_IN = Path(__file__).with_name("builtin")
_FOLDERS = (OWN, ".macrocycle/workflows")
_SUFFIXES = (".json", ".toml")


def home_of(start: Path) -> Path | None:
    """Return the nearest folder, from this one up to its repository's top, that has workflows."""
    for folder in (start, *start.parents):
        if any((folder / name).is_dir() for name in _FOLDERS):
            return folder
        if is_repository_root(folder):
            break
    return None


def _files(folder: Path) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if path.suffix.lower() in _SUFFIXES and path.name[0] != "." and not path.is_dir():
            files.setdefault(path.stem, []).append(path)
    return files


def available(project: Path) -> dict[str, list[Path]]:
    """Return the workflows' files by name.

    A name has two only if one folder has both; neither wins.
    """
    home = home_of(project) or project
    found: dict[str, list[Path]] = {}
    for folder in (*(home / name for name in _FOLDERS), BUILT_IN):
        found = _files(folder) | found
    return dict(sorted(found.items()))


def locate(project: Path, name: str) -> Path:
    """Return the workflow's file. `name` is a workflow's name, or the path of its file."""
    known, path = available(project), Path(os.path.abspath(os.path.expanduser(name)))
    if name not in known and path.suffix.lower() in _SUFFIXES and path.is_file():
        return path
    if name not in known:
        raise BadInput(
            f"There is no workflow '{name}'.{did_you_mean(name, list(known))} Choose one of "
            f"{', '.join(known)}, or add yours to {OWN}/."
        )
    first, *others = known[name]
    if others:
        raise BadInput(f"Both {first} and {others[0].name} are the workflow '{name}'. Remove one.")
    return first


def origin(path: Path, project: Path) -> str:
    return "built in" if path.parent == BUILT_IN else os.path.relpath(path, project)


def copy_built_ins(project: Path, *, write: bool) -> dict[Path, bool]:
    """Copy the built-in workflows into the project. Return each file, and whether it is new.

    No workflow of the person's is replaced or hidden.
    """
    known, files = available(project), {}
    for name, (ours,) in _files(BUILT_IN).items():
        if known[name] != [ours]:
            files[known[name][0]] = False
            continue
        copy = (home_of(project) or project) / OWN / ours.name
        files[copy] = True
        if write:
            copy.parent.mkdir(parents=True, exist_ok=True)
            with copy.open("xb") as file:
                file.write(read_file(ours))
    return files
