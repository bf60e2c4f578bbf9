"""The dialog that takes text. It is a module apart because a text area is slow to import."""

from __future__ import annotations

from collections.abc import Sequence

from textual import events
from textual.app import ComposeResult
from textual.widgets import TextArea

from tui_loop.text import clean
from tui_loop.ui.tui.base import AnswerHandler
from tui_loop.ui.tui.dialogs import CLOSE, Dialog
from tui_loop.ui.tui.hints import Hint, Hints
from tui_loop.ui.tui.paragraphs import Paragraph

_SEND = "send"


class _Field(TextArea):
    """A text area that handles Enter itself, so that all that was typed before has arrived."""

    send_keys: tuple[str, ...] = ()

    async def _on_key(self, event: events.Key) -> None:
        if event.key in (*self.send_keys, "escape"):
            self.post_message(Hints.Clicked(CLOSE if event.key == "escape" else _SEND))
        elif event.key in ("ctrl+j", "shift+enter"):
            self.insert("\n")
        else:
            return
        event.stop()
        event.prevent_default()

    async def _on_paste(self, event: events.Paste) -> None:
        event.text = clean(event.text)


class Write(Dialog):
    """A dialog for text.

    Enter sends; but in a `draft`, which is there to be edited, it starts a line.
    """

    stop_keys = ("ctrl+c",)  # Ctrl-Z undoes

    def __init__(
        self,
        title: str,
        body: Sequence[Paragraph],
        then: AnswerHandler,
        *,
        draft: str = "",
        verb: str = "Send",
        may_be_empty: bool = False,
    ) -> None:
        hints = [Hint("enter", verb, _SEND), Hint("ctrl+j", "New line", "")]
        if draft:
            hints = [Hint("ctrl+s", verb, _SEND)]
        super().__init__(title, body, [*hints, Hint("esc", "Cancel", CLOSE)])
        self._then = then
        self._may_be_empty = may_be_empty
        self._name_of_draft = title + draft
        self.field = _Field(clean(draft), highlight_cursor_line=False)
        self.field.cursor_blink = False
        self.field.send_keys = ("ctrl+s",) if draft else ("ctrl+s", "enter")
        self._lines = max(draft.count("\n") + 2, len(draft) // 60, 8) if draft else 3
        self.reader.can_focus = False

    def extras(self) -> ComposeResult:
        yield self.field

    def on_mount(self) -> None:
        if unsent := self.base.drafts.get(self._name_of_draft):
            self.field.text = unsent
            self.field.move_cursor(self.field.document.end)
        self.set_focus(self.field)

    def on_resize(self) -> None:
        self.extra_rows = max(min(self._lines, self.app.size.height - 12), 1) + 2
        self.field.styles.height = self.extra_rows

    async def take_key(self, event: events.Key) -> bool:
        """Page through a text above the field that is too long to show at once."""
        if event.key not in ("pageup", "pagedown") or not self.reader.max_scroll_y:
            return False
        self.reader.action_page(-1 if event.key == "pageup" else 1)
        return True

    async def do(self, action: str) -> None:
        text = self.field.text.strip()
        if not action or (action == _SEND and not text and not self._may_be_empty):
            return
        if self.close():
            self.base.drafts[self._name_of_draft] = text
            if action == _SEND and await self._then(text) is not False:
                del self.base.drafts[self._name_of_draft]
