"""The dialog that asks for a supervised task, its two models and its approval mode."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from rich.text import Text
from textual.app import ComposeResult
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Input, TextArea

from tui_loop.agents.choice import Choice
from tui_loop.config import screen as config
from tui_loop.config.supervise import Approval
from tui_loop.text import clean, one_line
from tui_loop.ui.tui.base import Page
from tui_loop.ui.tui.chooser import Chooser
from tui_loop.ui.tui.hints import Footer, Hint
from tui_loop.ui.tui.paragraphs import MUTED
from tui_loop.ui.tui.rows import Menu, caption

_MODES: tuple[Approval, ...] = get_args(Approval)
_MEANINGS = {
    "review": "you approve, edit or reject each instruction",
    "plan-first": "you approve one plan, and then it runs by itself",
    "auto": "it stops only for a question or a limit",
}
_HINTS = (
    Hint("ctrl+s", "start", "start"),
    Hint("tab", "next field", "next"),
    Hint("esc", "cancel", "cancel"),
)


@dataclass(frozen=True, slots=True)
class Form:
    text: str
    planner: Choice
    executor: Choice
    approval: Approval


class _Modes(Menu):
    def row(self, index: int) -> Text:
        mode, mark = _MODES[index], "●" if index == self.cursor else "○"
        return Text.assemble((f"{mark} ", "blue"), f"{mode:<11}", (_MEANINGS[mode], MUTED))


class TaskPage(Page):
    DEFAULT_CSS = """
    TaskPage { align: center middle; }
    TaskPage #form { width: 100%; max-width: 100; height: 100%; max-height: 28; }
    TaskPage #models { layout: horizontal; height: 3; }
    TaskPage #form TextArea { height: 1fr; scrollbar-size: 1 1; }
    TaskPage #form Input { width: 1fr; height: 3; background-tint: transparent; }
    TaskPage #approval { height: 5; }
    """
    BINDINGS = [
        ("ctrl+s", "do('start')"),
        ("escape", "do('cancel')"),
    ]

    def __init__(self, project: Path, form: Form) -> None:
        super().__init__()
        self._project, self._form = project, form
        self._text = TextArea(form.text, classes="pane", highlight_cursor_line=False)
        self._models = [Input(placeholder="the agent's own", classes="pane") for _ in range(2)]
        self._modes = _Modes(id="approval", classes="pane")
        self._text.cursor_blink = False
        for field in self._models:
            field.cursor_blink = False
        self.footer: Footer = Footer(_HINTS)

    def compose(self) -> ComposeResult:
        yield Widget(self._text, Widget(*self._models, id="models"), self._modes, id="form")
        yield self.footer

    def on_mount(self) -> None:
        form = self._form
        caption(self._text, Text(f"What should be done in {one_line(self._project.name)}?"))
        roles = {"Planner": form.planner, "Executor": form.executor}
        for field, (role, choice) in zip(self._models, roles.items(), strict=True):
            field.value = choice.model or ""
            caption(field, Text(f"{role}'s model ({choice.cli})"))
        caption(self._modes, Text("Approval"))
        self._modes.set_count(len(_MODES))
        self._modes.cursor = _MODES.index(form.approval)
        self.set_focus(self._text)

    def on_input_submitted(self) -> None:
        self.focus_next()

    async def on_menu_chosen(self) -> None:
        await self.do("start")

    async def action_do(self, action: str) -> None:
        """Do the action.

        It is a binding so that every character typed before it has reached its field.
        """
        await self.do(action)

    async def do(self, action: str) -> None:
        text = clean(self._text.text).strip()
        if action == "next":
            self.focus_next()
        elif action == "cancel":
            self.app.exit()
        elif not text:
            self.footer.say("Say what should be done first.", "yellow")
            self.set_focus(self._text)
        else:
            planner, executor = (
                replace(choice, model=one_line(field.value) or choice.model)
                for choice, field in zip(
                    (self._form.planner, self._form.executor), self._models, strict=True
                )
            )
            self.app.exit(Form(text, planner, executor, _MODES[self._modes.cursor]))


class TaskApp(Chooser[Form]):
    def __init__(self, settings: config.Screen, project: Path, form: Form) -> None:
        super().__init__(settings)
        self._project, self._form = project, form

    def get_default_screen(self) -> Screen[None]:
        return TaskPage(self._project, self._form)


def ask_for_task(settings: config.Screen, project: Path, form: Form) -> Form | None:
    """Show the dialog, and return the filled form; None if the person cancels."""
    return TaskApp(settings, project, form).choice("Give the task on the command line.")
