"""Judging a removal: what git or a build can bring back passes, and the rest is asked."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from tui_loop.files import as_on_disk
from tui_loop.gate.call import Ruling
from tui_loop.gate.effects import ShellStep
from tui_loop.gate.paths import Paths, entries
from tui_loop.repo.ignored_files import holds_tracked_files, ignored
from tui_loop.repo.screening import BUILD_OUTPUT, is_litter, is_output

_REBUILT = {*BUILD_OUTPUT, "bin", "obj", "tmp", ".tmp", ".cache", ".turbo", ".nuxt"} - {"logs"}
_DATABASE = re.compile(r"\.(db|sqlite3?|duckdb|rdb)$")


def _is_rebuilt(name: str) -> bool:
    """Return whether a path in the project is in, or is, a folder that a build or a cache fills."""
    return is_litter(f"{name}/") or bool(_REBUILT.intersection(name.split("/")))


def removal_objections(
    step: ShellStep, paths: Paths, is_own: Callable[[str], bool], *, sandboxed: bool
) -> Iterator[Ruling]:
    """Yield the objections to what the step removes.

    `is_own` says whether the session made a path. In a sandbox, whole folders may go too.
    """
    files: list[str] = []
    for path in step.removes:
        folder, name = os.path.split(os.path.normpath(path))
        is_link = os.path.islink(path)  # without a slash at its end, only the link goes
        real = os.path.join(os.path.realpath(folder), name) if is_link else os.path.realpath(path)
        if not paths.inside(real):
            continue  # judged by its place
        real = str(as_on_disk(Path(real)))  # on a Mac, `build` may be the tracked folder `Build`
        if step.removes_folders:
            is_rebuildable = _is_rebuilt(paths.shown(real)) and not holds_tracked_files(
                paths.root, real
            )
            if not (is_rebuildable or sandboxed):
                yield Ruling("ask", f"`rm` removes the whole folder {paths.shown(real)}")
                continue
            files += (each.path for each in entries(real) if each.is_file(follow_symlinks=False))
        if os.path.isfile(real) and not is_link:
            files.append(real)
    names = [paths.shown(file) for file in files if not is_own(file)]
    kept = [
        n
        for n in names
        if _DATABASE.search(n) or not (_is_rebuilt(n) or is_litter(n) or is_output(n))
    ]
    for name in ignored(paths.root, kept)[:1]:
        yield Ruling("ask", f"git ignores {name}, so it could not be restored")
