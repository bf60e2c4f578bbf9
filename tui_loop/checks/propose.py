"""Choosing the checks and the setup command that `init` writes."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tui_loop.checks import declared
from tui_loop.checks.ci import ci_jobs
from tui_loop.checks.detect import detect, with_project_tools
from tui_loop.checks.kinds import CHECK_KINDS, kind_of_name, name_words
from tui_loop.checks.purpose import Purpose, ToolUse, purpose_of
from tui_loop.checks.shell_words import option_values, simple_commands, without_launchers
from tui_loop.checks.unreadable import unreadable_manifests
from tui_loop.config.model import Config
from tui_loop.toolchains.node import NODE_MANAGERS, node_manager, workspace_root
from tui_loop.toolchains.project_files import (
    read_manifest,
    strings,
    table_at,
)
from tui_loop.toolchains.python import ON_PYPI, python_manager
from tui_loop.toolchains.registry import install_line

# Tools that neither a toolchain nor the setup command brings.
_INSTALLED_APART = frozenset(
    """golangci-lint staticcheck richgo gotestsum gofumpt goimports shellcheck actionlint hadolint
    yamllint swiftlint""".split()
)
# A task is proposed by its name only if the name has no other words: not `test:e2e`, `lint:docs`.
_PLAIN_WORDS = frozenset(
    "test tests check lint format fmt type types typing typecheck tsc unit ci run vet".split()
)
_HOSTS = {"playwright", "cypress", "tsd"}  # their tests do not repeat the unit tests
_HOOKS = ".pre-commit-config.yaml"
_DETECTED = "the project's files"


@dataclass(frozen=True, slots=True)
class ProposedCheck:
    line: str
    source: str
    purpose: Purpose


@dataclass(slots=True)
class ProposedSettings:
    checks: list[ProposedCheck] = field(default_factory=list)
    setup: str | None = None
    notes: list[str] = field(default_factory=list)  # what was left out, and why


def propose(project: Path, config: Config) -> ProposedSettings:
    """Propose what CI runs, then the missing kinds from the project's tasks and manifests."""
    chooser = _Chooser(project)
    if config.checks is None:
        chooser.from_ci()
        has_ci = bool(chooser.result.checks)
        for line, source in _declared_checks(project):
            chooser.offer(line, source)
        for line in detect(project, Config()).checks.values():
            if not has_ci or "test" in purpose_of(line, project).kinds:
                chooser.offer(line, _DETECTED)
    result = chooser.result
    result.notes += unreadable_manifests(project)
    result.checks.sort(key=lambda check: "test" in check.purpose.kinds)
    ruled = (line for rule in config.detect for line in rule.commands)
    own = {*ruled} if config.checks is None else {*config.checks}
    for line in detect(project, config).checks.values():
        if line in own and all(line != check.line for check in result.checks):
            result.checks.append(ProposedCheck(line, "your settings", purpose_of(line, project)))
    result.setup = config.setup or setup_for(project, [check.line for check in result.checks])
    return result


def setup_for(project: Path, checks: list[str], *, local_gems: bool = False) -> str | None:
    """Return the line that installs the project's dependencies, and what those checks need."""
    tools: dict[Path, set[str]] = {project: set()}
    for line in checks:
        commands = simple_commands(line)
        moves = commands[:1] and commands[0][0] == "cd" and os.path.isdir(project / commands[0][-1])
        folder = project / commands[0][-1] if moves else project
        started = (words[0] for words in map(without_launchers, commands) if words)
        used = (use.words[0] for use in purpose_of(line, project).uses if use.toolchain)
        tools.setdefault(folder, set()).update(started, used)
    lines = []
    for folder, needed in tools.items():
        is_member = folder != project and workspace_root(folder) == project
        if not is_member and (install := install_line(folder, needed, local=local_gems)):
            place = shlex.quote(os.path.relpath(folder, project))
            lines.append(install if folder == project else f"(cd {place} && {install})")
    return " && ".join(lines) or None


def _declared_checks(project: Path) -> Iterator[tuple[str, str]]:
    """Yield a line for each task with a plain name, those that check one thing first."""
    runners = (
        ("mise", "mise run", "mise"),
        ("just", "just", "the justfile"),
        ("make", "make", "the Makefile"),
        ("npm", f"{node_manager(project)} run", "package.json"),
    )
    for runner, start, source in runners:
        tasks = declared.READERS[runner](project, declared.read_from_disk)
        names = [
            name
            for name in tasks
            if kind_of_name(name) in CHECK_KINDS and name_words(name) <= _PLAIN_WORDS
        ]
        for name in sorted(names, key=lambda name: (name in ("check", "ci"), len(name))):
            line = f"{start} {shlex.quote(name)}"
            if "no test specified" not in str(tasks[name].lines):
                yield re.sub(r"^(npm|pnpm|yarn) run test$", r"\1 test", line), source
    if (project / _HOOKS).is_file():
        yield "pre-commit run --all-files", _HOOKS


