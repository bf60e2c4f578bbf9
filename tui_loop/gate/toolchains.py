"""Test runners, linters and builders. They run the project's code, as its checks do anyway."""

from __future__ import annotations

import os
import re
from pathlib import Path

from tui_loop.checks.kinds import kind_of_command
from tui_loop.gate.effects import UNKNOWN, Arg, Doubt, ShellStep
from tui_loop.gate.options import abbreviates, fixed
from tui_loop.gate.programs import PROGRAMS
from tui_loop.gate.tasks import RUNNERS, after_package_options, read_runner, require_everyday_task
from tui_loop.toolchains.node import (
    NODE_MANAGERS,
    package_scripts,
    workspace_packages,
    workspace_root,
)

# Without `run`, only these are sure to be scripts, and not the package manager's own commands.
_SCRIPT = re.compile(r"t|(test|lint|check|build|typecheck|type-check|format|fmt)([:-]\S+)?")
_NODE_OPTIONS = "--script-shell --node-options --userconfig --global --shell --config.script-shell"
# For a tool that is known only by its kind.
_ANY_TOOL = "--require --import --loader --exec --eval --plugin --open --ui --init --install"
_PYTHON = "--python --python-executable --pythonpath --install-types --init-hook --load-plugins"
# The words that must come first, and the options that would run, fetch or delete something else.
_TOOLS = {
    "pytest": ("", "--basetemp --pastebin --override-ini --pyargs --tx --pdbcls --log-file -o"),
    "unittest": ("", ""),
    "doctest": ("", ""),
    "py_compile": ("", ""),
    "compileall": ("", "-i"),
    "coverage": ("report", ""),
    "ruff": ("(check|format|rule)", ""),
    "mypy": ("", _PYTHON),
    "pyright": ("", _PYTHON),
    "pylint": ("", f"{_PYTHON} --evaluation"),
    "flake8": ("", ""),
    "black": ("", ""),
    "isort": ("", ""),
    "pip": ("(list|show|freeze|check)", f"{_PYTHON} --outdated --uptodate --log -o -u"),
    "cargo": ("(test|check|clippy|build|fmt|tree|doc|nextest run)", "--config --open -Z -C"),
    "go": (
        "(test|vet|build|fmt|list|doc|version|env GO[A-Z]*(PATH|ROOT|CACHE|OS|ARCH|VERSION|MOD))",
        "-exec -toolexec -vettool -ldflags -gcflags -gccgoflags -asmflags -compiler -overlay -http",
    ),
    "gofmt": ("", ""),
    "golangci-lint": ("(run|fmt|version|help|linters|cache clean)", ""),
    "swift": ("(test|build)", "--toolchain -Xswiftc -Xcc -Xcxx -Xlinker"),
    "rspec": ("", "--require -r"),
    "rubocop": ("", "--require -r"),
    "tsc": ("", ""),
    "eslint": ("", "--init --inspect-config --mcp"),
    "prettier": ("", ""),
    "jest": ("", ""),
    "vitest": ("", "--api --ui"),
    "mocha": ("", "--require --import --loader --node-option -r -n"),
    "shellcheck": ("", ""),
    "dotnet": ("(test|build|format)", "--interactive"),
    "pre-commit": ("run", "--config -c"),
}
_HARMLESS = ("--co", "--py")  # only the start of one of those
_OUTPUT = re.compile(r"-o$|-.*(out|xml|html|report|file|dir|log|debug|trace)", re.IGNORECASE)
_REWRITING = re.compile(r"(.*/)?(black|isort)|format|fmt|--(fix|write|autocorrect).*|-w")
# MSBuild runs the commands that some properties hold.
_BUILD_PROPERTY = re.compile(r"(?i)[-/]+(p|property|t|target)(:|=|$)")
_PLAIN_PROPERTY = re.compile(
    r"(?i)[-/]+(p|property):(?!\w*(Event|Command|Exe))\w+=(true|false|\d+|Debug|Release)"
)
# These match a command's first words, each followed by a NUL.
_LAUNCHER = re.compile(
    r"uv\0run\0((-q|--quiet|--frozen|--locked|--no-sync|--offline)\0)*|uv\0(?=pip\0)"
    r"|(poetry|pdm)\0run\0|bundle\0exec\0"
)
_NODE_LAUNCHER = re.compile(r"(npx|bunx)\0((--no-install|--no|-y|--yes|--bun)\0)?")
_MODULE = re.compile(r"python[0-9.]*\0(-[Bu]\0|-W\0(error|ignore)\0|-X\0dev\0)*-m\0")
_COVERAGE = re.compile(r"coverage\0run\0(--branch\0)?-m\0")
_VERSIONED = re.compile(
    r"python[0-9.]*|node|rustc|java|ruby|gcc|clang|uv|poetry"
    r"|git|gh|docker|deno|npx|bundle|gem|php|perl|cmake|g\+\+|rustup|javac|rg|jq|yq|curl|psql|sqlite3|bash"
    r"|ast-grep|sg|pip3|pipx|pdm|hatch|rtk|corepack"
)
_SHORT_VERSION = re.compile(
    r"python[0-9.]* -V|(node|npm|pnpm|yarn|ruby) -v|java -version|dotnet --(info|list-sdks)"
)
# A program, and the option with which it tests or only parses the files that follow.
_CHECKING = re.compile(r"node --(test|check)|(ba)?sh -n")
_PROJECT_BIN = re.compile(r"(?:.*/)?(?:\.?venv/bin|node_modules/\.bin)/([\w.-]+)")


