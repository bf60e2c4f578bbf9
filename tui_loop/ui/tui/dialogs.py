"""Dialogs: choose among options, or read a long text."""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.screen import ModalScreen
from textual.widget import Widget

from tui_loop.text import one_line
from tui_loop.ui.tui.base import AnswerHandler, Page
from tui_loop.ui.tui.hints import Footer, Hint, Hints, is_key
from tui_loop.ui.tui.paragraphs import Paragraph, rows_needed
from tui_loop.ui.tui.reader import TextReader
from tui_loop.ui.tui.rows import caption

CLOSE = "close"
_CHROME = 6  # the columns that a box's border and padding take, with the scrollbar's


class Dialog(Page, ModalScreen[None]):
    """A box as large as its text needs."""

    extra_rows = 0

    def __init__(
        self, title: str, body: Sequence[Paragraph], hints: Sequence[Hint], classes: str = ""
    ) -> None:
        super().__init__(classes=classes)
        self.heading = Text(one_line(title))
        self.reader = TextReader(body)
        self.hints = Hints(hints)
        self.box = Widget(classes="box")
        self.note = Text()

    def compose(self) -> ComposeResult:
        with self.box:
            yield self.reader
            yield from self.extras()
            yield self.hints

    def extras(self) -> ComposeResult:
        yield from ()

    def on_mount(self) -> None:
        self.on_resize()
        self.set_focus(self.reader)
        self.watch(self.reader, "scroll_y", self.annotate)

    def on_resize(self) -> None:
        across, down = self.app.size
        longest = max((len(each.lead + each.plain) for each in self.reader.paragraphs), default=0)
        hints = sum(hint.shown.cell_len + 2 for hint in self.hints.hints)
        width = min(max(min(max(longest, hints) + _CHROME, 124), 64), across - 4)
        around = 4 + self.hints.rows_needed(width - _CHROME) + self.extra_rows
        rows = rows_needed(self.reader.paragraphs, width - _CHROME, max(down - 2 - around, 1))
        self.box.styles.width, self.box.styles.height = width, rows + around
        self.call_after_refresh(self.annotate)

    def annotate(self) -> None:
        more = f"↓ {self.reader.below:,} more" if self.reader.below else ""
        note = Text.assemble(more, " · " if more and self.note else "", self.note)
        caption(self.box, self.heading, note)

    def close(self) -> bool:
        """Close the dialog, and return whether it was still open."""
        if self.app.screen is not self:
            return False
        self.app.pop_screen()
        self.base.delay_keys()
        return True


class Choose(Dialog):
    """A dialog that calls `then` with the chosen hint's action. Escape closes it with no choice."""

    def __init__(
        self,
        title: str,
        body: Sequence[Paragraph],
        hints: Sequence[Hint],
        then: AnswerHandler,
        *,
        escape: str = "Cancel",
        unasked: bool = False,
        classes: str = "",
    ) -> None:
        super().__init__(title, body, [*hints, Hint("esc", escape, CLOSE)], classes)
        self._then = then
        self._unasked = unasked  # it came up by itself, so perhaps while the person types

    def on_mount(self) -> None:
        if self._unasked:
            self.base.delay_keys()

    async def take_key(self, event: events.Key) -> bool:
        chosen = (hint.action for hint in self.hints.hints if is_key(event, hint.key))
        action = CLOSE if event.key == "escape" else next(chosen, None)
        if action is not None:
            await self.do(action)
        return action is not None

    async def do(self, action: str) -> None:
        if (not self._unasked or self.base.takes_keys) and self.close() and action != CLOSE:
            await self._then(action)


def confirm(title: str, body: Sequence[Paragraph], yes: str, then: AnswerHandler) -> Choose:
    hints = [Hint("y", yes, "yes", "yellow"), Hint("n", "No", CLOSE)]
    dialog = Choose(title, body, hints, then, classes="-asking")
    dialog.hints.hints.pop()
    return dialog


class Viewer(Page, ModalScreen[None]):
    """A long text on the whole screen: a diff, a prompt, a check's output."""

    def __init__(self, title: str, body: Sequence[Paragraph], *, at_end: bool = False) -> None:
        super().__init__()
        self._heading = Text(one_line(title, 200))
        self.reader = TextReader(body)
        self.reader.add_class("pane")
        self.reader.following = self.reader.follows_at_end = at_end
        self.footer = Footer()

    def compose(self) -> ComposeResult:
        assert self.footer
        keys = self.base.keys
        self.footer.hints = [
            Hint("esc", "close", CLOSE),
            Hint("↑↓", "scroll", ""),
            Hint(keys["search"], "search", "search"),
            Hint(keys["copy"], "copy", "copy"),
        ]
        yield self.reader
        yield self.footer

    def on_mount(self) -> None:
        self.set_focus(self.reader)
        self.annotate("")

    def annotate(self, note: str) -> None:
        caption(self.reader, self._heading, Text.assemble((note, "bold yellow")))

    async def take_key(self, event: events.Key) -> bool:
        keys = self.base.keys
        if event.key == "escape" or is_key(event, keys["quit"]):
            action: str | None = CLOSE
        else:
            action = next((name for name in ("search", "copy") if is_key(event, keys[name])), None)
        if action:
            await self.do(action)
        return action is not None

    async def do(self, action: str) -> None:
        assert self.footer
        if action == "search":
            self.footer.search(self.reader.find, self.reader.needle)
        elif action == "copy":
            self.copy(self.reader.copyable)
        elif action == CLOSE and self.app.screen is self:
            self.app.pop_screen()
            self.base.delay_keys()
