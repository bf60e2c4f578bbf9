"""Splitting a program's arguments. An option that is not listed raises Doubt."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from tui_loop.gate.effects import UNKNOWN, Arg, Doubt


@dataclass(slots=True)
class ParsedArguments:
    options: list[tuple[str, str]] = field(default_factory=list)
    operands: list[Arg] = field(default_factory=list)
    late: list[str] = field(default_factory=list)  # values that BSD programs take for files

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.options)

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.options if name in names]


def fixed(word: Arg) -> Arg:
    """Return the word, or raise Doubt if it is not known until the command runs."""
    if UNKNOWN in word or word.globbed:
        raise Doubt("has an argument that is not known until it runs")
    return word


def split(
    words: Sequence[Arg], short: str, long: str = "", *, in_order: bool = False
) -> ParsedArguments:
    """Split the words into options and operands.

    `short` is as for getopt, with # for `-20`. In `long`, `name=` takes a value.
    """
    given, rest = ParsedArguments(), list(reversed(words))

    def value(option: str) -> str:
        if not rest:
            raise Doubt(f"gives {option} no value")
        word = fixed(rest.pop())
        if given.operands:
            given.late.append(word)
        return word

    while rest:
        word = rest.pop()
        if word == "--":
            break
        if not word.startswith("-") or word == "-":
            given.operands.append(word)
            if in_order:
                break
        elif word.startswith("--"):
            name, equals, attached = word.partition("=")
            if f"{name[2:]}=" in long.split() and not equals:
                attached = value(name)
            elif not {name[2:], f"{name[2:]}="} & set(long.split()):
                raise Doubt(f"has the option {name}")
            given.options.append((name, attached))
        elif "#" in short and re.fullmatch("-[0-9]+", word):
            given.options.append(("-#", word[1:]))
        else:
            for position, letter in enumerate(word[1:], 2):
                if not letter.isalnum() or letter not in short:
                    raise Doubt(f"has the option -{letter}")
                if f"{letter}:" in short:
                    given.options.append((f"-{letter}", word[position:] or value(word)))
                    break
                given.options.append((f"-{letter}", ""))
    given.operands += reversed(rest)
    return given


def abbreviates(word: str, options: str) -> bool:
    """Return whether the word is one of these options.

    Many programs accept the start of a long one.
    """
    name = word.partition("=")[0]
    for option in options.split():
        if option.startswith("--"):
            if len(name) > 2 and option.startswith(name):
                return True
        elif len(option) > 2:  # Go's style, with one dash or two
            if name in (option, f"-{option}"):
                return True
        elif re.match(f"-[A-Za-z0-9]*{option[1]}", word):
            return True
    return False