def launched(step: ShellStep) -> list[Arg]:
    """Return the command without `uv run`, `python -m`, `npx` or `.venv/bin/` before it."""
    words = _after(_LAUNCHER, step.words)
    inner = _after(_NODE_LAUNCHER, words)
    if words[0] in NODE_MANAGERS and (rest := after_package_options(step, words[1:])):
        is_exec = rest[0] == "exec" or (words[0], rest[0]) == ("bun", "x")
        if is_exec:
            rest = rest[1 + (rest[1:2] == ["--"]) :]
        runs_tools = is_exec or (
            words[0] != "npm" and _is_tool(rest) and not _is_script(rest[0], step)
        )
        inner = rest if rest and runs_tools else words
    if inner is not words and _installed(inner[0], step.cwd):
        words = inner  # what is not installed, npx fetches
    if own := _PROJECT_BIN.fullmatch(words[0]):
        step.uses("work", os.path.dirname(os.path.dirname(os.path.dirname(words[0]))) or ".")
        words = [Arg(own[1]), *words[1:]]
    return _after(_COVERAGE, _after(_MODULE, words))


def _after(start: re.Pattern[str], words: list[Arg]) -> list[Arg]:
    found = start.match("".join(f"{word.replace(UNKNOWN, '?')}\0" for word in words[:9]))
    return (words[found[0].count("\0") :] if found else []) or words


def _is_tool(words: list[Arg]) -> bool:
    known = kind_of_command(words)
    return words[0] in _TOOLS or bool(known and known[0] != "ship")


def _packages(cwd: str) -> list[Path]:
    """Return the folder, those above it, and the packages of its workspace."""
    folders = [Path(cwd), *Path(cwd).parents]
    package = next((each for each in folders if (each / "package.json").is_file()), None)
    return [*folders, *(workspace_packages(workspace_root(package)) if package else ())]


def _is_script(name: str, step: ShellStep) -> bool:
    return any(name in package_scripts(folder) for folder in _packages(step.cwd))


def _installed(name: str, cwd: str) -> bool:
    """Return whether the tool is in a node_modules that this folder's package manager would use."""
    folders = _packages(cwd)
    plain = re.fullmatch(r"\w[\w.-]*", name)
    return bool(plain) and any(os.path.exists(f"{f}/node_modules/.bin/{name}") for f in folders)


def read_tool(step: ShellStep) -> None:
    name, *rest = map(_known, launched(step))
    step.uses("work", ".")
    is_known = name in (*NODE_MANAGERS, *RUNNERS) or _VERSIONED.fullmatch(name)
    if rest == ["--version"] and (is_known or _is_tool([name])):
        return
    if _SHORT_VERSION.fullmatch(" ".join([name, *rest])):
        return
    if name in RUNNERS:
        read_runner(step, name, rest)
    elif name in NODE_MANAGERS:
        _read_script(step, name, rest)
    elif name == "json.tool":  # it writes to a second file
        PROGRAMS["uniq"](step, rest)
    elif _CHECKING.fullmatch(" ".join([name, *rest[:1]])):
        if option := next((word for word in rest[1:] if word.startswith(("-", "+"))), None):
            raise Doubt(f"has the option {option}")
        step.uses("work", *rest[1:])
        step.uses("read", *rest[1:])
    elif name in _TOOLS:
        _read_arguments(step, name, rest, *_TOOLS[name])
    elif _is_tool([name, *rest]) and name != "node":
        _read_arguments(step, name, rest, "", _ANY_TOOL)
    elif re.fullmatch(r"python[0-9.]*|node|ruby|(ba)?sh", name):
        raise Doubt("runs code that is no check, and no rule allows it")
    else:
        raise Doubt("is not an everyday command, and no rule allows it")