class _Chooser:
    def __init__(self, project: Path) -> None:
        self._project = project
        self._path = with_project_tools(project, os.environ.get("PATH", os.defpath))
        self._ci_lints = False
        self.result = ProposedSettings()

    def from_ci(self) -> None:
        for job in ci_jobs(self._project, self.result.notes):
            builds: list[ProposedCheck] = []
            for folder, command in job.commands:
                if not folder.is_relative_to(self._project):
                    continue
                line = _for_this_machine(command, folder)
                if folder != self._project:
                    line = f"cd {shlex.quote(os.path.relpath(folder, self._project))} && {line}"
                check = ProposedCheck(line, job.file, purpose_of(line, self._project))
                if _builds_packages(command, check.purpose):
                    builds.append(check)
                elif self._fits(check) and not all(map(self._is_run, _checking(check.purpose))):
                    # The checks that follow a build in CI may import what it makes.
                    lines = {each.line for each in self.result.checks}
                    self.result.checks += [*(b for b in builds if b.line not in lines), check]
        self._ci_lints = any(use.kind in ("lint", "format") for use in self._uses)

    def offer(self, line: str, source: str) -> None:
        """Add the check if it is of a kind that nothing checks yet."""
        if source != _DETECTED:
            line = _for_this_machine(line, self._project)
        check = ProposedCheck(line, source, purpose_of(line, self._project))
        uses = _checking(check.purpose)
        has_hooks = any(use.words[0] == "pre-commit" for use in self._uses)
        is_new = any(
            not any(_same_job(use, old) for old in self._uses)
            and not (has_hooks and use.kind in ("lint", "format"))
            for use in uses
        )
        if source == _HOOKS:  # they do more than any one linter, but CI knows best
            is_new = not has_hooks and not self._ci_lints
        only_builds = source == _DETECTED and not uses  # such as `swift build`
        if only_builds or (is_new and self._fits(check)):
            self.result.checks.append(check)

    @property
    def _uses(self) -> list[ToolUse]:
        return [use for check in self.result.checks for use in check.purpose.uses]

    def _is_run(self, use: ToolUse) -> bool:
        """Return whether a chosen check runs that tool already, with these or other options."""
        return any(_subject(use) == _subject(old) for old in self._uses)

    def _fits(self, check: ProposedCheck) -> bool:
        uses = _checking(check.purpose)
        repeats = any(_same_job(u, old) for u in uses if u.kind == "test" for old in self._uses)
        if not check.purpose.is_check or repeats:
            return False
        for use in uses:
            name = use.words[0]
            if self._needs_own_install(use, check.line) and not shutil.which(name, path=self._path):
                note = f"Left out `{check.line}` ({check.source}): {name} is not installed."
                if note not in self.result.notes:
                    self.result.notes.append(note)
                return False
        return True

    def _needs_own_install(self, use: ToolUse, line: str) -> bool:
        """Return whether the tool must be installed separately from the setup command."""
        name = use.words[0]
        if name not in ON_PYPI or not use.toolchain:
            return name in _INSTALLED_APART
        if name in ("pytest", "pre-commit") or re.search(r"\b(uvx|tox|nox|--with|mise)\b", line):
            return False
        if python_manager(use.folder):
            return not _is_declared(name, use.folder)
        return not any(install_line(folder, [name]) for folder in {self._project, use.folder})


def _is_declared(tool: str, folder: Path) -> bool:
    return any(tool in read_manifest(folder / name) for name in ("pyproject.toml", "Pipfile"))


def _checking(purpose: Purpose) -> list[ToolUse]:
    return [use for use in purpose.uses if use.kind in CHECK_KINDS]


def _subject(use: ToolUse) -> tuple[object, ...]:
    return use.kind, use.folder, use.words[0]


def _same_job(one: ToolUse, other: ToolUse) -> bool:
    """Return whether two uses do the same kind of checking on the same code."""
    nested = one.folder.is_relative_to(other.folder) or other.folder.is_relative_to(one.folder)
    alike = one.toolchain == other.toolchain or not (one.toolchain and other.toolchain)
    apart = one.words[0] != other.words[0] and bool({one.words[0], other.words[0]} & _HOSTS)
    return one.kind == other.kind and nested and alike and not apart


def _builds_packages(command: str, purpose: Purpose) -> bool:
    started = without_launchers(command.split())[:1]
    builds = purpose.kinds == {"build"} and not purpose.watches
    return builds and bool(started) and started[0] in NODE_MANAGERS


def _for_this_machine(command: str, folder: Path) -> str:
    """Return the command without what only a CI machine has: its matrix, and its earlier steps."""
    commands = simple_commands(command)
    words = without_launchers(commands[0]) if commands else []
    if words[:1] == ["dotnet"]:
        return re.sub(r" --no-(build|restore)\b", "", command)
    if words[:1] == ["tox"] and not option_values(words, "-e", "-m", "-f"):
        base = table_at(declared.tox_settings(folder), "env_run_base")
        tests = declared.tox_environments(folder).get("py", declared.Task())
        tools = [line.split()[:1] for _, line in tests.lines]
        groups = strings(base.get("dependency_groups"))
        if python_manager(folder) == "uv" and groups and tools == [["pytest"]]:
            # The same packages as tox installs, and pytest's results can be read.
            return shlex.join(["uv", "run", *(f"--group={name}" for name in groups), "pytest"])
        command += " -e py"  # one Python, and not each that the project supports
    is_python = any(use.toolchain == "python" for use in purpose_of(command, folder).uses)
    manager = python_manager(folder)
    if words[:1] == ["pre-commit"]:
        is_python = _is_declared("pre-commit", folder)
    if is_python and manager and not re.search(rf"\b({manager} run|uvx) ", command):
        return re.sub(r"^((\w+=('[^']*'|\S*) +)*)", rf"\1{manager} run ", command, count=1)
    return command
