"""Reading the tasks that a project declares: package scripts, make, just, mise and tox.

Each reader returns the tasks by name, with the shell lines that they run. A task that a task
depends on is given as one more line, which calls it. A file that cannot be read declares nothing.
"""

from __future__ import annotations

import configparser
import json
import shlex
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tui_loop.checks.recipes import JUSTFILES, MAKEFILES, Rule, just_rules, make_rules, shell_lines
from tui_loop.files import is_repository_root, read_text

Tasks = dict[str, list[str]]
MISE_FILES = ("mise.toml", ".mise.toml", "mise/config.toml", ".config/mise.toml")
_MISE_FOLDERS = ("mise-tasks", ".mise-tasks", ".mise/tasks", "mise/tasks", ".config/mise/tasks")


def table_at(value: object, *keys: str) -> dict[str, Any]:
    """Return the table under those keys, or an empty one if something else is there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    """Return a string, or the strings in a list, as a list."""
    return [each for each in (value if isinstance(value, list) else [value]) if type(each) is str]


def read_table(path: Path) -> dict[str, Any]:
    """Return the content of a JSON, TOML or YAML file; empty if it is missing or broken."""
    try:
        return table_at(parse_file(path))
    except (ValueError, OSError):
        return {}


def parse_file(path: Path) -> object:
    """Parse a JSON, TOML or YAML file. Raises ValueError for a broken one."""
    if not (text := read_text(path)):
        return {}
    if path.suffix in (".json", ".toml"):
        return json.loads(text) if path.suffix == ".json" else tomllib.loads(text)
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)  # all is text, so the key `on` stays "on"
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from None


def package_scripts(folder: Path) -> Tasks:
    scripts = table_at(read_table(folder / "package.json"), "scripts")
    return {name: strings(body) for name, body in scripts.items()}


def workspace_packages(root: Path) -> list[Path]:
    """Return the folders of the packages in the npm, pnpm, yarn or bun workspace at `root`."""
    declared = read_table(root / "package.json").get("workspaces")
    patterns = strings(table_at(declared).get("packages", declared))
    patterns += strings(read_table(root / "pnpm-workspace.yaml").get("packages"))
    # `**` would walk through node_modules, so it stands for one or two levels.
    shallow = {each.replace("**", level) for each in patterns for level in ("*", "*/*")}
    found = (
        path.parent
        for pattern in shallow
        if not pattern.startswith(("!", "/")) and ".." not in pattern
        for path in root.glob(f"{pattern.rstrip('/') or '.'}/package.json")
    )
    return sorted({path for path in found if "node_modules" not in path.relative_to(root).parts})


def folders_up(folder: Path) -> Iterator[Path]:
    """Yield the folder and those above it, as far as the repository's root or the home folder."""
    for each in (folder, *folder.parents):
        if each != folder and each == Path.home():
            return
        yield each
        if is_repository_root(each):
            return


def workspace_root(folder: Path) -> Path:
    """Return the root of the Node workspace that the folder is a package of, or else the folder."""
    above = list(folders_up(folder))[1:]
    return next((each for each in above if folder in workspace_packages(each)), folder)


def _first_text(folder: Path, names: tuple[str, ...]) -> str:
    return next(filter(None, (read_text(folder / name) for name in names)), "")


def make_targets(folder: Path) -> Tasks:
    return _as_tasks("make", make_rules(_first_text(folder, MAKEFILES)))


def just_recipes(folder: Path) -> Tasks:
    return _as_tasks("just", just_rules(_first_text(folder, JUSTFILES)))


def _as_tasks(program: str, rules: list[Rule]) -> Tasks:
    tasks: Tasks = {}
    for rule in rules:
        if not rule.name.startswith(".") and "%" not in rule.name:
            lines = tasks.setdefault(rule.name, [])
            lines += (f"{program} {need}" for need in rule.needs)
            lines += (line.lstrip("@+-") for line in rule.lines)
    return tasks


def mise_tasks(folder: Path) -> Tasks:
    tasks: Tasks = {}
    for top in (folder / name for name in _MISE_FOLDERS):
        for path in filter(Path.is_file, sorted(top.rglob("*"))):
            name = ":".join(path.relative_to(top).with_suffix("").parts)
            tasks[name.removesuffix(":_default")] = shell_lines(read_text(path))
    for file in MISE_FILES:
        for name, task in table_at(read_table(folder / file), "tasks").items():
            table = task if isinstance(task, dict) else {"run": task}
            needs = strings(table.get("depends")) + strings(table.get("depends_post"))
            lines = shell_lines("\n".join(strings(table.get("run")) + strings(table.get("file"))))
            tasks[name] = [*(f"mise run {need}" for need in needs), *lines]
    return tasks


def tox_settings(folder: Path) -> dict[str, Any]:
    """Return tox's settings, where they are written in TOML."""
    in_pyproject = table_at(read_table(folder / "pyproject.toml"), "tool", "tox")
    return read_table(folder / "tox.toml") or in_pyproject


def tox_environments(folder: Path) -> Tasks:
    """Return tox's environments. `py` is the one that `py312` and the like are made from."""
    settings, tasks = tox_settings(folder), {}
    for name, table in {"py": settings.get("env_run_base"), **table_at(settings, "env")}.items():
        if isinstance(commands := table_at(table).get("commands"), list):
            tasks[name] = [shlex.join(strings(command)) for command in commands]
    ini = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        ini.read_string(read_text(folder / "tox.ini") or str(settings.get("legacy_tox_ini", "")))
    except configparser.Error:
        return tasks
    for section in ini.sections():
        if section.partition(":")[0] == "testenv" and "commands" in ini[section]:
            lines = shell_lines(ini[section]["commands"].replace("{envpython}", "python"))
            tasks[section.partition(":")[2] or "py"] = lines
    return tasks


READERS: dict[str, Callable[[Path], Tasks]] = {
    "npm": package_scripts,
    "make": make_targets,
    "just": just_recipes,
    "mise": mise_tasks,
    "tox": tox_environments,
}
