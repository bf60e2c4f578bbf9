"""The project's files that a reproduction names: finding, copying and freezing them."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tui_loop.checks.detect import detect
from tui_loop.checks.proof import belongs_to_tests
from tui_loop.crash import entry
from tui_loop.engine.run.run import Run
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.files import read_text, write_atomic
from tui_loop.modes.investigate.findings import FOLDER, ReproductionStep
from tui_loop.repo import contents

_COPIES = "reproduction-named"
_BORROWED = {FOLDER, ".git", ".venv", "venv", "node_modules", "__pycache__"}
_SHOWS_A_BUG = re.compile(r"(?i)(?<![a-z])(repro\w*|bugs?|issue|check|verify|trigger)(?![a-z])")
_STARTS_AN_APP = {"main", "__main__", "app", "cli", "server", "manage", "index"}


def named_in(line: str, project: Path) -> list[str]:
    """Return the files that a shell line names by a path, as a module, or by a folder of tests."""
    words = re.findall(r"[^\s'\"`;|&<>()=:,\0]+", line)
    with suppress(ValueError):  # a quoted name may hold a space
        words += [word.lstrip("<>") for word in shlex.split(line)]
    modules = re.findall(r"(?:-m|\bunittest|\bimport|\bfrom)(?=\s+([\w.]+))", line)
    for module in (each.replace(".", "/") for each in modules):
        words += [f"{module}.py", f"src/{module}.py", f"{module}/__main__.py"]
    words += [f"{word}.js" for word in re.findall(r"\bnode\s+([\w./-]+)", line)]
    folders = ["", *re.findall(r"\bcd\s+([\w./-]+)", line)]
    found: list[Path] = []
    for path in (os.path.normpath(os.path.join(f, word)) for f in folders for word in words):
        if not path.startswith(("/", "../")) and path not in folders:
            is_tests = os.path.isdir(project / path) and belongs_to_tests(f"{path}/a.py")
            found += (project / path).rglob("*") if is_tests else [project / path]
    names = (path.relative_to(project) for path in found if os.path.isfile(path))
    own = (name for name in names if _BORROWED.isdisjoint(name.parts))
    return sorted({str(name) for name in own if not (project / name).is_symlink()})


async def bring_along(space: Workspace, line: str) -> list[str]:
    """Copy in the person's files that the line names and that git lacks, and return them."""
    theirs, root = space.run.project, space.git.root
    tracked = {root / path for path in await contents.tracked_files(space.git)}
    brought = [name for name in named_in(line, theirs) if space.project / name not in tracked]
    for name in brought:
        _copy(theirs / name, space.project / name)
    return brought


def keep_copies(space: Workspace, steps: Iterable[ReproductionStep]) -> None:
    """Keep the files that these steps name as they are now, out of the sessions' reach."""
    copies = space.git.state_dir / _COPIES
    shutil.rmtree(copies, ignore_errors=True)
    lines = (step.args for step in steps if step.action in ("run_cli", "run_gui"))
    for name in named_in("\n".join(lines), space.project):
        _copy(space.project / name, copies / name)


def _copy(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)  # it may be a link
    shutil.copy(file, target)


def frozen(space: Workspace) -> list[str]:
    """Return the named files that no fix may change: all but the program that has the bug."""
    return [name for name in _kept(space) if not _is_the_program(space.run, name)]


def guessed_programs(space: Workspace) -> list[str]:
    """Return the named files that are not frozen only because they look like the program."""
    run, project = space.run, space.run.project
    launch = detect(project, run.config).run or ""
    known = {*frozen(space), *named_in(launch, project)}
    guessed = [name for name in _kept(space) if name not in known]
    if guessed and len(sources := entry.sources(project)) == 1:  # no other file can have the bug
        return [name for name in guessed if name not in sources]
    return guessed


def _kept(space: Workspace) -> list[str]:
    copies = space.git.state_dir / _COPIES
    return sorted(str(path.relative_to(copies)) for path in copies.rglob("*") if path.is_file())


def _is_the_program(run: Run, name: str) -> bool:
    """Return whether the bug may be in this file. Only the person's checkout is read for that."""
    project = run.project
    if name in named_in(run.config.run or "", project):
        return True
    if belongs_to_tests(name) or _SHOWS_A_BUG.search(name):
        return False
    text = read_text(project / name) if (project / name).is_file() else ""
    if not (entry.is_source(name) or text.startswith("#!") or name.endswith(".sh")):
        return False
    launch = detect(project, run.config).run or ""
    if Path(name).stem in _STARTS_AN_APP or name in named_in(launch, project):
        return True
    sources = entry.sources(project)
    others = [Path(path) for path in sources if path != name]
    parts = {part for path in others for part in (path.stem, *path.parent.parts)}
    # A script that uses none of the project's other code has the bug itself.
    stands_alone = parts.isdisjoint(re.findall(r"[\w-]+", text))
    return stands_alone or entry.candidates(project, sources) == [name]


@contextmanager
def frozen_files_restored(space: Workspace) -> Iterator[None]:
    """While the block runs, put the frozen files back as they were when the reproduction failed."""
    copies, today = space.git.state_dir / _COPIES, dict[Path, bytes | None]()
    try:
        for name in frozen(space):
            file = space.project / name
            now = file.read_bytes() if file.is_file() else None
            if now != (copies / name).read_bytes():
                today[file] = now
                _copy(copies / name, file)
        yield
    finally:
        for file, now in today.items():
            if now is None:
                file.unlink(missing_ok=True)
            else:
                write_atomic(file, now)
