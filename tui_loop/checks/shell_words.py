"""The words of a shell line: its commands, their launchers, their options and their operands."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence

from tui_loop.checks import kinds
from tui_loop.toolchains.node import WATCH_OPTION

_TAKES_A_VALUE = frozenset(
    """--group --extra --with --python --package --project --only-group --filter -F --workspace -C
    --dir --cwd --prefix --directory --exclude --include --source --rcfile -W -X -f --file -pl -x
    --projects --settings -P --tests --makefile --justfile --working-directory --chdir""".split()
)
_SHELL = re.compile(r"(.*/)?(ba|da|z)?sh")
_SHELL_WORDS = ("if", "then", "else", "do", "!", "{")


def simple_commands(line: str) -> list[list[str]]:
    """Return the words of each command in a line."""
    return [words for words in commands_and_brackets(line) if words not in (["("], [")"])]


def commands_and_brackets(line: str) -> list[list[str]]:
    """Return the words of each command. A subshell's bracket stands as a command by itself."""
    lexer = shlex.shlex(line.replace("\n", " ; "), posix=True, punctuation_chars=";&|()")
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word.strip(";&|()"):
                commands[-1].append(word)
            else:
                commands += ([mark] for mark in word if mark in "()")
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
        rest = after_options(rest[len(launcher.split()) :])
        while launcher in ("timeout", "nice") and rest and rest[0][:1].isdigit():
            rest = after_options(rest[1:])
    return rest


def has_shell(launchers: Sequence[str]) -> bool:
    return any(map(_SHELL.fullmatch, launchers))


def starts_inline_script(launchers: Sequence[str]) -> bool:
    """Return whether these words end in `sh -c` or the like, so that the next is a shell line."""
    return has_shell(launchers) and re.fullmatch(r"-[a-z]*c[a-z]*", launchers[-1]) is not None


def after_options(words: list[str]) -> list[str]:
    while words and words[0].startswith("-"):
        words = words[2 if words[0] in _TAKES_A_VALUE else 1 :]
    return words


def operands(words: list[str]) -> Iterator[str]:
    while words := after_options(words):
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
        or any(map(WATCH_OPTION.fullmatch, words))
    )


def split_short_option(word: str) -> list[str]:
    """Return `-Capi` as `-C api`, and `-sC` as `-C`."""
    found = re.fullmatch(r"-[Bknrsw]*([Cf])(.*)", word)
    if not found:
        return [word]
    return [f"-{found[1]}", *filter(None, [found[2]])]
