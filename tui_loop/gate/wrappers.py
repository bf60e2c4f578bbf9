"""Programs that run other commands, such as `env`, `xargs` and `sh -c`: what each of them runs."""

from __future__ import annotations

import re
from typing import Protocol

from tui_loop.gate.effects import UNKNOWN, Arg, Doubt, ShellStep
from tui_loop.gate.listed_files import Find
from tui_loop.gate.nodes import Node
from tui_loop.gate.options import fixed, split

SHELLS = ("sh", "bash", "dash", "zsh")
# Their options, and how many words stand between those and the command.
_WRAPPERS = {
    "timeout": ("k:s:v", "foreground preserve-status signal= kill-after=", 1),
    "nice": ("#n:", "", 0),
    "nohup": ("", "", 0),
    "time": ("p", "", 0),
    "stdbuf": ("e:i:o:", "", 0),
    "command": ("", "", 0),
    "env": ("u:", "", 0),
}
# rtk's own subcommands that are the program of the same name with a shorter output.
_RTK = (
    *("git", "ls", "tree", "grep", "find", "diff", "wc", "cargo", "go", "pytest", "ruff", "mypy"),
    *("npm", "pnpm", "tsc", "vitest", "prettier", "pip", "read"),
    *("yarn", "bun", "bunx", "npx", "make", "just", "mise", "mvn", "gradle", "dotnet", "tox", "uv"),
    *("jest", "playwright", "golangci-lint", "pre-commit", "rspec", "rubocop", "curl"),
)
_LINTERS = ("eslint", "biome", "pylint", "flake8")
_RTK_RENAMED = {"read": ["cat"], "grep": ["grep", "-r"]}


class Shell(Protocol):
    """What a wrapper needs from the code that follows the whole line."""

    def setting(self, name: str, value: str, cwd: str) -> list[str]: ...
    def names(self, lister: Node | None, cwd: str, *, whole: bool = False) -> list[Arg]: ...
    def inner_line(self, text: str, cwd: str) -> None: ...


def unwrap(
    shell: Shell, step: ShellStep, program: str, words: list[Arg], piped: Node | None
) -> list[ShellStep] | None:
    """Return the commands that a wrapper such as `env` runs; None if this is no wrapper."""
    settings = list(step.settings)
    if program == "command" and words[:1] in (["-v"], ["-V"]):
        return []
    if program in _WRAPPERS:
        short, long, skipped = _WRAPPERS[program]
        words = split(words, short, long, in_order=True).operands
        words = words[len([fixed(word) for word in words[:skipped]]) :]
        while program == "env" and words and "=" in words[0]:
            name, _, value = fixed(words.pop(0)).partition("=")
            settings += shell.setting(name, value, step.cwd)
        if not words and program == "env":
            return None
        commands = [words]
    elif program == "export" and words and not settings:
        for word in words:
            name, equals, value = fixed(word).partition("=")
            if not equals or shell.setting(name, value, step.cwd):
                raise Doubt(f"sets ${name}, which can change what later commands do")
        return []
    elif program == "rtk" and words[:1] == ["proxy"]:
        commands = [words[1:]]
    elif program == "rtk" and words and words[0] in _RTK:
        program_words = map(Arg, _RTK_RENAMED.get(words[0], words[:1]))
        commands = [[*program_words, *_unplaced(words[1:])]]
    elif program == "rtk" and words[1:] and words[0] in ("test", "err", "lint"):
        # These join their arguments into a shell line.
        if not all(re.fullmatch(r"[\w@%+=:,./-]+", fixed(word)) for word in words):
            raise Doubt("has an argument that a shell may read in another way")
        commands = [list(_unplaced(words[1:]))]
        if words[0] == "lint" and words[1] not in (*_RTK, *_LINTERS):  # the words are files
            commands[0].insert(0, Arg("eslint"))
    elif program in SHELLS and any(re.match(r"-\w*c", word) for word in words[:3]):
        _quoted_line(shell, step, words)
        return []
    elif program == "xargs":
        commands = _xargs(shell, step.cwd, words, piped)
    elif program == "find":
        find = Find.parse(words)
        step.uses("list", *find.starts)
        found = find.found(step.cwd) if find.commands else []
        commands = [_filled(command, "{}", found) for command in find.commands]
        step.doubt = f"it sets ${settings[0].partition('=')[0]}" if settings else ""
    elif program in ("eval", "exec", "builtin", "trap", "alias", "pushd", "popd", "cd"):
        raise Doubt("changes the shell, or runs text as commands")
    else:
        return None
    return [ShellStep(command, step.cwd, settings=settings) for command in commands if command]


def _quoted_line(shell: Shell, step: ShellStep, words: list[Arg]) -> None:
    given = split(words, "celuxo:", in_order=True)
    if step.settings or not given.has("-c") or set(given.values("-o")) - {"pipefail"}:
        raise Doubt("is started in a way that the gate cannot follow")
    for line in map(fixed, given.operands[:1]):
        if line.startswith("+") or ("&>" in line and "bash" not in step.words[0]):
            raise Doubt("may read that line in another way than bash does")
        shell.inner_line(line, step.cwd)


def _xargs(shell: Shell, cwd: str, words: list[Arg], piped: Node | None) -> list[list[Arg]]:
    given = split(words, "0I:L:n:P:rt", "null no-run-if-empty", in_order=True)
    command = _unplaced(given.operands) or [Arg("echo")]
    names = shell.names(piped, cwd, whole=given.has("-0", "--null"))
    if not given.has("-I"):
        return [[*command, *names]]
    if given.has("-L", "-n"):
        raise Doubt("has options that cancel each other")
    return [_filled(command, given.values("-I")[-1], names)]


def _unplaced(words: list[Arg]) -> list[Arg]:
    for word in words:
        word.end = None
    return words


def _filled(command: list[Arg], mark: str, names: list[Arg]) -> list[Arg]:
    filled: list[Arg] = []
    for word in _unplaced(command):
        if word == mark:
            filled += names
        elif mark in word:
            filled.append(Arg(UNKNOWN))
        else:
            filled.append(word)
    return filled
