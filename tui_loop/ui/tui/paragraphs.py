"""Text on its way to the screen. None of it is ever parsed as markup.

Styles name the sixteen terminal colours, which `themes` maps to the current theme's.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rich.cells import cell_len, get_character_cell_size
from rich.text import Text

from tui_loop.text import clean

MUTED = "bright_black"
_LEXED_UP_TO = 20_000
_BULLET = re.compile(r" *(?:[-*+]|\d+[.)]) +| +")
_FILE_HEADS = ("index ", "--- ", "+++ ", "new file", "deleted file", "similarity", "rename ")


class Paragraph(NamedTuple):
    """One line of text, which wraps under its `lead`. Plain strings keep a flood cheap."""

    text: str | Text = ""
    style: str = ""
    lead: str = ""
    lead_style: str = MUTED

    @property
    def plain(self) -> str:
        return self.text if isinstance(self.text, str) else self.text.plain


BLANK = Paragraph()


def lines_of(text: str) -> list[str]:
    return [text] if text.isprintable() else clean(text).expandtabs(4).split("\n")


def plain(text: str, style: str = "", lead: str = "", lead_style: str = MUTED) -> list[Paragraph]:
    """Return a paragraph for each line.

    The lead goes before the first; the rest are indented to match.
    """
    first, *rest = lines_of(text)
    return [
        Paragraph(first, style, lead, lead_style),
        *(Paragraph(line, style, " " * len(lead)) for line in rest),
    ]


def indented(paragraphs: Iterable[Paragraph]) -> Iterator[Paragraph]:
    return (each._replace(lead=f"  {each.lead}") for each in paragraphs)


def quoted(text: str, style: str = "", bar: str = MUTED) -> list[Paragraph]:
    return [Paragraph(line, style, "  │ ", bar) for line in lines_of(text)] if text else []


def prose(text: str) -> Iterator[Paragraph]:
    """Yield Markdown as paragraphs, with every character kept and some colour added."""
    fenced = False
    for line in lines_of(text):
        if line.lstrip().startswith("```"):
            fenced = not fenced
            yield Paragraph(line, MUTED)
        elif fenced:
            yield Paragraph(line, "cyan")
        elif re.match(r"#{1,6} ", line):
            yield Paragraph(line, "bold blue")
        else:
            bullet = _BULLET.match(line)
            lead = bullet[0] if bullet and len(bullet[0]) < 16 else ""
            yield Paragraph(emphasised(line[len(lead) :]), "", lead)


def emphasised(line: str) -> str | Text:
    if "`" not in line and "**" not in line:
        return line
    text = Text(line)
    text.highlight_regex(r"\*\*[^*]+\*\*", "bold")
    text.highlight_regex(r"`[^`]+`", "cyan")
    return text


def diff(text: str) -> Iterator[Paragraph]:
    in_head = True
    for number, line in enumerate(lines_of(text)):
        if line.startswith("diff "):
            in_head = True
            if number:
                yield BLANK
            yield Paragraph(line, "bold")
        elif line.startswith("@@"):
            in_head = False
            yield Paragraph(line, "blue")
        elif in_head and line.startswith(_FILE_HEADS):
            yield Paragraph(line, MUTED)
        elif line[:1] in ("+", "-", " "):
            style = {"+": "green", "-": "red"}.get(line[0], "")
            yield Paragraph(line[1:], style, line[0], style)
        else:
            yield Paragraph(line)


def highlighted(text: str, syntax: str) -> list[Paragraph]:
    text = text.rstrip("\n")
    if not text:
        return []
    if syntax in ("diff", "markdown"):
        return list(diff(text) if syntax == "diff" else prose(text))
    if not syntax or len(text) > _LEXED_UP_TO:
        return plain(text)
    from rich.syntax import Syntax

    lines = lines_of(text)
    source = "\n".join(lines)
    coloured = Syntax(source, syntax, theme="ansi_light").highlight(source).split("\n")
    if [line.plain for line in coloured] != lines:  # what is approved must be shown unaltered
        return plain(text)
    return [Paragraph(line) for line in coloured]


def wrap(text: str, width: int) -> Iterator[tuple[int, int]]:
    """Yield where each row starts and ends. No character is dropped."""
    start, narrow = 0, text.isascii()
    while True:
        end = start + width if narrow else _fitting(text, start, width)
        if end >= len(text):
            yield start, len(text)
            return
        space = text.rfind(" ", start + (end - start) // 3, end + 1)
        if space > start:
            end = space + 1
        yield start, end
        if (start := end) == len(text):
            return


def _fitting(text: str, start: int, width: int) -> int:
    for index in range(start, len(text)):
        # The selector that makes an emoji of the character before it also makes that one wide.
        width -= 1 if text[index] == "\ufe0f" else get_character_cell_size(text[index])
        if width < 0:
            return max(index, start + 1)
    return len(text)


def spread(left: Text, right: Text, width: int) -> Text:
    """Return a row with `left` and `right` at its two ends. If they do not fit, `left` is cut."""
    left.truncate(max(width - right.cell_len - bool(right), 1), overflow="ellipsis")
    return Text.assemble(left, " " * (width - left.cell_len - right.cell_len), right)


def facts(*parts: object) -> str:
    return " · ".join(str(part) for part in parts if part)


def as_text(paragraphs: Iterable[Paragraph]) -> str:
    return "\n".join(each.lead + each.plain for each in paragraphs)


def rows_needed(paragraphs: Iterable[Paragraph], width: int, most: int) -> int:
    count = 0
    for each in paragraphs:
        count += sum(1 for _ in wrap(each.plain, max(width - cell_len(each.lead), 2)))
        if count >= most:
            return most
    return count


def timer(seconds: float) -> str:
    """Format a length of time that is watched as it runs, so with no tenths."""
    minutes, rest = divmod(max(int(seconds), 0), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def spinner(now: float) -> str:
    """Return the spinner's frame.

    It turns once a second: a faster one would keep an idle screen busy.
    """
    return "◐◓◑◒"[int(now) % 4]
