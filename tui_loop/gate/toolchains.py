"""Test runners, linters and builders. They run the project's code, as its checks do anyway."""

from __future__ import annotations

import os
import re

from tui_loop.gate.effects import UNKNOWN, Arg, Doubt, Step
from tui_loop.gate.options import abbreviates, fixed

_SCRIPT = r"(test|lint|check|build|typecheck|type-check|format|fmt)([:-](?!.*(deploy|publish))\S+)?"
_NODE = rf"(test|t|ls|list|(run )?{_SCRIPT})", "--script-shell --node-options --userconfig --global"
_PYTHON = "--python --python-executable --pythonpath --install-types --init-hook --load-plugins"
# The words that must come first, and the options that would run, fetch or delete something else.
_TOOLS = {
    "pytest": ("", "--basetemp --pastebin --override-ini --pyargs --tx --pdbcls --log-file -o"),
    "unittest": ("", ""),
    "py_compile": ("", ""),
    "ruff": ("(check|format|rule)", ""),
    "mypy": ("", _PYTHON),
    "pyright": ("", _PYTHON),
    "pylint": ("", f"{_PYTHON} --evaluation"),
    "flake8": ("", ""),
    "black": ("", ""),
    "isort": ("", ""),
    "pip": ("(list|show|freeze|check)", f"{_PYTHON} --outdated --uptodate --log -o -u"),
    "cargo": ("(test|check|clippy|build|fmt|tree|nextest run)", "--config -Z -C"),
    "go": (
        "(test|vet|build|fmt|list|doc|version)",
        "-exec -toolexec -vettool -ldflags -gcflags -gccgoflags -asmflags -compiler -overlay -http",
    ),
    "gofmt": ("", ""),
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
_TARGET = re.compile(rf"{_SCRIPT}|tests|all|-j[0-9]*|[0-9]+|-[ksB]|--(tests|info|quiet|offline)")
_OUTPUT = re.compile(r"-o$|-.*(out|xml|html|report|file|dir|log|debug|trace)", re.IGNORECASE)
_REWRITING = re.compile(r"(.*/)?(black|isort)|format|fmt|--(fix|write|autocorrect).*|-w")
_BUILDERS = ("make", "gradle", "./gradlew")
_LAUNCHERS = (("uv", "run"), ("poetry", "run"), ("pdm", "run"), ("bundle", "exec"))
_VERSIONED = re.compile(r"python[0-9.]*|node|rustc|java|ruby|gcc|clang|uv|poetry|make")
_PROJECT_BIN = re.compile(r"(?:.*/)?(?:\.?venv/bin|node_modules/\.bin)/([\w.-]+)")


def launched(step: Step) -> list[Arg]:
    """The command without `uv run`, `python -m`, `npx` or `.venv/bin/` before it."""
    words = step.words
    if tuple(words[:2]) in _LAUNCHERS and words[2:]:
        words = words[2:]
    elif words[0] == "npx" and words[1:]:
        # What is not installed, npx fetches.
        installed = os.path.exists(os.path.join(step.cwd, "node_modules/.bin", words[1]))
        words = words[1:] if installed and "/" not in words[1] else words
    if own := _PROJECT_BIN.fullmatch(words[0]):
        step.uses("work", os.path.dirname(os.path.dirname(os.path.dirname(words[0]))) or ".")
        words = [Arg(own[1]), *words[1:]]
    if re.fullmatch(r"python[0-9.]*", words[0]) and words[1:2] == ["-m"] and words[2:]:
        words = words[2:]
    return words


def read_tool(step: Step) -> None:
    name, *rest = map(_known, launched(step))
    step.uses("work", ".")
    if rest == ["--version"] and (name in _TOOLS or _VERSIONED.fullmatch(name)):
        return
    if name in _BUILDERS:
        for before, word in zip(["", *rest], rest, strict=False):
            if not _TARGET.fullmatch(word) and (before != "--tests" or word.startswith("-")):
                raise Doubt(f"has the argument {word}")
        if not any(word[:1].isalpha() for word in rest):
            raise Doubt("runs its first target, whatever that is")
        return
    if name not in _TOOLS:
        raise Doubt("is not an everyday command, and no rule allows it")
    start, acting = _TOOLS[name]
    if start and not any(re.fullmatch(start, " ".join(rest[:count])) for count in (1, 2)):
        raise Doubt("is not an everyday command, and no rule allows it")
    for before, word in zip(["", *rest], rest, strict=False):
        option = word.partition("=")[0]
        if option not in _HARMLESS and abbreviates(word, acting):
            raise Doubt(f"has the option {option}")
        if word.startswith("@") or (before == "-p" and name == "pytest" and word[:3] != "no:"):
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
