"""Working out what a shell line is for, by following it into the project's tasks and scripts."""

from __future__ import annotations

import fnmatch
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tui_loop.checks import kinds
from tui_loop.checks.declared import READERS, Tasks, workspace_packages, workspace_root
from tui_loop.checks.kinds import CHECK_KINDS, NODE_MANAGERS, Kind, kind_of_command, kind_of_name
from tui_loop.checks.recipes import shell_lines
from tui_loop.files import read_text

_TAKES_A_VALUE = frozenset(
    """--group --extra --with --python --package --project --only-group --filter -F --workspace -C
    --dir --cwd --prefix --directory --exclude --include --source --rcfile -W -X -f --file -pl -x
    --projects --settings -P --tests""".split()
)
_FOLDER_OPTIONS = ("-C", "--dir", "--cwd", "--prefix", "--directory")
_ACROSS_PACKAGES = re.compile(r"-r|--recursive|-F|-w|-ws|--(filter|workspaces?)(=.*)?|workspaces?")
_SHELL_WORDS = ("if", "then", "else", "do", "!", "{")
_INERT = ("echo", "printf", "true", "set", "test", "[", "exit", "fi", "done", "}", "mkdir")
_INTERPRETERS = ("node", "tsx", "ts-node", "ruby")
_SOURCE = re.compile(r"\.(py|[cm]?[jt]s|rb)$")
_WATCH_OPTION = re.compile(r"--watch(All|-all)?(=true)?")
_LARGEST_SCRIPT = 100_000  # bytes
_DEEPEST = 12  # tasks that call tasks


@dataclass(frozen=True, slots=True)
class ToolUse:
    """One run of a known tool. A task of which only the name is known has no toolchain."""

    kind: Kind
    toolchain: str
    folder: Path
    words: tuple[str, ...]


@dataclass(slots=True)
class Purpose:
    uses: list[ToolUse] = field(default_factory=list)
    watches: bool = False  # it never ends
    rewrites: bool = False  # it mends files, and does not fail over them
    runs_other_programs: bool = False  # beside the tools that are known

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


def purpose_of(line: str, folder: Path) -> Purpose:
    """Return what the line would do in that folder, as far as the project's files tell."""
    follower = _Follower()
    follower.line(line, folder, 0)
    return follower.purpose


def simple_commands(line: str) -> list[list[str]]:
    """Return the words of each command in a line."""
    lexer = shlex.shlex(line.replace("\n", " ; "), posix=True, punctuation_chars=";&|()")
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word.strip(";&|()"):
                commands[-1].append(word)
            else:
                commands.append([])
    except ValueError:  # an open quote: the words before it still say what runs
        pass
    return [words for words in commands if words]


def without_launchers(words: Sequence[str]) -> list[str]:
    """Return the command that `A=1 uv run python -m ...` and the like start."""
    rest = list(words)
    while rest:
        name = os.path.basename(re.sub(r"^\$\{\w+\}", "", rest[0]))
        if re.match(r"\w+=", rest[0]) or name in _SHELL_WORDS:
            rest = rest[1:]
            continue
        starts = (" ".join([name, *rest[1:count]]) for count in (2, 1))
        launcher = next(filter(kinds.LAUNCHERS.fullmatch, starts), None)
        if not launcher:
            break
        rest = _after_options(rest[len(launcher.split()) :])
    return rest


def _after_options(words: list[str]) -> list[str]:
    while words and words[0].startswith("-"):
        words = words[2 if words[0] in _TAKES_A_VALUE else 1 :]
    return words


def _operands(words: list[str]) -> Iterator[str]:
    while words := _after_options(words):
        yield words[0]
        words = words[1:]


def option_values(words: Sequence[str], *options: str) -> list[str]:
    """Return the values given as `--option VALUE` or `--option=VALUE`."""
    pairs = (
        word.split("=", 1) if "=" in word else [word, after]
        for word, after in zip(words, [*words[1:], ""], strict=False)
    )
    return [value for option, value in pairs if option in options]


def watches(words: Sequence[str]) -> bool:
    """Return whether the command waits for changes and never ends, even with CI=true."""
    name, second = words[0], "".join(words[1:2])
    if {"--watch=false", "--watchAll=false", "--no-watch", "--no-watchAll", "--run"} & {*words}:
        return False
    if (name, second) == ("vitest", "run"):
        return False
    if name in kinds.WATCHERS or (name, second) in (("cargo", "watch"), ("dotnet", "watch")):
        return True
    return (
        (name == "vitest" and second in ("watch", "dev"))
        or [*words] == ["ng", "test"]
        or (name in ("vitest", "mocha", "tsc", "vue-tsc", "ava") and "-w" in words)
        or any(map(_WATCH_OPTION.fullmatch, words))
    )


