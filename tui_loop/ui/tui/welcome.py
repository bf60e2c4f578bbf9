"""What a folder with no plan shows: three ways to begin."""

from __future__ import annotations

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.screen import Screen
from textual.widget import Widget

from tui_loop.config import screen as config
from tui_loop.text import one_line
from tui_loop.ui.tui.base import BaseApp, Page
from tui_loop.ui.tui.hints import Footer, Hint, is_key
from tui_loop.ui.tui.paragraphs import BLANK, MUTED, Paragraph
from tui_loop.ui.tui.reader import Reader
from tui_loop.ui.tui.rows import Menu, caption

_CHOICES = (
    ("d", "demo", "Watch the demo", "a scripted agent; needs no account"),
    ("i", "init", "Start a plan", "writes PLAN.md and tui-loop.toml"),
    ("g", "draft", "Draft from a goal", "your agent proposes the plan"),
    ("q", "", "Quit", ""),
)


class _Choices(Menu):
    def on_mount(self) -> None:
        self.set_count(len(_CHOICES))

    def row(self, index: int) -> Text:
        key, _, name, meaning = _CHOICES[index]
        return Text.assemble((f" {key}  ", "bold blue"), (f"{name:20}", "bold"), (meaning, MUTED))

    def on_click(self, event: events.Click) -> None:
        event.chain = 2  # these are buttons: one click chooses


class WelcomePage(Page):
    def __init__(self, folder: str) -> None:
        super().__init__()
        where = folder if len(folder) <= 38 else f"…{folder[-37:]}"
        self._text = Reader(
            [
                Paragraph("Your coding agent works through a checklist, unattended.", "bold"),
                Paragraph("Only what passes your checks is committed."),
                BLANK,
                Paragraph("Split text into words", MUTED, "  ✓ ", "green"),
                Paragraph("Rank the most common words", "", "  ◐ ", "blue"),
                Paragraph("Write the README", "", "  ○ "),
                BLANK,
                Paragraph(f"There is no PLAN.md in {one_line(where)}.", MUTED),
            ]
        )
        self._text.can_focus = False
        self._choices = _Choices()
        self._box = Widget(classes="pane -focused")
        self.footer = Footer([Hint("↑↓", "move", ""), Hint("enter", "choose", "")])

    def compose(self) -> ComposeResult:
        assert self.footer
        with self._box:
            yield self._text
            yield self._choices
        yield self.footer

    def on_mount(self) -> None:
        caption(self._box, Text("tui-loop"))
        self.set_focus(self._choices)

    async def on_menu_chosen(self) -> None:
        await self._choose(_CHOICES[self._choices.cursor][1])

    async def take_key(self, event: events.Key) -> bool:
        for key, command, *_ in (*_CHOICES, ("escape", "")):
            if is_key(event, key):
                await self._choose(command)
                return True
        return False

    async def _choose(self, command: str) -> None:
        async def draft(goal: str) -> None:
            self.app.exit(("draft", goal))

        if command != "draft":
            self.app.exit((command, ""))
            return
        from tui_loop.ui.tui.writing import Write

        advice = Paragraph(
            "The agent reads the project and proposes a plan for you to accept.", MUTED
        )
        await self.app.push_screen(
            Write("What do you want to build?", [advice], draft, verb="Draft")
        )


class Welcome(BaseApp[tuple[str, str]]):
    """Gives the chosen command, or "", and the goal for a draft."""

    def __init__(self, settings: config.Screen, folder: str) -> None:
        super().__init__(settings)
        self._folder = folder

    def get_default_screen(self) -> Screen[None]:
        return WelcomePage(self._folder)

    def signalled(self, number: int) -> None:
        self.exit(return_code=128 + number)

    def on_mount(self) -> None:
        self.catch_signals()
