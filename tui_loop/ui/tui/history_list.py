"""The list of runs, under a heading for each project."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from pathlib import PurePath

from rich.text import Text

from tui_loop.records.rows import Row
from tui_loop.text import duration, one_line
from tui_loop.ui.history import dollars, when
from tui_loop.ui.tui.paragraphs import MUTED, Paragraph, facts, plain, spread
from tui_loop.ui.tui.rows import Menu

_LOOKS = {
    "done": ("✓", "green"),
    "failed": ("✗", "red"),
    "running": ("◐", "blue"),
    "waiting": ("◆", "yellow"),
    "unreadable": ("?", "magenta"),
}
_UNFINISHED = ("‖", "yellow")


class RunList(Menu):
    _lines: list[Row | str] = []  # a string is a project's heading
    _nothing = ""
    found = 0

    def show(self, rows: list[Row], nothing: str) -> None:
        """List these rows. The cursor stays with its run, if that is still listed."""
        was, self._lines, self._nothing, self.found = self.selected, [], nothing, len(rows)
        for project, group in groupby(rows, lambda row: row.info.project):
            self._lines += [project, *group]
        self.set_count(len(self._lines) or 1)
        same = (
            index
            for index, line in enumerate(self._lines)
            if was and isinstance(line, Row) and line.folders[0] == was.folders[0]
        )
        index = next(same, self.cursor)
        if index != self.cursor or self.selected is None:
            self.place(index)

    @property
    def choices(self) -> int:
        return len(self._lines)

    @property
    def selected(self) -> Row | None:
        line = self._lines[self.cursor] if self.cursor < len(self._lines) else None
        return line if isinstance(line, Row) else None

    def place(self, index: int) -> None:
        """Move the cursor to this line, or past it if it is a heading."""
        index = max(min(index, self.choices - 1), 1)
        if self._lines and isinstance(self._lines[index], str):
            index += -1 if index < self.cursor else 1
        super().place(index)

    def row(self, index: int) -> Text:
        if not self._lines:
            return Text.assemble((self._nothing, MUTED))
        line = self._lines[index]
        if isinstance(line, str):
            name = (one_line(PurePath(line).name), "bold")
            heading = Text.assemble(name, (f"  {one_line(line, 300)}", MUTED))
            return spread(heading, Text(), self.columns)
        glyph, colour = _LOOKS.get(line.status, _UNFINISHED)
        if line.superseded or line.marks.archived:
            colour = MUTED
        left = Text.assemble(
            (f" {glyph} ", colour),
            ("★ " if line.pinned else "", "magenta"),
            ("archived · " if line.marks.archived else "", MUTED),
            (one_line(line.title, 200), "bold" if line.needs_you else ""),
            (f" {one_line(line.info.own_branch)}" if line.info.own_branch else "", MUTED),
        )
        right = Text.assemble((f" {line.status:<10} ", colour))
        if self.columns >= 70:
            started = when(line.info.started)[0 if self.columns >= 100 else 5 :]
            mode = one_line(line.info.mode, 11)
            right.append(f"{mode:<11} {dollars(line.usage):>7}  {started}", MUTED)
        return spread(left, right, self.columns)


def about(row: Row) -> Iterator[Paragraph]:
    info = row.info
    took = info.ended and len(row.folders) == 1 and duration(info.ended - info.started)
    runs = len(row.folders) > 1 and f"{len(row.folders)} runs"
    tokens = row.usage.tokens and f"{row.usage.tokens:,} tokens"
    yield Paragraph(one_line(row.title, 200), "bold")
    yield Paragraph(facts(when(info.started), took, runs, tokens, dollars(row.usage)), MUTED)
    yield from plain(row.closing_message, "yellow" if row.needs_you else "")