def without_watching(line: str) -> str:
    """Return the line with the options that make its tools watch taken out."""
    line = re.sub(rf"\s+{_WATCH_OPTION.pattern}(?=\s|$)", "", line)
    line = re.sub(r"\b((?:vitest|mocha|tsc|ava)\b[^&;|]*?)\s-w(?=\s|$)", r"\1", line)
    line = re.sub(r"\bvitest (watch|dev)\b", "vitest run", line)
    return re.sub(r"\bng test\b", "ng test --watch=false", line)


class _Follower:
    def __init__(self) -> None:
        self.purpose = Purpose()
        self._tasks: dict[tuple[str, Path], Tasks] = {}
        self._seen: set[tuple[str, Path, str]] = set()

    def line(self, line: str, folder: Path, depth: int) -> None:
        for words in simple_commands(line):
            if words[0] == "cd" and words[1:]:
                folder = Path(os.path.normpath(folder / words[1]))
            elif depth < _DEEPEST and (words := without_launchers(words)):
                self._command(words, folder, depth + 1)

    def _command(self, words: list[str], folder: Path, depth: int) -> None:
        name = os.path.basename(re.sub(r"^\$\{\w+\}", "", words[0]))
        name = {"mvnw": "mvn", "gradlew": "gradle", "gmake": "make"}.get(name, name)
        path, rest = folder / words[0], words[1:]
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
            for place in option_values(rest, *_FOLDER_OPTIONS):
                folder = Path(os.path.normpath(folder / place))
            for task in self._named_tasks(name, rest, folder):
                self._task(name, task, [folder], depth)
        elif name in ("turbo", "lerna", "nx"):
            for task in {*_operands(rest)} - {"run", "run-many", "affected"}:
                self._task("npm", task.rpartition("#")[2], workspace_packages(folder), depth)
        elif name in ("run-s", "run-p", "npm-run-all"):
            for task in _operands(rest):
                self._task("npm", task, [folder], depth)
        elif name == "concurrently":
            for inner in _operands(rest):
                self.line(re.sub(r"^(npm|pnpm|yarn|bun):", r"\1 run ", inner), folder, depth)
        elif name in ("rake", "nox"):
            for task in [*_operands(rest)] or ["test"]:
                self._follow(task, [], folder, depth)
            self.purpose.runs_other_programs = True
        elif ("/" in words[0] or name.endswith(".sh")) and os.path.isfile(path):
            self._script(path, folder, depth)
        elif name not in _INERT:
            self.purpose.runs_other_programs = True
            script = words[0] if name.endswith(".py") else next(_operands(rest), "")
            if name.endswith(".py") or (name in _INTERPRETERS and _SOURCE.search(script)):
                self._source_file(Path(script).stem, folder)

    def _source_file(self, name: str, folder: Path) -> None:
        """Note a program such as `release.js`. Its code is not read, so only its name tells."""
        if kind_of_name(name) == "ship" and "test" not in kinds.name_words(name):
            self.purpose.uses.append(ToolUse("ship", "", folder, (name,)))

    def _tool(self, use: ToolUse) -> None:
        self.purpose.uses.append(use)
        options = {*use.words}
        mends = use.kind == "format" and not options & kinds.VERIFYING_OPTIONS
        fixes = use.kind in CHECK_KINDS and bool(options & kinds.FIXING_OPTIONS)
        self.purpose.rewrites |= mends or fixes

    def _script(self, path: Path, folder: Path, depth: int) -> None:
        readable = os.access(path, os.R_OK) and path.stat().st_size < _LARGEST_SCRIPT
        if _SOURCE.search(path.name):
            self.purpose.runs_other_programs = True
            if kind_of_name(path.stem) == "ship":
                self._source_file(path.stem, folder)
                return
            readable = False
        if ("", path, "") not in self._seen:
            self._seen.add(("", path, ""))
            self._follow(path.stem, shell_lines(read_text(path)) if readable else [], folder, depth)

    def _jvm(self, name: str, rest: list[str], folder: Path) -> None:
        skips = any(word.startswith(("-DskipTests", "-Dmaven.test.skip")) for word in rest)
        skips |= "test" in option_values(rest, "-x")
        self.purpose.watches |= "--continuous" in rest
        for goal in _operands(rest):
            kind = kinds.JVM_GOALS[name].get(goal.rpartition(":")[2]) or kind_of_name(goal)
            if kind:
                kind = "build" if kind == "test" and skips else kind
                self.purpose.uses.append(ToolUse(kind, "jvm", folder, (name, goal)))
                self.purpose.rewrites |= bool(kinds.name_words(goal) & {"apply", "format"})

    def _named_tasks(self, runner: str, rest: list[str], folder: Path) -> list[str]:
        if runner == "tox":
            named = ",".join(option_values(rest, "-e")).split(",")
            return [re.sub(r"^(py(py)?[\d.]*t?|[\d.]*)$", "py", name) for name in named]
        named = [word for word in _operands(rest) if "=" not in word and not word.isdigit()]
        if runner == "mise":
            return named[1:] if named[:1] in (["run"], ["r"]) else named[:1]
        return named or [*self._declared(runner, folder)][:1]

    def _package_manager(self, name: str, rest: list[str], folder: Path, depth: int) -> None:
        ours = rest[: rest.index("--")] if "--" in rest else rest
        for place in option_values(ours, *_FOLDER_OPTIONS):
            folder = Path(os.path.normpath(folder / place))
        folders = [folder]
        if any(map(_ACROSS_PACKAGES.fullmatch, ours)):
            root = workspace_root(folder)
            folders = (
                [root] if name == "pnpm" and "-w" in ours else workspace_packages(root) or [root]
            )
        if name == "npm" and "-w" in rest[:-1]:
            rest = rest[: rest.index("-w")] + rest[rest.index("-w") + 2 :]
        words = _after_options(rest)
        if words[:1] in (["workspace"], ["workspaces"]):
            words = _after_options(words[1 if words[1:2] == ["run"] else 2 :])
        runs = words[:1] in (["run"], ["run-script"])
        words = _after_options(words[1:]) if runs else words
        if not words or (not runs and words[0] in ("install", "i", "ci", "add")):
            return
        script = "test" if words[0] == "t" else words[0]
        if runs or script == "test" or any(script in self._declared("npm", f) for f in folders):
            more = [word for word in words[1:] if word != "--"]
            self._task("npm", script, folders, depth, more)
        elif inner := without_launchers([name, *words] if script in ("exec", "dlx") else words):
            self._command([name, *inner] if script == "publish" else inner, folder, depth + 1)

    def _declared(self, runner: str, folder: Path) -> Tasks:
        if (runner, folder) not in self._tasks:
            try:
                self._tasks[runner, folder] = READERS[runner](folder)
            except OSError:
                self._tasks[runner, folder] = {}
        return self._tasks[runner, folder]

    def _task(
        self, runner: str, pattern: str, folders: list[Path], depth: int, more: Sequence[str] = ()
    ) -> None:
        found = [
            (folder, name)
            for folder in folders
            for name in self._declared(runner, folder)
            if _names(pattern, name)
        ]
        if not found and (depth == 1 or runner != "make"):  # what a target needs may be a file
            self.purpose.runs_other_programs = True
            self._follow(pattern, [], folders[0] if folders else Path(), depth)
        for folder, name in found:
            if (runner, folder, name) in self._seen:
                continue
            self._seen.add((runner, folder, name))
            tasks = self._declared(runner, folder)
            lines = [f"{line} {shlex.join(more)}" for line in tasks[name]]
            if runner == "npm":
                lines = [*tasks.get(f"pre{name}", ()), *lines, *tasks.get(f"post{name}", ())]
            self._follow(name, lines, folder, depth)

    def _follow(self, name: str, lines: list[str], folder: Path, depth: int) -> None:
        """Follow a task's lines. Its name counts where they tell nothing of that kind."""
        purpose, before = self.purpose, len(self.purpose.uses)
        for line in lines:
            self.line(line, folder, depth)
        words, kind = kinds.name_words(name), kind_of_name(name)
        if kind == "ship" and depth > 1 and "install" in words:
            return  # a step such as `install-deps`, on the way to the tests
        if kind == "build":  # `tsc` in a build script compiles
            purpose.uses[before:] = [use for use in purpose.uses[before:] if use.kind != "type"]
        found = {use.kind for use in purpose.uses[before:]}
        if kind == "ship" or (kind and not found & CHECK_KINDS):
            purpose.uses.append(ToolUse(kind, "", folder, (name,)))
            purpose.watches |= "watch" in words and not lines
            purpose.rewrites |= "fix" in words or (kind == "format" and "check" not in words)


def _names(pattern: str, name: str) -> bool:
    """Return whether a name, a glob, or pnpm's `/regular expression/` matches that task."""
    if len(pattern) > 2 and pattern[0] == pattern[-1] == "/":
        glob = pattern[1:-1].replace(".*", "*").replace(".+", "*")
        return fnmatch.fnmatchcase(name, f"*{glob}*".replace("*^", "").replace("$*", ""))
    return fnmatch.fnmatchcase(name, pattern)
