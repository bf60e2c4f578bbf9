"""Wrapped text that can be followed as it grows, searched and selected."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text
from textual.geometry import Region
from textual.selection import Selection
from textual.strip import Strip

from tui_loop.ui.tui.paragraphs import Paragraph, as_text, wrap
from tui_loop.ui.tui.rows import Rows

_Row = tuple[int, int, int]  # a paragraph's number, and where the row starts and ends in it


class TextReader(Rows):
    def __init__(self, paragraphs: Sequence[Paragraph] = (), *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.paragraphs = list(paragraphs)
        self.following = False
        self.needle = ""
        self._first = 0  # the number of the first paragraph that is still held
        self._rows: list[_Row] = []
        self._width = 0
        self._match: int | None = None  # the number of the paragraph that was found
        self._is_auto_scrolling = False  # the view is being moved by us, not by the person
        self._painting = False
        self.follows_at_end = False

    def show(self, paragraphs: Sequence[Paragraph], *, top: int | None = 0) -> None:
        """Replace the text. With `top` None, stay at its end as it grows."""
        self.paragraphs, self._first, self._match = list(paragraphs), 0, None
        self.following = top is None
        self._rows = self._wrapped(0)
        self._move_to_row(top or 0)

    def extend(self, paragraphs: Sequence[Paragraph], most: int) -> None:
        """Add to the text, and keep about `most` paragraphs."""
        held, top = len(self.paragraphs), self.scroll_offset.y
        self.paragraphs += paragraphs
        self._rows += self._wrapped(held)
        if (extra := len(self.paragraphs) - most) > most // 4:
            del self.paragraphs[:extra]
            self._first += extra
            gone = self._row_of(self._first)
            del self._rows[:gone]
            top -= gone
        self._move_to_row(top)

    def _wrapped(self, start: int) -> list[_Row]:
        rows: list[_Row] = []
        if self._width:
            for number, each in enumerate(self.paragraphs[start:], self._first + start):
                text, room = each.plain, max(self._width - cell_len(each.lead), 2)
                if len(text) <= room and text.isascii():
                    rows.append((number, 0, len(text)))
                else:
                    rows += ((number, *span) for span in wrap(text, room))
        return rows

    def _row_of(self, paragraph: int) -> int:
        return bisect_left(self._rows, (paragraph, 0, 0))

    def _move_to_row(self, top: int) -> None:
        self._is_auto_scrolling = True
        self.set_count(len(self._rows))
        self.go_to(self.count if self.following else top)
        self._is_auto_scrolling = False

    def on_resize(self) -> None:
        top = self.scroll_offset.y
        if self.size.width and self.columns != self._width:
            seen = self._rows[top][0] if top < len(self._rows) else self._first
            self._width = self.columns
            self._rows = self._wrapped(0)
            top = self._row_of(seen)
        self._move_to_row(top)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if self.follows_at_end and not self._is_auto_scrolling:
            self.following = round(new_value) >= self.max_scroll_y

    @property
    def below(self) -> int:
        """How many rows are out of sight at the end."""
        return max(self.count - self.scroll_offset.y - self.size.height, 0)

    def row(self, index: int) -> Text:
        number, start, end = self._rows[index]
        each = self.paragraphs[number - self._first]
        lead = each.lead
        if start:
            lead = "".join(char if char in "│┆▌" else " " for char in lead)
        text = Text.assemble((lead, each.lead_style), each.text[start:end])
        text.stylize_before(each.style, len(lead))
        if self.needle:
            style = "reverse bold yellow" if number == self._match else "reverse"
            text.highlight_words([self.needle], style, case_sensitive=False)
        if (selection := self.text_selection) and (span := selection.get_span(index)):
            text.stylize("reverse", span[0], None if span[1] < 0 else span[1])
        return text

    def render_lines(self, crop: Region) -> list[Strip]:
        self._painting = True
        try:
            return super().render_lines(crop)
        finally:
            self._painting = False

    def render_line(self, y: int) -> Strip:
        strip, index = super().render_line(y), y + self.scroll_offset.y
        # Unless it is painting, Textual wants to know which text is under the mouse. The marks
        # that tell it make every style unique, and would make a repaint twice as slow.
        return strip if self._painting or index >= self.count else strip.apply_offsets(0, index)

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        rows = "\n".join(self.row(index).plain for index in range(self.count))
        return selection.extract(rows), "\n"

    def selection_updated(self, selection: Selection | None) -> None:
        self.refresh()

    @property
    def copyable(self) -> str:
        return as_text(self.paragraphs)

    def find(self, needle: str, step: int = 0) -> str:
        """Go to the nearest match, or `step` matches on. Return where that is, as "2 of 7"."""
        self.needle, wanted = needle, needle.casefold()
        numbered = enumerate(self.paragraphs, self._first) if needle else ()
        found = [number for number, each in numbered if wanted in each.plain.casefold()]
        self.refresh()
        if not found or not self._rows:
            self._match = None
            return "no match" if needle else ""
        if self._match in found:
            place = (found.index(self._match) + step) % len(found)
        else:
            top = self._rows[min(self.scroll_offset.y, self.count - 1)][0]
            place = next((n for n, number in enumerate(found) if number >= top), len(found) - 1)
        self._match, self.following = found[place], False
        row = self._row_of(self._match)
        at = self.paragraphs[self._match - self._first].plain.casefold().find(wanted)
        while self._rows[row][2] <= at and self._rows[row + 1 : row + 2]:
            row += 1
        self._move_to_row(row - self.size.height // 2)
        return f"{place + 1} of {len(found)}"
