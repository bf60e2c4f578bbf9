"""Reading the commands that a project's CI runs for each change: GitHub Actions and GitLab."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tui_loop.checks.kinds import kind_of_name
from tui_loop.checks.recipes import shell_lines, steps_of
from tui_loop.files import is_repository_root
from tui_loop.text import one_line
from tui_loop.toolchains.project_files import folders_up, parse_file, strings, table_at

_ACTIONS = {
    "pre-commit/action": "pre-commit run --all-files",
    "golangci/golangci-lint-action": "golangci-lint run",
    "astral-sh/ruff-action": "ruff check .",
    "psf/black": "black --check .",
}
_FOR_EACH_CHANGE = {"push", "pull_request", "merge_group", "workflow_call"}
_OTHER_SYSTEM = re.compile(r"windows|macos", re.IGNORECASE)
_BLOCK = re.compile(r"(if|for|while|until|case)\s|.*<<")
# Variables of a whole job or workflow that change a check's result.
_STRICTNESS = ("RUSTFLAGS", "RUSTDOCFLAGS", "PYTHONWARNINGS", "PYTHONPATH", "NODE_OPTIONS")
_GITLAB_KEYS = ("script", "extends", "when", "allow_failure")
_MOST_EXTENDS = 11  # levels, as in GitLab


@dataclass(frozen=True, slots=True)
class DeclaredCiJob:
    file: str
    commands: list[tuple[Path, str]]  # each with the folder that it runs in


def ci_jobs(project: Path, problems: list[str]) -> Iterator[DeclaredCiJob]:
    """Yield the jobs, the main workflow's first. Files that cannot be read join `problems`."""
    root = next(filter(is_repository_root, folders_up(project)), project)
    workflows = sorted(
        (root / ".github/workflows").glob("*.y*ml"),
        key=lambda path: (kind_of_name(path.stem) != "test", len(path.stem), path.name),
    )
    for path in (*workflows, root / ".gitlab-ci.yml"):
        name = str(path.relative_to(root))
        try:
            content = table_at(parse_file(path))
        except (ValueError, OSError) as error:
            problems.append(f"{name} could not be read: {one_line(str(error), 200)}")
            continue
        for commands in (_github if path in workflows else _gitlab)(content, root):
            yield DeclaredCiJob(name, commands)


def _github(workflow: dict[str, Any], root: Path) -> Iterator[list[tuple[Path, str]]]:
    triggers = {*strings(workflow.get("on")), *table_at(workflow, "on")}
    wanted = triggers & _FOR_EACH_CHANGE
    if "tags" in (push := table_at(workflow, "on", "push")) and "branches" not in push:
        wanted.discard("push")
    if triggers and not wanted:
        return
    for job in map(table_at, table_at(workflow, "jobs").values()):
        system = str(job.get("runs-on"))
        if _is_optional(job) or (_OTHER_SYSTEM.match(system) and not _is_ours(system)):
            continue
        shared = table_at(workflow, "env") | table_at(job, "env")
        shared = {name: value for name, value in shared.items() if name in _STRICTNESS}
        defaults = table_at(workflow, "defaults", "run") | table_at(job, "defaults", "run")
        commands: list[tuple[Path, str]] = []
        for step in map(table_at, job["steps"] if isinstance(job.get("steps"), list) else ()):
            if _is_optional(step) or re.search(r"(?i)==\s*'(windows|macos)", str(step.get("if"))):
                continue
            action = _ACTIONS.get(str(step.get("uses")).partition("@")[0], "")
            folder = root / str((defaults | step).get("working-directory", ""))
            script = str(step.get("run", action))
            commands += _commands(script, folder, shared | table_at(step, "env"))
        yield commands


def _is_ours(system: str) -> bool:
    return system.lower().startswith("macos") and os.uname().sysname == "Darwin"


def _is_optional(table: dict[str, Any]) -> bool:
    """Return whether a job or a step may fail, or is switched off."""
    said = {key: str(value).lower() for key, value in table.items()}
    may_fail = {said.get("continue-on-error"), said.get("allow_failure")} & {"true", "yes", "on"}
    return bool(may_fail) or said.get("if") in ("false", "${{ false }}")


def _gitlab(pipeline: dict[str, Any], root: Path) -> Iterator[list[tuple[Path, str]]]:
    jobs = _with_inherited(pipeline)
    for name, job in jobs.items():
        if not name.startswith(".") and not _is_optional(job) and job.get("when") != "manual":
            yield list(_commands("\n".join(_script(job.get("script"), jobs)), root, {}))


def _with_inherited(pipeline: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Return each job with the keys that `<<` and `extends` give it, where it has none itself."""
    own = {name: _merged(job) for name, job in pipeline.items()}
    jobs = own
    for _ in range(_MOST_EXTENDS):
        parents, jobs = jobs, {}
        for name, job in own.items():
            inherited: dict[str, Any] = {}
            for parent in strings(job.get("extends")):
                inherited |= parents.get(parent, {})
            jobs[name] = inherited | job
    return jobs


def _merged(value: object) -> dict[str, Any]:
    """Return the keys of a job that we read. Of several tables under `<<`, the first one wins."""
    job, merged = table_at(value), dict[str, Any]()
    others = job.get("<<", [])
    for other in reversed(others if isinstance(others, list) else [others]):
        merged |= _merged(other)
    return merged | {key: job[key] for key in _GITLAB_KEYS if key in job}


def _script(value: object, jobs: dict[str, dict[str, Any]], follow: bool = True) -> Iterator[str]:
    """Yield the lines of a script, whose lists may nest. `!reference [job, key]` is a list too."""
    if not isinstance(value, list):
        yield from strings(value)
    elif _is_reference(value, jobs):
        if follow and value[1:] == ["script"]:
            yield from _script(jobs[value[0]].get("script"), jobs, follow=False)
    else:
        for each in value:
            yield from _script(each, jobs, follow)


def _is_reference(value: list[Any], jobs: dict[str, dict[str, Any]]) -> bool:
    if not value or type(value[0]) is not str or value[0] not in jobs:
        return False
    is_template = value[0].startswith(".")
    return is_template or value[1:] in (["script"], ["before_script"], ["after_script"])


def _commands(script: str, folder: Path, env: dict[str, Any]) -> Iterator[tuple[Path, str]]:
    """Yield the script's commands that need none of the CI service's variables."""
    settings = "".join(
        f"{name}={shlex.quote(value)} "
        for name, value in env.items()
        if type(value) is str and "$" not in value and re.fullmatch(r"(?!CI$|.*COLOR)\w+", name)
    )
    for line in shell_lines(script):
        if _BLOCK.match(line):
            return
        for command in steps_of(line):
            command = re.sub(r"(?<!\s)\s++(2>&1\s*)?\|\s*tee\s.*|(?<!\S)PATH=\S*\s+", "", command)
            if command.startswith("cd "):
                folder /= command[3:].strip(" \"'")
            elif not re.search(r"[$`]|\|\|", command) and os.path.isdir(folder):
                yield Path(os.path.normpath(folder)), settings + command
