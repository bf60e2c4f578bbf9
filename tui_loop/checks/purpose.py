"""Following a shell line into the project's tasks and scripts, to see what it runs and is for."""

from __future__ import annotations

import fnmatch
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tui_loop.checks import declared, kinds
from tui_loop.checks.declared import READERS, Tasks, read_from_disk
from tui_loop.checks.kinds import CHECK_KINDS, kind_of_command, kind_of_name
from tui_loop.checks.recipes import JUSTFILES, MAKEFILES, setting_lines, shell_lines
from tui_loop.checks.shell_words import (
    after_options,
    commands_and_brackets,
    has_shell,
    operands,
    option_values,
    split_short_option,
    starts_inline_script,
    watches,
    without_launchers,
)
from tui_loop.toolchains.base import Kind
from tui_loop.toolchains.node import NODE_MANAGERS, workspace_packages, workspace_root
from tui_loop.toolchains.project_files import FileReader, folders_up

_FOLDER_OPTIONS = ("-C", "--dir", "--cwd", "--prefix", "--directory", "--chdir")
_RECIPE_FILES = {"make": MAKEFILES, "just": JUSTFILES}
# The tasks in these files are not read. A command of that name runs some part of the file.
_UNREAD_TASK_FILES = {
    "nox": "noxfile.py",
    "rake": "Rakefile",
    "task": "Taskfile.yml",
    "pre-commit": ".pre-commit-config.yaml",
    "turbo": "turbo.json",
}
_ACROSS_PACKAGES = re.compile(r"-r|--recursive|-F|-w|-ws|--(filter|workspaces?)(=.*)?|workspaces?")
_INERT = ("echo", "printf", "true", "set", "test", "[", "exit", "fi", "done", "}", "mkdir")
_INTERPRETERS = ("node", "tsx", "ts-node", "ruby", "perl")
_SOURCE = re.compile(r"\.(py|[cm]?[jt]s|rb|pl)$")
_OWN_FOLDER = re.compile(r'\$\(dirname (?:-- )?"?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?\)')
_LARGEST_SCRIPT = 100_000  # characters
_DEEPEST = 12  # tasks that call tasks


@dataclass(frozen=True, slots=True)
class ToolUse:
    """One run of a known tool. A task of which only the name is known has no toolchain."""

    kind: Kind
    toolchain: str
    folder: Path
    words: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Body:
    """The lines of a task or a script."""

    folder: Path
    lines: list[str]
    is_script: bool  # one shell runs them all; in a task each has its own, and a failure ends it
    shell: str = ""  # a script's first line, which may give the shell options


@dataclass(slots=True)
class Purpose:
    uses: list[ToolUse] = field(default_factory=list)
    watches: bool = False  # it never ends
    rewrites: bool = False  # it fixes files, and does not fail over them
    runs_other_programs: bool = False  # beside the tools that are known
    # Each task file and script that it runs, with the lines in it that are reached.
    files: dict[Path, list[str]] = field(default_factory=dict)
    # The scripts among those that start no known check. One may be the program under test.
    programs: set[Path] = field(default_factory=set)
    # The names of task files and scripts that were not found, as in `make -C $dir test`.
    unplaced: set[str] = field(default_factory=set)
    bodies: list[Body] = field(default_factory=list)  # of what the line itself calls, in order

    @property
    def kinds(self) -> set[Kind]:
        return {use.kind for use in self.uses}

    @property
    def publishes(self) -> bool:
        """Whether it ships something beyond this machine. A migration does not."""
        shipping = [use for use in self.uses if use.kind == "ship"]
        return any(use.words[1:] or not kinds.stays_local(use.words[0]) for use in shipping)

    @property
    def is_check(self) -> bool:
        unfit = self.watches or self.rewrites or "ship" in self.kinds
        return bool(self.kinds & CHECK_KINDS) and not unfit


def purpose_of(line: str, folder: Path, read: FileReader = read_from_disk) -> Purpose:
    """Return what the line would do in that folder, as far as the project's files tell.

    `read` can give the files as another commit has them.
    """
    follower = _Follower(read)
    follower.line(line, folder, 0)
    return follower.purpose


