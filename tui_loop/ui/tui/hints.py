"""A row of keys and what they do. Each can be clicked."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip

from tui_loop.text import one_line
from tui_loop.ui.tui.paragraphs import MUTED, spread
from tui_loop.ui.tui.rows import LineWidget

_GAP = 2


class Hint(NamedTuple):
    key: str
    label: str
    action: str
    style: str = "blue"

    @property
    def shown(self) -> Text:
        key = self.key.replace("ctrl+", "^")
        gap = " " if key else ""
        return Text.assemble((key, f"bold {self.style}"), gap, one_line(self.label))


def is_key(event: events.Key, key: str) -> bool:
    return bool(key) and key in (event.key, event.character if event.is_printable else None)


class Hints(LineWidget):
    """A row of hints. It wraps onto further rows, so that no choice is hidden."""

    ALLOW_SELECT = False

    class Clicked(Message):
        def __init__(self, action: str) -> None:
            super().__init__()
            self.action = action

    def __init__(self, hints: Sequence[Hint] = ()) -> None:
        super().__init__()
        self.hints = list(hints)

    def show(self, hints: Sequence[Hint]) -> None:
        if self.hints != list(hints):
            self.hints = list(hints)
            self.refresh(layout=not isinstance(self, Footer))

    def placed(self, width: int) -> list[tuple[int, int, Hint]]:
        """Return each hint with its row and column."""
        places, row, column = [], 0, 0
        for hint in self.hints:
            if column and column + hint.shown.cell_len > width:
                row, column = row + 1, 0
            places.append((row, column, hint))
            column += hint.shown.cell_len + _GAP
        return places

    def rows_needed(self, width: int) -> int:
        return self.placed(width)[-1][0] + 1 if self.hints else 0

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return self.rows_needed(width)

    def line(self, y: int) -> Text:
        text = Text()
        for row, column, hint in self.placed(self.size.width):
            if row == y:
                text.append(" " * (column - text.cell_len)).append(hint.shown)
        return text

    def render_line(self, y: int) -> Strip:
        return self.strip_of(self.line(y))

    def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self)) is not None:
            for row, column, hint in self.placed(self.size.width):
                if row == at.y and column <= at.x < column + hint.shown.cell_len:
                    self.post_message(self.Clicked(hint.action))


class Footer(Hints):
    """One row: as many hints as fit, or a passing message, or the search that is being typed."""

    def __init__(self, hints: Sequence[Hint] = (), pinned: int = 0) -> None:
        super().__init__(hints)
        self._pinned = pinned  # this many of the last hints stay, at the right
        self.message: Text | None = None
        self._find: Callable[[str, int], str] | None = None
        self._typed = ""
        self._found = ""

    def placed(self, width: int) -> list[tuple[int, int, Hint]]:
        if self.message or self._find:
            return []
        places, split = [], len(self.hints) - self._pinned
        for hint in reversed(self.hints[split:]):
            width -= hint.shown.cell_len
            places.append((0, width, hint))
            width -= _GAP
        column = 0
        for hint in self.hints[:split]:
            if column + hint.shown.cell_len > width:
                break
            places.append((0, column, hint))
            column += hint.shown.cell_len + _GAP
        return sorted(places)

    def line(self, y: int) -> Text:
        if self._find:
            advice = Text.assemble(self._found, ("  ↑↓ move  enter keep  esc clear", MUTED))
            typed = self._typed
            while typed and cell_len(typed) > self.size.width - advice.cell_len - 4:
                typed = typed[1:]
            left = Text.assemble(("/ ", "bold blue"), typed, (" ", "reverse"))
            return spread(left, advice, self.size.width)
        if self.message:
            return spread(self.message.copy(), Text(), self.size.width)
        return super().line(y)

    def say(self, words: str, style: str = "") -> None:
        message = self.message = Text.assemble((one_line(words, 300), style))
        self.refresh()
        self.set_timer(4, lambda: self.clear_message() if self.message is message else None)

    def clear_message(self) -> None:
        if self.message:
            self.message = None
            self.refresh()

    @property
    def searching(self) -> bool:
        return self._find is not None

    def search(self, find: Callable[[str, int], str], typed: str = "") -> None:
        self._find, self._typed, self._found = find, typed, find(typed, 0)
        self.refresh()

    def type(self, key: str, text: str = "") -> None:
        """Edit the search."""
        assert self._find
        if key in ("escape", "ctrl+u"):
            self._typed = ""
        elif key == "backspace":
            self._typed = self._typed[:-1]
        else:
            self._typed += text
        self._found = self._find(self._typed, {"up": -1, "down": 1}.get(key, 0))
        if key in ("escape", "enter"):
            self._find = None
        self.refresh()
