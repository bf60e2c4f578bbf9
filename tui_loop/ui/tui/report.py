"""The report screen: go through the tasks, read each diff, and mark it or act on it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Container
from textual.screen import Screen
from textual.widgets import Static

from tui_loop import errors
from tui_loop.config import screen as config
from tui_loop.protocol.events import UNDO
from tui_loop.records import run_groups
from tui_loop.text import one_line
from tui_loop.ui.report.loading import review_mark
from tui_loop.ui.report.model import Report, TaskReport
from tui_loop.ui.report.points import by_need, headline
from tui_loop.ui.tui.base import Page
from tui_loop.ui.tui.chooser import Chooser
from tui_loop.ui.tui.coloured_diff import coloured_diff
from tui_loop.ui.tui.dialogs import Viewer, confirm
from tui_loop.ui.tui.hints import Footer, Hint, is_key
from tui_loop.ui.tui.paragraphs import MUTED, Paragraph, as_text, plain
from tui_loop.ui.tui.reader import TextReader
from tui_loop.ui.tui.report_list import TaskList, about
from tui_loop.ui.tui.rows import caption

_SIDE_BY_SIDE_FROM = 130  # columns
_COMMANDS = ("undo", "revise", "redo", "redo_from_kept", "accept")


class TaskCommand(NamedTuple):
    """What the person wants done with a task. The screen ends, and the command runs."""

    item: str
    arguments: list[str]


class ReportPage(Page):
    DEFAULT_CSS = """
    ReportPage #headline { height: 2; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
    ReportPage #panes { height: 1fr; }
    ReportPage TaskList { height: 35%; }
    ReportPage #task { height: 1fr; }
    ReportPage.-wide #panes { layout: horizontal; }
    ReportPage.-wide TaskList { width: 40%; height: 1fr; }
    ReportPage.-wide #task { width: 1fr; }
    """

    def __init__(
        self,
        report: Report,
        state_dir: Path,
        patch_of: Callable[[TaskReport], Awaitable[str]],
        start_at: str,
    ) -> None:
        super().__init__()
        self._report, self._state_dir, self._patch_of = report, state_dir, patch_of
        self.tasks = TaskList(classes="pane")
        self.tasks.tasks = [*by_need(report), *report.other_commits]
        items = [task.item for task in self.tasks.tasks]
        self.tasks.cursor = items.index(start_at) if start_at in items else 0
        self.reader = TextReader(id="task")
        self.reader.add_class("pane")
        self.footer: Footer = Footer(pinned=1)

    def compose(self) -> ComposeResult:
        said = one_line(self._report.closing_message, 300)
        lines = Text.assemble((headline(self._report), "bold"), "\n", (said, MUTED))
        yield Static(lines, id="headline")
        yield Container(self.tasks, self.reader, id="panes")
        yield self.footer

    async def on_mount(self) -> None:
        self.on_resize()
        self.set_focus(self.tasks)
        self.tasks.set_count(self.tasks.choices)
        self.call_after_refresh(lambda: self.tasks.place(self.tasks.cursor))  # scrolls to it
        await self.on_menu_moved()

    def on_resize(self) -> None:
        self.set_class(self.app.size.width >= _SIDE_BY_SIDE_FROM, "-wide")

    async def on_menu_moved(self) -> None:
        task = self.tasks.selected
        self._show_keys(task)
        if task is None:
            return self.reader.show(plain("These runs worked on no task.", MUTED))
        self.reader.show(list(about(task)))
        caption(self.reader, Text(f"Task {task.label}" if task.label else "Commit"))
        self.run_worker(partial(self._add_diff, task), exclusive=True)  # type: ignore[arg-type]
        return None

    async def _add_diff(self, task: TaskReport) -> None:
        try:
            diff = list(coloured_diff(await self._patch_of(task)))
        except errors.Stop:
            diff = [Paragraph("git no longer has this change.", MUTED)]
        self.reader.show([*about(task), *diff])

    def _show_keys(self, task: TaskReport | None) -> None:
        keys, tasks = self.base.keys, [each for each in self.tasks.tasks if each.state != "open"]
        marked = sum(each.reviewed for each in tasks)
        caption(self.tasks, Text("Report"), Text(f"{marked:,} of {len(tasks):,} reviewed"))
        offered = (action for action in _COMMANDS if task and not _why_not(task, action))
        self.footer.show(
            [
                Hint(keys["reviewed"], "reviewed", "reviewed"),
                *(Hint(keys[action], action.replace("_", " "), action) for action in offered),
                Hint("enter", "open", "open"),
                Hint(keys["next_pane"], "scroll", "next_pane"),
                Hint(keys["search"], "search", "search"),
                Hint(keys["quit"], "quit", "quit"),
            ]
        )

    async def take_key(self, event: events.Key) -> bool:
        keys = (*self.base.keys.items(), ("open", "enter"), ("quit", "escape"))
        action = next((action for action, key in keys if is_key(event, key)), "")
        await self.do(action)
        return bool(action)

    async def on_menu_chosen(self) -> None:
        await self.do("open")

    async def do(self, action: str) -> None:
        task = self.tasks.selected
        if action == "quit":
            self.app.exit()
        elif action in ("next_pane", "previous_pane"):
            self.set_focus(self.reader if self.focused is self.tasks else self.tasks)
        elif action == "search":
            self.footer.search(self.reader.find, self.reader.needle)
        elif action == "copy":
            self.copy(as_text(self.reader.paragraphs))
        elif task and action == "open":
            await self._add_diff(task)
            await self.app.push_screen(Viewer(task.name, self.reader.paragraphs))
        elif task and action == "reviewed":
            self._toggle_reviewed(task)
        elif task and action:
            await self._ask_before(action, task)

    def _toggle_reviewed(self, task: TaskReport) -> None:
        mark = review_mark(self._report, task)
        try:
            run_groups.mark_reviewed(self._state_dir, mark, not task.reviewed)
        except (errors.Stop, OSError) as error:
            stop = errors.explain(error) if isinstance(error, OSError) else error
            return self.footer.say(str(stop), "red")
        task.reviewed = not task.reviewed
        return self.tasks.action_move(1 if task.reviewed else 0)

    async def _ask_before(self, action: str, task: TaskReport) -> None:
        live = "The run is not over. 'tui-loop stop' ends it." if self._report.is_live else ""
        if why := _why_not(task, action) or live:
            return self.footer.say(why, "yellow")
        name = one_line(task.name, 200)

        async def leave(note: str) -> None:
            target = task.standing.commit if task.standing and not task.in_plan else task.label
            arguments = [action.removesuffix("_from_kept"), target]
            if action == "redo_from_kept":
                arguments.append("--from-kept")
            if note and action not in ("undo", "accept"):
                arguments.append(f"--message={note}")
            self.app.exit(TaskCommand(task.item, arguments))

        if action == "undo":
            reopens = " and reopens its box" if task.in_plan else ""
            text = f"{name}\n\nA new commit reverts it{reopens}, if the checks pass."
            return await self.app.push_screen(
                confirm("Undo this task?", plain(text), "Undo", leave)
            )
        if action == "accept":
            text = f"{name}\n\nThe work that the judge refused is committed, if the checks pass."
            return await self.app.push_screen(
                confirm("Accept this task?", plain(text), "Accept", leave)
            )
        from tui_loop.ui.tui.text_dialog import Write

        if action == "revise":
            body = plain(f"{name}\nIts work stays. What should a follow-up commit change?")
            dialog = Write(f"Revise task {task.label}", body, leave, verb="Revise")
            return await self.app.push_screen(dialog)
        start = "It starts from its kept work. " if action == "redo_from_kept" else ""
        if task.standing:
            start = "Its commit is undone first. "
        body = plain(f"{name}\n{start}What should the session do otherwise?")
        dialog = Write(f"Redo task {task.label}", body, leave, verb="Redo", may_be_empty=True)
        return await self.app.push_screen(dialog)


def _why_not(task: TaskReport, action: str) -> str:
    """Return why the action does not apply to this task; nothing if it does."""
    if action in ("undo", "revise") and not task.standing:
        return f"This task has no commit to {action}."
    if not task.in_plan and (action != "undo" or task.item.startswith(UNDO)):
        return "This is no task of the plan as it is now."
    if action == "redo_from_kept" and (task.standing or not task.kept):
        return "This task has no kept work to start from."
    if action == "accept" and not task.can_be_accepted:
        return "This task has no work that the judge refused."
    return ""


class ReportApp(Chooser[TaskCommand]):
    DEFAULT_KEYS = config.REPORT_KEYS

    def __init__(
        self,
        settings: config.Screen,
        report: Report,
        state_dir: Path,
        patch_of: Callable[[TaskReport], Awaitable[str]],
        start_at: str = "",
    ) -> None:
        super().__init__(settings)
        self.page = ReportPage(report, state_dir, patch_of, start_at)

    def get_default_screen(self) -> Screen[None]:
        return self.page