def _inside(folder: Path, *places: str) -> Path:
    return Path(os.path.normpath(folder.joinpath(*places)))


class _TaskSource(NamedTuple):
    """A runner of tasks, the folder that it works in, and the files that its options name."""

    runner: str
    folder: Path
    files: tuple[Path, ...] = ()

    def call(self, task: str) -> str:
        """Return the line that runs this task, in the runner's folder."""
        words = ["mise", "run"] if self.runner == "mise" else [self.runner]
        for file in self.files:
            words += ["-f", os.path.relpath(file, self.folder)]
        return shlex.join([*words, task])


def _packages(folders: Sequence[Path]) -> list[_TaskSource]:
    return [_TaskSource("npm", folder) for folder in folders]


class _Follower:
    def __init__(self, read: FileReader) -> None:
        self.purpose = Purpose()
        self._read = read
        self._tasks: dict[_TaskSource, Tasks] = {}
        self._seen_tasks: set[tuple[_TaskSource, str]] = set()
        self._seen_scripts: set[tuple[Path, Path]] = set()

    def line(self, line: str, folder: Path, depth: int) -> Path:
        """Follow one shell line. Return the folder that the shell is in afterwards."""
        outer: list[Path] = []
        for words in commands_and_brackets(line):
            command = without_launchers(words)
            launchers = words[: len(words) - len(command)]
            if words == ["("]:
                outer.append(folder)
            elif words == [")"]:
                if outer:
                    folder = outer.pop()
            elif not command or depth >= _DEEPEST:
                continue
            elif command[0] in ("cd", "pushd") and command[1:]:
                folder = _inside(folder, next(operands(command[1:]), "-"))
            elif starts_inline_script(launchers):
                self._note_body(Body(folder, command[:1], is_script=True), depth + 1)
                self.line(command[0], folder, depth + 1)
            else:
                there = _inside(folder, *option_values(launchers, *_FOLDER_OPTIONS))
                is_script = has_shell(launchers)
                if command[0] in ("source", ".") and command[1:]:
                    command, is_script = command[1:], True
                if is_script and self._read(there / command[0]) is not None:
                    command[0] = os.path.join(".", command[0])
                self._command(command, there, depth + 1)
        return folder

    def _command(self, words: list[str], folder: Path, depth: int) -> None:
        name = os.path.basename(re.sub(r"^\$\{\w+\}", "", words[0]))
        name = {"mvnw": "mvn", "gradlew": "gradle", "gmake": "make"}.get(name, name)
        rest = words[1:]
        script = self._note_script(name, words, folder)
        if name in _UNREAD_TASK_FILES:
            self._note_whole_file(folder / _UNREAD_TASK_FILES[name])
        known = kind_of_command([name, *rest])
        if known or name in (*kinds.WATCHERS, "cargo", "dotnet"):
            self.purpose.watches |= watches([name, *rest])
        if known:
            self._tool(ToolUse(*known, folder, (name, *rest)))
        elif name in NODE_MANAGERS:
            self._package_manager(name, rest, folder, depth)
        elif name in kinds.JVM_GOALS:
            self._jvm(name, rest, folder)
        elif name in READERS:
            source, rest = self._task_source(name, rest, folder)
            for task in self._named_tasks(source, rest):
                self._task(task, [source], depth)
        elif name in ("turbo", "lerna", "nx"):
            for task in {*operands(rest)} - {"run", "run-many", "affected"}:
                self._task(task.rpartition("#")[2], _packages(workspace_packages(folder)), depth)
        elif name in ("run-s", "run-p", "npm-run-all"):
            for task in operands(rest):
                self._task(task, _packages([folder]), depth)
        elif name == "concurrently":
            for inner in operands(rest):
                self.line(re.sub(r"^(npm|pnpm|yarn|bun):", r"\1 run ", inner), folder, depth)
        elif name in ("rake", "nox"):
            for task in [*operands(rest)] or ["test"]:
                self._count_name(task, folder, depth, len(self.purpose.uses), has_lines=False)
            self.purpose.runs_other_programs = True
        elif script and name not in _INTERPRETERS and ("/" in words[0] or name.endswith(".sh")):
            self._script(script, folder, depth)
        elif name not in _INERT:
            self.purpose.runs_other_programs = True
            source_file = words[0] if name.endswith(".py") else next(operands(rest), "")
            if name.endswith(".py") or (name in _INTERPRETERS and _SOURCE.search(source_file)):
                self._source_file(Path(source_file).stem, folder)

    def _note_script(self, name: str, words: list[str], folder: Path) -> Path | None:
        """Note the file that the command starts, and return it if it is there."""
        word = next(operands(words[1:]), "") if name in _INTERPRETERS else words[0]
        if not word or not (name in _INTERPRETERS or "/" in word or "." in word):
            return None
        path = _inside(folder, word)
        if path in self.purpose.files:
            return path
        if not self._note_whole_file(path):
            return None
        self.purpose.programs.add(path)
        return path

    def _note_whole_file(self, path: Path) -> bool:
        """Note that the file is run. Return whether it is there."""
        text = self._read(path)
        if text is None:
            self.purpose.unplaced.add(path.name)
        elif "\0" not in text:
            self.purpose.files[path] = text.splitlines()
        return text is not None

    def _source_file(self, name: str, folder: Path) -> None:
        """Note a program such as `release.js`. Its code is not read, so only its name tells."""
        if kind_of_name(name) == "ship" and "test" not in kinds.name_words(name):
            self.purpose.uses.append(ToolUse("ship", "", folder, (name,)))

    def _tool(self, use: ToolUse) -> None:
        self.purpose.uses.append(use)
        options = {*use.words}
        formats = use.kind == "format" and not options & kinds.VERIFYING_OPTIONS
        fixes = use.kind in CHECK_KINDS and bool(options & kinds.FIXING_OPTIONS)
        self.purpose.rewrites |= formats or fixes

    def _script(self, path: Path, folder: Path, depth: int) -> None:
        purpose, text = self.purpose, self._read(path) or ""
        if _SOURCE.search(path.name):
            purpose.runs_other_programs = True
            if kind_of_name(path.stem) == "ship":
                self._source_file(path.stem, folder)
                return
            text = ""
        if (path, folder) in self._seen_scripts:
            return
        self._seen_scripts.add((path, folder))
        lines = shell_lines(text) if len(text) < _LARGEST_SCRIPT else []
        before, there = len(purpose.uses), folder
        body = Body(folder, [], is_script=True, shell=text.partition("\n")[0])
        self._note_body(body, depth)
        for line in lines:
            own_folder = os.path.relpath(path.parent, there)
            body.lines.append(own_folder.join(_OWN_FOLDER.split(line)))
            there = self.line(body.lines[-1], there, depth)
        if any(use.kind in CHECK_KINDS for use in purpose.uses[before:]):
            purpose.programs.discard(path)
        self._count_name(path.stem, folder, depth, before, has_lines=bool(lines))

    def _jvm(self, name: str, rest: list[str], folder: Path) -> None:
        skips = any(word.startswith(("-DskipTests", "-Dmaven.test.skip")) for word in rest)
        skips |= "test" in option_values(rest, "-x")
        self.purpose.watches |= "--continuous" in rest
        for goal in operands(rest):
            kind = kinds.JVM_GOALS[name].get(goal.rpartition(":")[2]) or kind_of_name(goal)
            if kind:
                if kind == "test" and skips:
                    kind = "build"
                self.purpose.uses.append(ToolUse(kind, "jvm", folder, (name, goal)))
                self.purpose.rewrites |= bool(kinds.name_words(goal) & {"apply", "format"})

    def _task_source(
        self, runner: str, rest: list[str], folder: Path
    ) -> tuple[_TaskSource, list[str]]:
        """Return where a runner finds its tasks, and its arguments with one word for each part."""
        if runner in _RECIPE_FILES:
            rest = [part for word in rest for part in split_short_option(word)]
        if runner == "just":
            rest = ["--working-directory" if word == "-d" else word for word in rest]
        folder = _inside(folder, *option_values(rest, *_FOLDER_OPTIONS))
        if runner not in _RECIPE_FILES:
            return _TaskSource(runner, folder), rest
        names = option_values(rest, "-f", "--file", "--makefile", "--justfile")
        files = tuple(_inside(folder, name) for name in names)
        if runner == "just":
            first = next(operands(rest), "")
            if "/" in first and "=" not in first:  # `just api/test`
                place, _, recipe = first.rpartition("/")
                folder = _inside(folder, place)
                rest = [recipe if word == first else word for word in rest if recipe]
            places = option_values(rest, "--working-directory")
            if places:
                folder = _inside(folder, *places)
            else:
                folder = files[0].parent if files else self._folder_of_justfile(folder)
        return _TaskSource(runner, folder, files), rest

    def _folder_of_justfile(self, folder: Path) -> Path:
        for each in folders_up(folder):
            if any(self._read(each / name) is not None for name in JUSTFILES):
                return each
            if not os.path.isdir(each):
                break
        return folder

    def _named_tasks(self, source: _TaskSource, rest: list[str]) -> list[str]:
        runner = source.runner
        if runner == "tox":
            named = ",".join(option_values(rest, "-e")).split(",")
            return [re.sub(r"^(py(py)?[\d.]*t?|[\d.]*)$", "py", name) for name in named]
        named = [word for word in operands(rest) if "=" not in word and not word.isdigit()]
        if runner == "mise":
            return named[1:] if named[:1] in (["run"], ["r"]) else named[:1]
        return named or [*self._declared(source)][:1] or [""]

    def _package_manager(self, name: str, rest: list[str], folder: Path, depth: int) -> None:
        ours = rest[: rest.index("--")] if "--" in rest else rest
        folder = _inside(folder, *option_values(ours, *_FOLDER_OPTIONS))
        folders = [folder]
        if any(map(_ACROSS_PACKAGES.fullmatch, ours)):
            root = workspace_root(folder)
            folders = (
                [root] if name == "pnpm" and "-w" in ours else workspace_packages(root) or [root]
            )
        if name == "npm" and "-w" in rest[:-1]:
            rest = rest[: rest.index("-w")] + rest[rest.index("-w") + 2 :]
        words = after_options(rest)
        if words[:1] in (["workspace"], ["workspaces"]):
            words = after_options(words[1 if words[1:2] == ["run"] else 2 :])
        runs = words[:1] in (["run"], ["run-script"])
        if runs:
            words = after_options(words[1:])
        if not words or (not runs and words[0] in ("install", "i", "ci", "add")):
            return
        script = "test" if words[0] == "t" else words[0]
        packages = _packages(folders)
        if runs or script == "test" or any(script in self._declared(each) for each in packages):
            more = [word for word in words[1:] if word != "--"]
            self._task(script, packages, depth, more)
        elif inner := without_launchers([name, *words] if script in ("exec", "dlx") else words):
            self._command([name, *inner] if script == "publish" else inner, folder, depth + 1)

    def _declared(self, source: _TaskSource) -> Tasks:
        if source in self._tasks:
            return self._tasks[source]
        runner, folder, named = source
        try:
            if runner == "make":
                tasks = declared.make_targets(folder, self._read, named)
            elif runner == "just":
                tasks = declared.just_recipes(folder, self._read, named)
            else:
                tasks = READERS[runner](folder, self._read)
        except OSError:
            tasks = {}
        self._tasks[source] = tasks
        self._note_task_files(source)
        return tasks

    def _note_task_files(self, source: _TaskSource) -> None:
        """Note the files that the runner reads, whichever task it is asked for."""
        purpose, (runner, folder, named) = self.purpose, source
        if runner in _RECIPE_FILES:
            texts = declared.recipe_files(folder, _RECIPE_FILES[runner], self._read, named)
            for file, text in texts.items():
                purpose.files.setdefault(file, setting_lines(text))
            if not texts:
                purpose.unplaced.update([file.name for file in named] or _RECIPE_FILES[runner])
        elif runner == "npm" and self._read(folder / "package.json") is None:
            purpose.unplaced.add("package.json")
        elif runner == "mise":
            for file in (folder / name for name in declared.MISE_FILES):
                if self._read(file) is not None:
                    purpose.files.setdefault(file, [])

    def _task(
        self, pattern: str, sources: list[_TaskSource], depth: int, more: Sequence[str] = ()
    ) -> None:
        found = [
            (source, name)
            for source in sources
            for name in self._declared(source)
            if _names(pattern, name)
        ]
        # What a target of make needs may be a file.
        may_be_a_file = depth > 1 and any(source.runner == "make" for source in sources)
        if not found and pattern and not may_be_a_file:
            self.purpose.runs_other_programs = True
            folder = sources[0].folder if sources else Path()
            self._count_name(pattern, folder, depth, len(self.purpose.uses), has_lines=False)
        for source, name in found:
            if (source, name) not in self._seen_tasks:
                self._seen_tasks.add((source, name))
                self._run_task(source, name, depth, more)

    def _run_task(self, source: _TaskSource, name: str, depth: int, more: Sequence[str]) -> None:
        tasks, before = self._declared(source), len(self.purpose.uses)
        body = Body(source.folder, [], is_script=False)
        self._note_body(body, depth)
        for need in tasks[name].needs if depth < _DEEPEST else ():
            if need in tasks or source.runner != "make":  # or else it is a file
                body.lines.append(source.call(need))
            self._task(need, [source], depth + 1)
        parts = (f"pre{name}", name, f"post{name}") if source.runner == "npm" else (name,)
        for part in filter(tasks.__contains__, parts):
            for file, line in tasks[part].lines:
                self.purpose.files.setdefault(file, []).append(line.lstrip("@"))
                arguments = shlex.join(more) if part == name else ""
                command = f"{line.lstrip('@+-')} {arguments}"
                may_fail = line.lstrip("@+").startswith("-")
                body.lines.append(f"{command} || true" if may_fail else command)
                self.line(command, source.folder, depth)
        has_lines = bool(tasks[name].needs or tasks[name].lines)
        self._count_name(name, source.folder, depth, before, has_lines=has_lines)

    def _note_body(self, body: Body, depth: int) -> None:
        if depth == 1:
            self.purpose.bodies.append(body)

    def _count_name(
        self, name: str, folder: Path, depth: int, before: int, *, has_lines: bool
    ) -> None:
        """Count a task's name where its lines, which gave the uses from `before` on, tell less."""
        purpose = self.purpose
        words, kind = kinds.name_words(name), kind_of_name(name)
        if kind == "ship" and depth > 1 and "install" in words:
            return  # a step such as `install-deps`, on the way to the tests
        if kind == "build":  # `tsc` in a build script compiles
            purpose.uses[before:] = [use for use in purpose.uses[before:] if use.kind != "type"]
        found = {use.kind for use in purpose.uses[before:]}
        if kind == "ship" or (kind and not found & CHECK_KINDS):
            purpose.uses.append(ToolUse(kind, "", folder, (name,)))
            purpose.watches |= "watch" in words and not has_lines
            purpose.rewrites |= "fix" in words or (kind == "format" and "check" not in words)


def _names(pattern: str, name: str) -> bool:
    """Return whether a name, a glob, or pnpm's `/regular expression/` matches that task."""
    if len(pattern) > 2 and pattern[0] == pattern[-1] == "/":
        glob = pattern[1:-1].replace(".*", "*").replace(".+", "*")
        return fnmatch.fnmatchcase(name, f"*{glob}*".replace("*^", "").replace("$*", ""))
    return fnmatch.fnmatchcase(name, pattern)
