"""The history screen: every project's runs, and the keys that act on one."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.screen import Screen

from tui_loop import errors
from tui_loop.config import screen as config
from tui_loop.records.rows import Row
from tui_loop.text import plural
from tui_loop.ui import history
from tui_loop.ui.tui.base import Page
from tui_loop.ui.tui.chooser import Chooser
from tui_loop.ui.tui.dialogs import Viewer, confirm
from tui_loop.ui.tui.hints import Footer, Hint, Hints, is_key
from tui_loop.ui.tui.history_list import RunList, about
from tui_loop.ui.tui.paragraphs import as_text, facts, plain, prose
from tui_loop.ui.tui.reader import TextReader
from tui_loop.ui.tui.rows import caption

Resumed = tuple[Row, list[str] | None]  # a run, and the arguments that carry it on; None attaches

_REFRESH = 5  # seconds
_IF_OVER = {"resume": "resume", "resume_with_message": "message"}  # each action's label
_ALWAYS = {action: action for action in ("rename", "pin", "archive", "export")}


class HistoryPage(Page):
    DEFAULT_CSS = """
    HistoryPage RunList { height: 1fr; }
    HistoryPage #about { height: 25%; min-height: 6; max-height: 12; }
    HistoryPage #actions { padding: 0 1; }
    """

    def __init__(self, search: str, archived: bool) -> None:
        super().__init__()
        self.runs = RunList(classes="pane")
        self._all = history.read()
        self._search, self._archived = search, archived
        self._about = TextReader(id="about")
        self._about.add_class("pane")
        self._about.can_focus = False
        self._actions = Hints()
        self._actions.id = "actions"
        self.footer: Footer = Footer(pinned=1)

    def compose(self) -> ComposeResult:
        yield from (self.runs, self._about, self._actions, self.footer)

    def on_mount(self) -> None:
        self.set_focus(self.runs)
        self._show()
        self.set_interval(_REFRESH, self._reload)

    async def _reload(self) -> None:
        self._all = await asyncio.to_thread(history.read)
        self._show()

    def _show(self) -> None:
        rows = history.shown(self._all, self._search, archived=self._archived)
        self.runs.show(rows, "No run matches." if self._search else "No run is on record yet.")
        waiting = sum(row.needs_you for row in rows)
        note = Text()
        if self._search:
            note.append(f"/{self._search} · ", "yellow")
        if waiting:
            need = "needs" if waiting == 1 else "need"
            note.append(f"{waiting:,} {need} you · ", "bold yellow")
        note.append(plural(len(rows), "run"))
        caption(self.runs, Text("History"), note)
        keys, verb = self.base.keys, "hide" if self._archived else "show"
        self.footer.show(
            [
                Hint("↑↓", "move", ""),
                Hint(keys["search"], "search", "search"),
                Hint(keys["delete"], "delete", "delete"),
                Hint(keys["show_archived"], f"{verb} archived", "show_archived"),
                Hint(keys["quit"], "quit", "quit"),
            ]
        )
        self.on_menu_moved()

    def on_menu_moved(self) -> None:
        row = self.runs.selected
        first, more = ("attach", {"open": "open"}) if row and row.is_live else ("open", _IF_OVER)
        others = (Hint(self.base.keys[name], text, name) for name, text in (more | _ALWAYS).items())
        self._actions.show([Hint("enter", first, first), *others])
        self._about.show(list(about(row)) if row else [])
        caption(self._about, Text(facts(row.id, row.info.branch) if row else ""))

    async def on_menu_chosen(self) -> None:
        await self.do(self._actions.hints[0].action)

    def _find(self, words: str, step: int) -> str:
        if words != self._search:
            self._search = words
            self._show()
        self.runs.action_move(step)
        return f"{self.runs.found:,} found" if words else ""

    async def take_key(self, event: events.Key) -> bool:
        on_enter = self._actions.hints[0].action
        keys = (*self.base.keys.items(), (on_enter, "enter"), ("back", "escape"))
        action = next((action for action, key in keys if is_key(event, key)), "")
        await self.do(action)
        return bool(action)

    async def do(self, action: str) -> None:
        row = self.runs.selected
        if action == "back" and self._search:
            self._find("", 0)
        elif action in ("quit", "back"):
            self.app.exit()
        elif action == "search":
            self.footer.search(self._find, self._search)
        elif action == "copy":
            self.copy(as_text(self._about.paragraphs))
        elif action == "show_archived":
            self._archived = not self._archived
            self._show()
        elif action and row:
            await self._guarded(partial(self._begin, row), action)

    async def _guarded(self, work: Callable[[str], Awaitable[None]], text: str) -> None:
        try:
            await work(text)
        except (errors.Stop, OSError) as error:
            stop = errors.explain(error) if isinstance(error, OSError) else error
            self.footer.say(str(stop), "red")

    async def _begin(self, row: Row, action: str) -> None:
        """Ask for what the action needs, if anything, and then do it."""
        then = partial(self._guarded, partial(self._apply, row, action))
        if action == "delete":
            text = f"{row.title}\n\nIts record goes to the trash. Its branch and commits stay."
            await self.app.push_screen(confirm("Delete this run?", plain(text), "Delete", then))
        elif action in ("rename", "resume_with_message"):
            from tui_loop.ui.tui.text_dialog import Write

            if action == "rename":
                body = plain(f"{row.title}\nAn empty name brings back the run's own.")
                dialog = Write("Rename", body, then, verb="Rename", may_be_empty=True)
            else:
                history.resume_arguments(row, action)  # refuse before anything is typed
                dialog = Write("Resume with a message to the Planner", plain(row.title), then)
            await self.app.push_screen(dialog)
        else:
            await then("")

    async def _apply(self, row: Row, action: str, text: str) -> None:
        if action == "attach":
            return self.app.exit((row, None))
        if action in _IF_OVER:
            return self.app.exit((row, history.resume_arguments(row, text)))
        if action in ("open", "export"):
            return await self._report(row, to_file=action == "export")
        if action == "rename":
            history.rename(row, text)
        elif action == "pin":
            history.pin(row, not row.pinned)
        elif action == "archive":
            history.archive(row, not row.marks.archived)
            self.footer.say("Archived." if row.marks.archived else "Out of the archive.")
        else:
            await asyncio.to_thread(history.delete, row)
            self.footer.say("The record is in the trash.")
        return await self._reload()

    async def _report(self, row: Row, *, to_file: bool) -> None:
        from tui_loop.ui.history_report import report
        from tui_loop.ui.markdown import IN_A_FILE, ON_SCREEN

        text = await asyncio.to_thread(report, row, IN_A_FILE if to_file else ON_SCREEN)
        if to_file:
            path, copy = Path(f"tui-loop-{row.id}.md"), 1
            while os.path.lexists(path):
                path = Path(f"tui-loop-{row.id}-{(copy := copy + 1)}.md")
            path.write_text(text, encoding="utf-8")
            self.footer.say(f"Wrote {path} in this folder.", "green")
        else:
            await self.app.push_screen(Viewer(row.title, list(prose(text))))


class HistoryApp(Chooser[Resumed]):
    DEFAULT_KEYS = config.HISTORY_KEYS

    def __init__(self, settings: config.Screen, search: str = "", archived: bool = False) -> None:
        super().__init__(settings)
        self.page = HistoryPage(search, archived)

    def get_default_screen(self) -> Screen[None]:
        return self.page


def browse(settings: config.Screen, search: str, *, archived: bool) -> Resumed | None:
    app = HistoryApp(settings, search, archived)
    return app.choice("'tui-loop history --no-tui' prints a table.")
