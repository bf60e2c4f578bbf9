"""Reading the tasks that a project declares: package scripts, make, just, mise and tox.

Each reader returns the tasks by name. A file that cannot be read declares nothing.
"""

from __future__ import annotations

import configparser
import io
import os
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tui_loop.checks import recipes
from tui_loop.checks.recipes import JUSTFILES, MAKEFILES, Rule, shell_lines
from tui_loop.toolchains.node import package_scripts
from tui_loop.toolchains.project_files import (
    FileReader,
    read_manifest,
    read_table,
    strings,
    table_at,
)

MISE_FILES = ("mise.toml", ".mise.toml", "mise/config.toml", ".config/mise.toml")
_MISE_FOLDERS = ("mise-tasks", ".mise-tasks", ".mise/tasks", "mise/tasks", ".config/mise/tasks")
_MOST_INCLUDES = 100


@dataclass(slots=True)
class Task:
    needs: list[str] = field(default_factory=list)  # the tasks that run first
    lines: list[tuple[Path, str]] = field(default_factory=list)  # each with the file that has it


Tasks = dict[str, Task]


def read_from_disk(path: Path) -> str | None:
    """Return a file's text as it is now. It is empty for a file that is huge or not readable."""
    if not os.path.isfile(path):
        return None
    return read_manifest(path)


def _task(file: Path, lines: Sequence[str], needs: Sequence[str] = ()) -> Task:
    return Task([*needs], [(file, line) for line in lines])


def package_tasks(folder: Path, read: FileReader = read_from_disk) -> Tasks:
    file, scripts = folder / "package.json", package_scripts(folder, read)
    return {name: _task(file, lines) for name, lines in scripts.items()}


def recipe_files(
    folder: Path, names: Sequence[str], read: FileReader, named: Sequence[Path] = ()
) -> dict[Path, str]:
    """Return the text of a Makefile or justfile, and of each file that it includes.

    It is the first of `names` that the folder has, unless the command line `named` others.
    """
    queue = [*named] or [folder / name for name in names if read(folder / name) is not None][:1]
    texts: dict[Path, str] = {}
    for path in queue:  # grows as it goes
        if path in texts or len(texts) > _MOST_INCLUDES or (text := read(path)) is None:
            continue
        texts[path] = text
        # make looks for an included file where it works, and just looks beside the importer.
        base = folder if names == MAKEFILES else path.parent
        for name in recipes.included_names(text):
            queue.append(Path(os.path.normpath(base / name)))
    return texts


def make_targets(
    folder: Path, read: FileReader = read_from_disk, named: Sequence[Path] = ()
) -> Tasks:
    texts = recipe_files(folder, MAKEFILES, read, named)
    values = recipes.variables("\n".join(reversed(texts.values())))
    return _as_tasks({file: recipes.make_rules(text, values) for file, text in texts.items()})


def just_recipes(
    folder: Path, read: FileReader = read_from_disk, named: Sequence[Path] = ()
) -> Tasks:
    texts = recipe_files(folder, JUSTFILES, read, named)
    return _as_tasks({file: recipes.just_rules(text) for file, text in texts.items()})


def _as_tasks(rules_by_file: dict[Path, list[Rule]]) -> Tasks:
    tasks: Tasks = {}
    for file, rules in rules_by_file.items():
        for rule in rules:
            if not rule.name.startswith(".") and "%" not in rule.name:
                task = tasks.setdefault(rule.name, Task())
                task.needs += rule.needs
                task.lines += ((file, line) for line in rule.lines)
    return tasks


def mise_tasks(folder: Path, read: FileReader = read_from_disk) -> Tasks:
    tasks: Tasks = {}
    for top in (folder / name for name in _MISE_FOLDERS):
        for path in filter(Path.is_file, sorted(top.rglob("*"))):
            name = ":".join(path.relative_to(top).with_suffix("").parts)
            tasks[name.removesuffix(":_default")] = _task(path, shell_lines(read(path) or ""))
    for file in (folder / name for name in MISE_FILES):
        for name, task in table_at(read_table(file, read), "tasks").items():
            table = task if isinstance(task, dict) else {"run": task}
            needs = strings(table.get("depends")) + strings(table.get("depends_post"))
            lines = shell_lines("\n".join(strings(table.get("run")) + strings(table.get("file"))))
            tasks[name] = _task(file, lines, [need.partition(" ")[0] for need in needs])
    return tasks


def tox_settings(folder: Path, read: FileReader = read_from_disk) -> dict[str, Any]:
    """Return tox's settings, where they are written in TOML."""
    in_pyproject = table_at(read_table(folder / "pyproject.toml", read), "tool", "tox")
    return read_table(folder / "tox.toml", read) or in_pyproject


def tox_environments(folder: Path, read: FileReader = read_from_disk) -> Tasks:
    """Return tox's environments. `py` is the one that `py312` and the like are made from."""
    settings, tasks = tox_settings(folder, read), {}
    file = folder / ("tox.toml" if read(folder / "tox.toml") else "pyproject.toml")
    for name, table in {"py": settings.get("env_run_base"), **table_at(settings, "env")}.items():
        if isinstance(commands := table_at(table).get("commands"), list):
            tasks[name] = _task(file, [shlex.join(strings(command)) for command in commands])
    if text := read(folder / "tox.ini"):
        file = folder / "tox.ini"
    ini = configparser.ConfigParser(interpolation=None, strict=False)
    text = text or str(settings.get("legacy_tox_ini", ""))
    # configparser's time grows with the square of a run of spaces inside a line.
    text = re.sub(r"(?<=\S)[^\S\r\n]{20,}", " ", text)
    try:
        ini.read_file(io.StringIO(text, newline=None))
    except configparser.Error:
        return tasks
    for section in ini.sections():
        if section.partition(":")[0] == "testenv" and "commands" in ini[section]:
            lines = shell_lines(ini[section]["commands"].replace("{envpython}", "python"))
            tasks[section.partition(":")[2] or "py"] = _task(file, lines)
    return tasks


READERS: dict[str, Callable[[Path, FileReader], Tasks]] = {
    "npm": package_tasks,
    "make": make_targets,
    "just": just_recipes,
    "mise": mise_tasks,
    "tox": tox_environments,
}
