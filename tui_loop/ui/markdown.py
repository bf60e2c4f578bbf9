"""Writing Markdown in which the text of users and agents stays text."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from tui_loop.text import backticks, clean, fenced, one_line

_MARKUP = re.compile(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|\$(?=\D)|(?<=\s)#(?=#*$)")
_BLOCK_START = re.compile(r"^(?=[#>+=-])|^\d+(?=[.)](\s|$))")
# On GitHub these notify a person, or link to an issue and may close it. No escape prevents that.
_REFERENCE = re.compile(r"(?<=@)(?=\w)|(?<=#)(?=\d)|(?<=\bGH-)(?=\d)|(?<=:)(?=//)", re.IGNORECASE)
_FENCE = re.compile(r"`{3,}(?=[^`]*$)|~{3,}")
_WORD_JOINER = "\u2060"


def escaped(text: str) -> str:
    """Return one line of Markdown that shows as this text."""
    return _BLOCK_START.sub(r"\g<0>\\", _inline(" ".join(clean(text).split())))


def escaped_lines(text: str) -> str:
    return "\n".join(map(escaped, clean(text).split("\n")))


def nested(text: str) -> str:
    """Return an agent's Markdown as a part of ours.

    Its headings go under ours. It keeps its code, lists and emphasis, and can hold no HTML, link
    or picture. A fence that it leaves open is closed.
    """
    lines, fence = [], ""
    for line in clean(text).split("\n"):
        if fence:
            if re.fullmatch(rf" {{0,3}}{fence}+[ \t]*", line):
                fence = ""
        elif opened := _FENCE.match(line):
            fence = opened[0]
        else:
            line = re.sub(r"^##? ", "### ", line).replace("<", "&lt;")
            line = re.sub(r"\](?=[(:\[])", "]\\\\", line)
            line = re.sub(r"^( *)(```|~~~)", r"\1\\\2", line)
        lines.append(line)
    return "\n".join([*lines, *filter(None, [fence])])


def _inline(line: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", line).replace("<", "&lt;")


def without_references(text: str) -> str:
    """Return text that looks the same, and in which GitHub finds no mention and no issue."""
    return _REFERENCE.sub(_WORD_JOINER, text)


def code_span(text: str) -> str:
    line = " ".join(clean(text).split())
    ticks = backticks(line, 1)
    pad = " " if "`" in line else ""
    return f"{ticks}{pad}{line}{pad}{ticks}" if line else ""


def code_block(text: str) -> str:
    return fenced(clean(text), 3)


def table(
    heads: Sequence[str], rows: Sequence[Sequence[str]], escape: Callable[[str], str] = _inline
) -> str:
    """Return a table of these plain texts; nothing if there is no row."""
    if not rows:
        return ""
    cells = [[escape(one_line(cell, 120)) for cell in row] for row in (heads, *rows)]
    widths = [min(max(map(len, column)), 40) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


class Form(NamedTuple):
    """How others' text is put into a document."""

    escaped: Callable[[str], str]
    escaped_lines: Callable[[str], str]
    nested: Callable[[str], str]
    table: Callable[[Sequence[str], Sequence[Sequence[str]]], str]


IN_A_FILE = Form(escaped, escaped_lines, nested, table)
# The screen shows every character, so an escape would be seen there.
ON_SCREEN = Form(lambda text: " ".join(text.split()), clean, clean, partial(table, escape=clean))
