"""Working out a project's checks, build and run commands from the files in it."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from tui_loop.checks.declared import make_targets
from tui_loop.checks.kinds import kind_of_name
from tui_loop.checks.purpose import purpose_of
from tui_loop.checks.recipes import MAKEFILES
from tui_loop.config.model import Config
from tui_loop.toolchains.base import Detected, Project
from tui_loop.toolchains.registry import TOOLCHAINS


def detect(project: Path, config: Config) -> Detected:
    """Return the configured commands, and for the rest those that the project's files suggest."""
    found = Detected(build=config.build, run=config.run)
    for detected in _of_each_toolchain(project):
        found.checks |= detected.checks
        if found.build is None:
            found.build = detected.build
        if found.run is None:
            found.run = detected.run
    if config.checks is None and (made := found.checks.keys() & {"make check", "make test"}):
        found.checks = _without_repeats(found.checks, made.pop(), project)
    for rule in config.detect:
        if (project / rule.marker).exists() or any(project.glob(rule.marker.strip("/") or "*")):
            fresh = (line for line in rule.commands if line not in found.checks.values())
            found.checks |= {line: line for line in fresh}
    if config.checks is not None:
        found.checks = {line: line for line in config.checks if line.strip()}
    return found


def _without_repeats(checks: dict[str, str], target: str, project: Path) -> dict[str, str]:
    """Return the checks without a second run of the tests that the make target runs."""

    def tests(line: str) -> set[tuple[Path, str]]:
        uses = purpose_of(line, project).uses
        return {(use.folder, use.toolchain) for use in uses if use.kind == "test" and use.toolchain}

    made = tests(target)
    return {name: line for name, line in checks.items() if line == target or not tests(line) & made}


def _of_each_toolchain(path: Path) -> Iterator[Detected]:
    def is_safe(line: str) -> bool:
        purpose = purpose_of(line, path)
        return not purpose.watches and "ship" not in purpose.kinds

    project = Project(path, set(os.listdir(path)), is_safe)
    for toolchain in TOOLCHAINS:
        if detected := toolchain.detect(project):
            yield detected
    if project.names.intersection(MAKEFILES):
        yield _make(project)


def _make(project: Project) -> Detected:
    targets = make_targets(project.path)
    offered = (name for name in ("check", "test") if name in targets)
    target = next((name for name in offered if project.is_safe(f"make {name}")), None)
    # A plain `make` runs the first target, which may as well be `install` or `deploy`.
    first = next(iter(targets), "")
    builds = first not in ("", "clean", "run", target) and kind_of_name(first) != "ship"
    checks = {f"make {target}": f"make {target}"} if target else {}
    return Detected(checks, "make" if builds else None)


def with_project_tools(project: Path, path: str) -> str:
    """Return PATH with the project's own tools first, whether or not they are installed yet."""
    folders = [each for toolchain in TOOLCHAINS for each in toolchain.program_folders(project)]
    return os.pathsep.join([*map(str, dict.fromkeys(folders)), path])


_SHELL_WORDS = frozenset(
    """
        ! . : [ [[ { case cd command echo eval exec exit export false for if printf read set
        source test time trap true type ulimit umask unset until while
    """.split()
)


def missing_program(line: str, project: Path, path: str) -> str | None:
    """Return the program that a shell line starts with, if there is no such program."""
    try:
        words = shlex.split(line, comments=True)
    except ValueError:
        return None
    is_assignment: Callable[[str], object] = re.compile(r"\w+=").match
    program = next((word for word in words if not is_assignment(word)), "")
    sets_path = any(word.startswith("PATH=") for word in words)
    if program in _SHELL_WORDS or sets_path or not re.fullmatch(r"[\w./+-]+", program):
        return None
    if "/" in program:
        return None if (project / program).exists() else program
    return None if shutil.which(program, path=path) else program
