"""Test runners, linters and builders. They run the project's code, as its checks do anyway."""

from __future__ import annotations

import os
import re
from pathlib import Path

from tui_loop.gate.effects import UNKNOWN, Arg, Doubt, Step
from tui_loop.gate.options import abbreviates, fixed
from tui_loop.gate.programs import PROGRAMS

_SHIPPING = "deploy|publish|release|push|upload|install|drop"
_SCRIPT = rf"(test|lint|check|build|typecheck|type-check|format|fmt)([:-](?!.*({_SHIPPING}))\S+)?"
_NODE = rf"(test|t|ls|list|(run )?{_SCRIPT})", "--script-shell --node-options --userconfig --global"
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
        "(test|vet|build|fmt|list|doc|version)",
        "-exec -toolexec -vettool -ldflags -gcflags -gccgoflags -asmflags -compiler -overlay -http",
    ),
    "gofmt": ("", ""),
    "golangci-lint": ("run", ""),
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
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), _NODE),
}
_HARMLESS = ("--co", "--py")  # only the start of one of those
_TARGET = re.compile(
    rf"{_SCRIPT}|tests|all|compile|-j[0-9]*|[0-9]+|-[knqsB]|-Dtest=[\w.#]+"
    r"|--(tests|info|quiet|offline)"
)
_OUTPUT = re.compile(r"-o$|-.*(out|xml|html|report|file|dir|log|debug|trace)", re.IGNORECASE)
_REWRITING = re.compile(r"(.*/)?(black|isort)|format|fmt|--(fix|write|autocorrect).*|-w")
_BUILDERS = ("make", "gradle", "./gradlew", "mvn", "./mvnw")
# These match a command's first words, each followed by a NUL.
_LAUNCHER = re.compile(
    r"uv\0run\0((-q|--quiet|--frozen|--locked|--no-sync|--offline)\0)*|uv\0(?=pip\0)"
    r"|(poetry|pdm)\0run\0|bundle\0exec\0"
)
_NODE_LAUNCHER = re.compile(r"npx\0(--no-install\0)?|(pnpm|yarn)\0(exec\0)?")
_MODULE = re.compile(r"python[0-9.]*\0(-[Bu]\0|-W\0(error|ignore)\0|-X\0dev\0)*-m\0")
_COVERAGE = re.compile(r"coverage\0run\0(--branch\0)?-m\0")
_VERSIONED = re.compile(r"python[0-9.]*|node|rustc|java|ruby|gcc|clang|uv|poetry|make")
_SHORT_VERSION = re.compile(r"python[0-9.]* -V|(node|npm|pnpm|yarn|ruby) -v|java -version")
# A program, and the option with which it tests or only parses the files that follow.
_CHECKING = re.compile(r"node --(test|check)|(ba)?sh -n")
_PROJECT_BIN = re.compile(r"(?:.*/)?(?:\.?venv/bin|node_modules/\.bin)/([\w.-]+)")


def launched(step: Step) -> list[Arg]:
    """The command without `uv run`, `python -m`, `npx` or `.venv/bin/` before it."""
    words = _after(_LAUNCHER, step.words)
    if (inner := _after(_NODE_LAUNCHER, words))[0] in _TOOLS and _installed(inner[0], step.cwd):
        words = inner  # what is not installed, npx fetches
    elif words[0] == "npx" and _installed(inner[0], step.cwd):
        words = inner
    if own := _PROJECT_BIN.fullmatch(words[0]):
        step.uses("work", os.path.dirname(os.path.dirname(os.path.dirname(words[0]))) or ".")
        words = [Arg(own[1]), *words[1:]]
    return _after(_COVERAGE, _after(_MODULE, words))


def _after(start: re.Pattern[str], words: list[Arg]) -> list[Arg]:
    found = start.match("".join(f"{word.replace(UNKNOWN, '?')}\0" for word in words[:9]))
    return (words[found[0].count("\0") :] if found else []) or words


