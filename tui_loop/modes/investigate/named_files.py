"""The project's files that a reproduction names: finding, copying and freezing them."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tui_loop.checks.detect import detect
from tui_loop.checks.proof import belongs_to_tests
from tui_loop.crash import entry
from tui_loop.engine.run.run import Run
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.files import read_file, read_text
from tui_loop.limits import OverLimit
from tui_loop.modes.investigate.findings import FOLDER, ReproductionStep
from tui_loop.repo import contents
from tui_loop.repo.git import Git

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
    words = [word.removeprefix(f"{project}/") for word in words]
    found: list[Path] = []
    for path in (os.path.normpath(os.path.join(f, word)) for f in folders for word in words):
        if not path.startswith(("/", "../")) and path not in folders:
            is_tests = os.path.isdir(project / path) and belongs_to_tests(f"{path}/a.py")
            found += (project / path).rglob("*") if is_tests else [project / path]
    names = (path.relative_to(project) for path in found if os.path.isfile(path))
    own = (name for name in names if _BORROWED.isdisjoint(name.parts))
    return sorted({str(name) for name in own if not (project / name).is_symlink()})


async def only_in_checkout(run: Run, git: Git, line: str) -> list[str]:
    """Return the person's uncommitted files that this line, or the frozen reproduction, names.

    `git` is the worktree's. Ignored files are left out, since it has a copy of each anyway.
    """
    folder = os.path.relpath(run.project, run.git.root)
    theirs = set(await contents.unignored_files(run.git, folder=folder))
    named = [name for name in named_in(line, run.project) if name in theirs]
    tracked = set(await contents.tracked_files(git))
    names = dict.fromkeys([*named, *_kept(git)])
    return [name for name in names if os.path.normpath(f"{folder}/{name}") not in tracked]


async def copy_in(space: Workspace, line: str) -> list[str]:
    """Copy in the person's files that the line names and that git lacks, and return them."""
    theirs = space.run.project
    lacking = await only_in_checkout(space.run, space.git, line)
    brought = [name for name in named_in(line, theirs) if name in lacking]
    for name in brought:
        copy = space.project / name
        _copy(theirs / name, copy)
        # A path in a script must not lead to the checkout. A binary or huge file is no script.
        with suppress(UnicodeDecodeError, OverLimit):
            copy.write_bytes(space.checks.relocate(read_file(copy).decode()).encode())
    return brought


async def keep_copies(space: Workspace, steps: Iterable[ReproductionStep]) -> None:
    """Keep the files that these steps name as they are now, out of the sessions' reach.

    An ignored file needs no copy: each replay takes it from the checkout, or builds it.
    """
    copies = space.git.state_dir / _COPIES
    shutil.rmtree(copies, ignore_errors=True)
    lines = (step.args for step in steps if step.action in ("run_cli", "run_gui"))
    named = named_in(space.checks.relocate("\n".join(lines)), space.project)
    unignored = await contents.unignored_files(space.git, folder=str(space.project))
    for name in set(named).intersection(unignored):
        _copy(space.project / name, copies / name)


def _copy(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)  # it may be a link
    shutil.copy(file, target)


def frozen(space: Workspace) -> list[str]:
    """Return the named files that no fix may change: all but the program that has the bug."""
    return [name for name in _kept(space.git) if not _is_the_program(space.run, name)]


def guessed_programs(space: Workspace) -> list[str]:
    """Return the named files that are not frozen only because they look like the program."""
    run, project = space.run, space.run.project
    launch = detect(project, run.config).run or ""
    known = {*frozen(space), *named_in(launch, project)}
    guessed = [name for name in _kept(space.git) if name not in known]
    if guessed and len(sources := entry.sources(project)) == 1:  # no other file can have the bug
        return [name for name in guessed if name not in sources]
    return guessed


def _kept(git: Git) -> list[str]:
    copies = git.state_dir / _COPIES
    return sorted(str(path.relative_to(copies)) for path in copies.rglob("*") if path.is_file())


def _is_the_program(run: Run, name: str) -> bool:
    """Return whether the bug may be in this file. Only the person's checkout is read for that."""
    project = run.project
    if name in named_in(run.config.run or "", project):
        return True
    if belongs_to_tests(name) or _SHOWS_A_BUG.search(name):
        return False
    try:
        text = read_text(project / name)
    except OverLimit:  # it is data
        return False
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


def restore(space: Workspace) -> None:
    """Put back the frozen files, and those that no commit holds, as they were at first."""
    copies, unchangeable = space.git.state_dir / _COPIES, frozen(space)
    for name in _kept(space.git):
        file = space.project / name
        if name in unchangeable or space.folder.is_not_work(os.path.relpath(file, space.git.root)):
            _copy(copies / name, file)
