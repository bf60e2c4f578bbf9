"""The parts of a parsed shell line."""

from __future__ import annotations

from dataclasses import dataclass, field


class Unclear(Exception):
    """The line uses something whose effect cannot be told beforehand."""


@dataclass(frozen=True, slots=True)
class WordPart:
    """A piece of a word: text, a variable, or a command whose output goes there."""

    quoted: bool
    text: str = ""
    variable: str = ""
    output_of: Node | None = None
    as_file: bool = False  # <(command)


@dataclass(frozen=True, slots=True)
class Word:
    parts: tuple[WordPart, ...]
    source: str
    end: int | None = None  # in the line; None between backticks or in a here-document


@dataclass(slots=True)
class Redirect:
    operator: str
    target: Word  # of a here-document: its text, once that has been read
    literal: str | None = None  # the text of one in which nothing expands


@dataclass(slots=True)
class Command:
    assignments: list[tuple[str, Word]] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Compound:
    """Commands joined by `kind`: ;, &&, ||, |, &, !, ( or if.

    An `if` has a condition and two branches.
    """

    kind: str
    nodes: tuple[Node, ...]
    redirects: tuple[Redirect, ...] = ()


@dataclass(frozen=True, slots=True)
class Loop:
    variable: str
    words: tuple[Word, ...]
    body: Node


@dataclass(frozen=True, slots=True)
class ReadLoop:
    """`while read NAME...; do ...; done`."""

    variables: tuple[str, ...]
    body: Node


Node = Command | Compound | Loop | ReadLoop
