"""What a folder with no plan shows: three ways to begin, and other tools' plans."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.screen import Screen
from textual.widget import Widget

from tui_loop.config import screen as config
from tui_loop.text import one_line, plural
from tui_loop.ui.tui.base import BaseApp, Page
from tui_loop.ui.tui.hints import Footer, Hint, is_key
from tui_loop.ui.tui.paragraphs import BLANK, MUTED, Paragraph
from tui_loop.ui.tui.reader import TextReader
from tui_loop.ui.tui.rows import Menu, caption

_MOST_PLANS = 8  # as many as 24 rows hold
_NAMES_WIDTH = 24  # of a row's key and name
_FRAME_WIDTH, _FRAME_HEIGHT = 6, 4
_SAMPLE = (
    Paragraph("Split text into words", MUTED, "  ✓ ", "green"),
    Paragraph("Rank the most common words", "", "  ◐ ", "blue"),
    Paragraph("Write the README", "", "  ○ "),
    BLANK,
)


class _Start(NamedTuple):
    key: str
    command: str
    name: str
    meaning: str
    argument: str = ""


_ALWAYS = (
    _Start("d", "demo", "Watch the demo", "a scripted agent; needs no account"),
    _Start("i", "init", "Start a plan", "writes PLAN.md and tui-loop.toml"),
    _Start("g", "draft", "Draft from a goal", "your agent proposes the plan"),
    _Start("q", "", "Quit", ""),
)


def _starts(plans: Mapping[str, bool]) -> list[_Start]:
    found = []
    for number, (path, needs_import) in enumerate(list(plans.items())[:_MOST_PLANS], 1):
        command, name = ("import", "Import a task list") if needs_import else ("run", "Run a plan")
        found.append(_Start(str(number), command, name, one_line(path, 1000), path))
    return [*_ALWAYS[:-1], *found, _ALWAYS[-1]]


def _shortened(path: str, width: int) -> str:
    """Return the path without its middle. Its start names the tool, and its end the plan."""
    start = min(path.find("/") + 1, width // 3)
    return path if len(path) <= width else f"{path[:start]}…{path[start + 1 - width :]}"


def _found(count: int) -> list[Paragraph]:
    more = f"; the newest {_MOST_PLANS} are below" if count > _MOST_PLANS else ""
    return [Paragraph(f"Found {plural(count, 'other plan')}{more}.", MUTED)] if count else []


class _Choices(Menu):
    def __init__(self, starts: list[_Start]) -> None:
        super().__init__()
        self.starts = starts

    def on_mount(self) -> None:
        self.set_count(len(self.starts))
        self.styles.height = len(self.starts)

    def row(self, index: int) -> Text:
        key, _, name, meaning, path = self.starts[index]
        if path:
            meaning = _shortened(meaning, max(self.size.width - _NAMES_WIDTH - 1, 12))
        return Text.assemble((f" {key}  ", "bold blue"), (f"{name:20}", "bold"), (meaning, MUTED))

    def on_click(self, event: events.Click) -> None:
        event.chain = 2  # these are buttons: one click chooses


class WelcomePage(Page):
    def __init__(self, folder: str, plans: Mapping[str, bool]) -> None:
        super().__init__()
        where = folder if len(folder) <= 38 else f"…{folder[-37:]}"
        self._text = TextReader(
            [
                Paragraph("Your coding agent works through a checklist, unattended.", "bold"),
                Paragraph("Only what passes your checks is committed."),
                BLANK,
                *(() if plans else _SAMPLE),
                Paragraph(f"There is no PLAN.md in {one_line(where)}.", MUTED),
                *_found(len(plans)),
            ]
        )
        self._text.can_focus = False
        self._choices = _Choices(_starts(plans))
        self._box = Widget(classes="pane -focused")
        if plans:
            starts = self._choices.starts
            longest = max(len(start.meaning) for start in starts)
            self._box.styles.width = max(70, _FRAME_WIDTH + _NAMES_WIDTH + longest)
            self._box.styles.height = _FRAME_HEIGHT + 6 + len(starts)  # five lines and a gap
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
        await self._choose(self._choices.starts[self._choices.cursor])

    async def take_key(self, event: events.Key) -> bool:
        for start in (*self._choices.starts, _Start("escape", "", "", "")):
            if is_key(event, start.key):
                await self._choose(start)
                return True
        return False

    async def _choose(self, start: _Start) -> None:
        async def draft(goal: str) -> None:
            self.app.exit(("draft", goal))

        if start.command != "draft":
            self.app.exit((start.command, start.argument))
            return
        from tui_loop.ui.tui.text_dialog import Write

        advice = Paragraph(
            "The agent reads the project and proposes a plan for you to accept.", MUTED
        )
        await self.app.push_screen(
            Write("What do you want to build?", [advice], draft, verb="Draft")
        )


class Welcome(BaseApp[tuple[str, str]]):
    """The welcome app.

    It returns a command, or "", and its argument: a draft's goal, or a plan's path.
    """

    def __init__(
        self, settings: config.Screen, folder: str, plans: Mapping[str, bool] | None = None
    ) -> None:
        """Make the app.

        `plans` has the paths of other tools' plans, each with whether it must be imported.
        """
        super().__init__(settings)
        self._plans = plans or {}
        self._folder = folder

    def get_default_screen(self) -> Screen[None]:
        return WelcomePage(self._folder, self._plans)

    def signalled(self, number: int) -> None:
        self.exit(return_code=128 + number)

    def on_mount(self) -> None:
        self.catch_signals()