def _installed(name: str, cwd: str) -> bool:
    """In this folder's node_modules or in one above it, where npx looks too."""
    folders = (Path(cwd), *Path(cwd).parents)
    plain = re.fullmatch(r"\w[\w.-]*", name)
    return bool(plain) and any(os.path.exists(f"{f}/node_modules/.bin/{name}") for f in folders)


def read_tool(step: Step) -> None:
    name, *rest = map(_known, launched(step))
    step.uses("work", ".")
    if rest == ["--version"] and (name in _TOOLS or _VERSIONED.fullmatch(name)):
        return
    if _SHORT_VERSION.fullmatch(" ".join([name, *rest])):
        return
    if name in _BUILDERS:
        _read_targets(step, name, rest)
    elif name == "json.tool":  # it writes to a second file
        PROGRAMS["uniq"](step, rest)
    elif _CHECKING.fullmatch(" ".join([name, *rest[:1]])):
        if option := next((word for word in rest[1:] if word.startswith(("-", "+"))), None):
            raise Doubt(f"has the option {option}")
        step.uses("work", *rest[1:])
        step.uses("read", *rest[1:])
    elif name in _TOOLS:
        _read_arguments(step, name, rest)
    elif re.fullmatch(r"python[0-9.]*|node|ruby|(ba)?sh", name):
        raise Doubt("runs code that is no check, and no rule allows it")
    else:
        raise Doubt("is not an everyday command, and no rule allows it")


def _read_targets(step: Step, name: str, rest: list[Arg]) -> None:
    if name == "make" and rest[:1] == ["-C"] and rest[1:]:
        step.uses("work", os.path.expanduser(fixed(rest[1])))
        rest = rest[2:]
    for before, word in zip(["", *rest], rest, strict=False):
        if not _TARGET.fullmatch(word) and (before != "--tests" or word.startswith("-")):
            raise Doubt(f"has the argument {word}")
    if not any(word[:1].isalpha() for word in rest):
        raise Doubt("runs its first target, whatever that is")


def _read_arguments(step: Step, name: str, rest: list[Arg]) -> None:
    start, acting = _TOOLS[name]
    verbs = [word for word in rest if name != "npm" or word not in ("-s", "--silent")]
    if start and not any(re.fullmatch(start, " ".join(verbs[:count])) for count in (1, 2)):
        raise Doubt(f"may do more than test or build with `{' '.join(verbs[:2])[:40]}`")
    for before, word, after in zip(["", *rest], rest, [*rest[1:], ""], strict=False):
        option = word.partition("=")[0]
        harmless = option in _HARMLESS or (name, word, after) == ("pytest", "-o", "addopts=")
        if not harmless and abbreviates(word, acting):
            raise Doubt(f"has the option {option}")
        plugin = word if before == "-p" else word[2:] if word.startswith("-p") else ""
        if word.startswith("@") or (name == "pytest" and plugin and plugin[:3] != "no:"):
            raise Doubt(f"has the argument {word}")
        _paths_in(step, word, before)


def _known(word: Arg) -> Arg:
    return word if word.globbed and UNKNOWN not in word else fixed(word)


def _paths_in(step: Step, word: str, before: str) -> None:
    """Any argument may be a path: of a test, of a report, of a file to reformat."""
    if before in ("-k", "-t", "-run", "--grep"):  # these select tests by name
        step.uses("list", word)
        return
    bare = word if word.startswith("--") else re.sub(r"^-[A-Za-z]", "", word)
    pieces = {word, bare, *re.split(r"""[=:,\s"']+""", bare)}
    pieces |= {word.lstrip("-abcdefghijklmnopqrstuvwxyz")} if word.startswith("-") else set()
    option = word.partition("=")[0] if word.startswith("-") else before
    writes = _OUTPUT.match(option) or any(map(_REWRITING.fullmatch, step.words))
    for piece in sorted(pieces):
        if piece and not piece.startswith("-"):
            path = os.path.expanduser(piece)
            step.uses("work", path)
            if writes or os.path.lexists(os.path.join(step.cwd, path)):
                step.uses("edit" if writes else "read", path)
