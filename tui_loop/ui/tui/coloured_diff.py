"""A commit's patch for reading: a heading for each file, and its code in syntax colours."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from rich.syntax import Syntax
from rich.text import Text

from tui_loop.ui.tui.paragraphs import BLANK, MUTED, Paragraph, lines_of

_LEXED_UP_TO = 60_000  # characters of one patch; the rest is only green and red
_MOST_LINES = 20_000
_LEADS = {"+": ("▌+ ", "green"), "-": ("▌- ", "red"), " ": ("   ", MUTED)}
_FACTS = ("old mode", "new mode", "Binary files")


def coloured_diff(patch: str) -> Iterator[Paragraph]:
    lines, room = lines_of(patch.rstrip("\n")), _LEXED_UP_TO
    for file in re.split(r"^diff --git ", "\n".join(lines[:_MOST_LINES]), flags=re.MULTILINE)[1:]:
        head, *hunks = re.split(r"^(?=@@ )", file, flags=re.MULTILINE)
        names, *facts = head.split("\n")
        path = names[len(names) // 2 + 1 :].strip('"').partition("/")[2]  # it is there twice
        said = next((word for word in ("new", "deleted") if f"\n{word} file" in head), "")
        yield BLANK
        yield Paragraph(Text.assemble((path, "bold"), (f"  {said}", MUTED)))
        yield from (Paragraph(fact, MUTED) for fact in facts if fact.startswith(_FACTS))
        lexer = Syntax.guess_lexer(path)
        for hunk in hunks:
            place, *rows = hunk.removesuffix("\n").split("\n")
            room -= len(hunk)
            yield Paragraph(place, MUTED)
            yield from _hunk(rows, lexer if room > 0 and lexer not in ("default", "text") else "")
    if (more := len(lines) - _MOST_LINES) > 0:
        yield Paragraph(f"{more:,} more lines are not shown. 'git show' has them.", "yellow")


def _hunk(rows: list[str], lexer: str) -> Iterator[Paragraph]:
    """Yield a hunk's lines: the commit's in syntax colours, and removed ones in red."""
    new = [row[1:] for row in rows if row[:1] in ("+", " ")]
    coloured = iter(_in_colours(new, lexer))
    for row in rows:
        sign = row[:1]
        if sign == "-":
            yield Paragraph(row[1:], "red", *_LEADS[sign])
        elif sign in ("+", " "):
            text = next(coloured)
            style = "green" if sign == "+" and isinstance(text, str) else ""
            yield Paragraph(text, style, *_LEADS[sign])
        else:
            yield Paragraph(row, MUTED)


def _in_colours(lines: list[str], lexer: str) -> Sequence[str | Text]:
    if not lexer:
        return lines
    source = "\n".join(lines) + "\n"
    text = Syntax(source, lexer, theme="ansi_light").highlight(source)
    coloured = list(text.split("\n", allow_blank=True))[: len(lines)]
    return coloured if [line.plain for line in coloured] == lines else lines
