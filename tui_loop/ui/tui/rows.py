"""Scrolling views that draw only the rows in sight, so that their length costs nothing."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

_captions: WeakKeyDictionary[Widget, object] = WeakKeyDictionary()


class LineWidget(Widget):
    """A widget that draws its own lines."""

    _base_style = Style()

    def render_lines(self, crop: Region) -> list[Strip]:
        self._base_style = self.rich_style  # slow to work out, so not for each line
        return super().render_lines(crop)

    def strip_of(self, text: Text) -> Strip:
        base, width = self._base_style, self.size.width
        if not text:
            return Strip.blank(width, base)
        return Strip(text.render(self.app.console)).apply_style(base).crop_extend(0, width, base)


def caption(widget: Widget, title: Text, subtitle: Text | None = None) -> None:
    """Set the words in a border. Setting them repaints the widget, so only a change does."""
    words = title.markup, subtitle.markup if subtitle else "", widget.app.theme
    if _captions.get(widget) != words:
        _captions[widget] = words
        widget.border_title, widget.border_subtitle = title, subtitle or None


class Rows(ScrollView, LineWidget, can_focus=True):
    BINDINGS = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("home,g", "move(-1000000000)"),
        Binding("end,G", "move(1000000000)"),
    ]

    count = 0

    @property
    def columns(self) -> int:
        """The width for text.

        The last column is always the scrollbar's, so text is wrapped only once.
        """
        return max(self.size.width - 1, 1)

    def row(self, index: int) -> Text:
        raise NotImplementedError

    def set_count(self, count: int) -> None:
        self.count = count
        # Assigning the size would lay the whole screen out again; only the scrollbar depends on it.
        self.set_reactive(Widget.virtual_size, Size(0, count))
        if self.is_mounted:
            self._scroll_update(self.virtual_size)
            if self.show_vertical_scrollbar:  # it was not told of moves while it was hidden
                self.vertical_scrollbar.position = self.scroll_y
        self.refresh()

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        return self.strip_of(self.row(index) if index < self.count else Text())

    def go_to(self, top: int) -> None:
        self.scroll_to(y=top, animate=False, force=True)

    def action_move(self, step: int) -> None:
        self.go_to(self.scroll_offset.y + step)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(self.size.height - 1, 1))


class Menu(Rows):
    """Rows with a cursor."""

    ALLOW_SELECT = False
    COMPONENT_CLASSES = {"menu--cursor"}
    BINDINGS = [Binding("enter", "choose")]

    class Moved(Message):
        """The person moved the cursor."""

    class Chosen(Message):
        """The person pressed Enter on a row, or clicked it twice."""

    cursor = 0

    @property
    def choices(self) -> int:
        return self.count

    @property
    def shows_cursor(self) -> bool:
        return True

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        if index != self.cursor or index >= self.choices or not self.shows_cursor:
            return super().render_line(y)
        style = self.get_component_rich_style("menu--cursor")
        text = self.row(index)
        strip = Strip(text.render(self.app.console)).apply_style(style)
        return strip.crop_extend(0, self.columns, style).crop_extend(
            0, self.size.width, self._base_style
        )

    def place(self, index: int) -> None:
        self.refresh_row(self.cursor)
        self.cursor = max(min(index, self.choices - 1), 0)
        margin = min(2, max(self.size.height - 1, 0) // 2)
        top = min(self.scroll_offset.y, self.cursor - margin)
        self.go_to(max(top, self.cursor + margin + 1 - self.size.height) if self.size else 0)
        self.refresh_row(self.cursor)

    def refresh_row(self, index: int) -> None:
        if 0 <= index - self.scroll_offset.y < self.size.height:
            self.refresh(Region(0, index - self.scroll_offset.y, self.size.width, 1))

    def moved(self) -> None:
        self.post_message(self.Moved())

    def action_move(self, step: int) -> None:
        self.place(self.cursor + step)
        self.moved()

    def action_choose(self) -> None:
        self.post_message(self.Chosen())

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and (index := offset.y + self.scroll_offset.y) < self.choices:
            self.cursor = index
            self.refresh()
            self.moved()
            if event.chain == 2:
                self.action_choose()