def _read_script(step: ShellStep, manager: str, arguments: list[Arg]) -> None:
    """Read a call of npm, pnpm, yarn or bun."""
    words = after_package_options(step, arguments)
    runs = words[:1] in (["run"], ["run-script"])
    if runs:
        words = after_package_options(step, words[1:])
    script = "".join(map(fixed, words[:1]))
    if words[:2] == ["pm", "ls"] or (script in ("ls", "list") and not runs):
        pass
    elif runs or _SCRIPT.fullmatch(script) or (manager != "npm" and _is_own_script(script, step)):
        chosen = arguments[: len(arguments) - len(words)]
        package = next((f for f in _packages(step.cwd) if (f / "package.json").is_file()), None)
        called = [manager, *chosen]
        if not runs:
            called.append("run")
        called.append("test" if script == "t" else script)
        require_everyday_task(called, package or Path(step.cwd), called[-1])
    else:
        raise Doubt(f"may do more than test or build with `{' '.join(words[:2])[:40]}`")
    _read_arguments(step, manager, words[1:], "", _NODE_OPTIONS)


def _is_own_script(name: str, step: ShellStep) -> bool:
    """Return whether `pnpm NAME` runs a script. The manager's own commands come before scripts."""
    own = "add remove update upgrade link unlink init create exec dlx x ci patch pack version setup"
    return name not in own.split() and _is_script(name, step)


def _read_arguments(step: ShellStep, name: str, rest: list[Arg], start: str, acting: str) -> None:
    """Read a tool's arguments, and raise Doubt unless it only tests or builds.

    `start` is what must come first, and `acting` lists the options that are asked.
    """
    if start and not any(re.fullmatch(start, " ".join(rest[:count])) for count in (1, 2)):
        raise Doubt(f"may do more than test or build with `{' '.join(rest[:2])[:40]}`")
    for before, word, after in zip(["", *rest], rest, [*rest[1:], ""], strict=False):
        option = word.partition("=")[0]
        harmless = option in _HARMLESS or (name, word, after) == ("pytest", "-o", "addopts=")
        if not harmless and abbreviates(word, acting):
            raise Doubt(f"has the option {option}")
        if name == "dotnet" and _BUILD_PROPERTY.match(word) and not _PLAIN_PROPERTY.fullmatch(word):
            raise Doubt(f"has the option {word[:40]}")
        plugin = ""
        if before == "-p":
            plugin = word
        elif word.startswith("-p"):
            plugin = word[2:]
        if word.startswith("@") or (name == "pytest" and plugin and plugin[:3] != "no:"):
            raise Doubt(f"has the argument {word}")
        _paths_in(step, word, before)


def _known(word: Arg) -> Arg:
    return word if word.globbed and UNKNOWN not in word else fixed(word)


def _paths_in(step: ShellStep, word: str, before: str) -> None:
    """Note each path that the argument may name: a test, a report, or a file to reformat."""
    if before in ("-k", "-t", "-run", "--grep", "--filter"):  # these select tests by name
        step.uses("list", word)
        return
    bare = word if word.startswith("--") else re.sub(r"^-[A-Za-z]", "", word)
    pieces = {word, bare, *re.split(r"""[=:,\s"']+""", bare)}
    if word.startswith("-"):
        pieces |= {word.lstrip("-abcdefghijklmnopqrstuvwxyz")}
    option = word.partition("=")[0] if word.startswith("-") else before
    writes = _OUTPUT.match(option) or any(map(_REWRITING.fullmatch, step.words))
    for piece in sorted(pieces):
        if piece and not piece.startswith("-"):
            path = os.path.expanduser(piece)
            step.uses("work", path)
            if writes or os.path.lexists(os.path.join(step.cwd, path)):
                step.uses("edit" if writes else "read", path)
