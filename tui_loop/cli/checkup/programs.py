"""Finding a program that a check would fail to start, without running the check."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from tui_loop.checks.detect import missing_program
from tui_loop.checks.purpose import Body, purpose_of
from tui_loop.checks.recipes import steps_of
from tui_loop.process.run import run as run_program
from tui_loop.toolchains.node import NODE_MANAGERS
from tui_loop.toolchains.project_files import folders_up

_PATIENCE = 20  # seconds
_DEEPEST = 5  # scripts that call scripts
_PYTHON_MODULE = re.compile(r"([\w./-]*python[\d.]*) +-m +(\w+)")
_FINDS_MODULE = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
# After these, the shell may find other programs than we would, or may not need them.
_CHANGES_THE_SHELL = re.compile(
    r"\|\||PATH|<<|\(\)|(?:^|[;&(]) *"
    r"(?:source|\.|eval|if|pushd|for|while|until|case|function|alias|exit) "
)
_STARTS_WITH_A_CONDITION = re.compile(r"(?:test|\[+|command|which|type) ")
_RUN_BY_A_SHELL = re.compile(r"#!.*\b(?:ba|da|z)?sh\b")


class ProgramSearch:
    """Follows one check through its steps, its package's scripts, make and shell scripts."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self.earlier_steps: list[str] = []  # those that would have run before the missing program

    async def missing_in(
        self, lines: Sequence[str], folder: Path, path: str, depth: int = 0
    ) -> str | None:
        """Return a program, or a module for `python -m`, that one shell would not find."""
        for line in lines:
            if _CHANGES_THE_SHELL.search(line):
                return None if depth else missing_program(line, folder, path)
            if depth and _STARTS_WITH_A_CONDITION.match(line):
                continue
            for step in steps_of(line):
                if step.startswith("cd "):
                    folder = folder / step[3:].strip(" \"'")
                    if not folder.is_dir():
                        return None
                elif missing := await self._missing_in_step(step, folder, path, depth):
                    return missing
        return None

    async def _missing_in_step(self, step: str, folder: Path, path: str, depth: int) -> str | None:
        program = missing_program(step, folder, path) or _not_executable(step, folder)
        if program:
            may_be_made = bool(self.earlier_steps) and "/" in program
            return None if may_be_made or await self._is_builtin(program, folder) else program
        if module := await self._missing_module(step, folder, path):
            return module
        for body in _bodies_of(step, folder) if depth < _DEEPEST else ():
            inner_path = path
            if step.split()[0] in NODE_MANAGERS:
                tools = (str(each / "node_modules/.bin") for each in folders_up(body.folder))
                inner_path = os.pathsep.join([*tools, path])
            for lines in [body.lines] if body.is_script else [[line] for line in body.lines]:
                if missing := await self.missing_in(lines, body.folder, inner_path, depth + 1):
                    return missing
        self.earlier_steps.append(step)
        return None

    async def _is_builtin(self, name: str, folder: Path) -> bool:
        argv = ["bash", "-c", 'type -t -- "$0"', name]
        said = await run_program(argv, cwd=folder, env=self._env, timeout=_PATIENCE)
        return said.text in ("builtin", "keyword")

    async def _missing_module(self, step: str, folder: Path, path: str) -> str | None:
        if not (found := _PYTHON_MODULE.match(step)):
            return None
        python, module = found.groups()
        program = str(folder / python) if "/" in python else shutil.which(python, path=path)
        argv = [program or python, "-B", "-c", _FINDS_MODULE, module]
        env = {**self._env, "PATH": path}
        finished = await run_program(argv, cwd=folder, env=env, timeout=_PATIENCE)
        return None if finished.ok else module


def _not_executable(step: str, folder: Path) -> str | None:
    program = step.partition(" ")[0]
    is_file = "/" in program and os.path.isfile(folder / program)
    return program if is_file and not os.access(folder / program, os.X_OK) else None


def _bodies_of(step: str, folder: Path) -> list[Body]:
    """Return the scripts that the step runs, unless its runner has programs of its own, as tox."""
    runner, purpose = step.partition(" ")[0], purpose_of(step, folder)
    if runner in NODE_MANAGERS:
        has_no_folder_of_tools = any((each / ".pnp.cjs").exists() for each in folders_up(folder))
        return [] if has_no_folder_of_tools else purpose.bodies
    if runner == "make":
        sets_path = any("PATH" in line for lines in purpose.files.values() for line in lines)
        return [] if sets_path else purpose.bodies
    if runner in ("sh", "bash"):
        return purpose.bodies
    return [body for body in purpose.bodies if "/" in runner and _RUN_BY_A_SHELL.match(body.shell)]
