"""The main screen: the header, the four panes and the footer, and what each key does there."""

from __future__ import annotations

import asyncio
from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.geometry import Region, Size
from textual.widget import Widget

from tui_loop.protocol import controls as ct
from tui_loop.ui.tui import commands
from tui_loop.ui.tui.approvals import ApprovalsPane
from tui_loop.ui.tui.base import Page
from tui_loop.ui.tui.checks import ChecksPane
from tui_loop.ui.tui.control_keys import RunActions
from tui_loop.ui.tui.dialogs import Choose
from tui_loop.ui.tui.earlier import EarlierRuns
from tui_loop.ui.tui.header import Header, status
from tui_loop.ui.tui.hints import Footer, Hint, is_key
from tui_loop.ui.tui.layout import arrange
from tui_loop.ui.tui.paragraphs import as_text
from tui_loop.ui.tui.plan import PlanPane
from tui_loop.ui.tui.questions import ScreenQuestions
from tui_loop.ui.tui.run_app import RunApp
from tui_loop.ui.tui.session import SessionPane
from tui_loop.ui.tui.trail import ItemHistory
from tui_loop.ui.tui.view_keys import ItemViews

_HEADER, _FOOTER = 2, 1  # rows


class Dashboard(Page):
    footer: Footer

    def __init__(self, app: RunApp) -> None:
        super().__init__()
        self._app = app
        self._state = state = app.state
        self.header = Header(state)
        self.plan = PlanPane(state)
        self.session = SessionPane(state, app.keys["follow"])
        self.checks = ChecksPane(state, app.keys["output"])
        self.approvals = ApprovalsPane(state, app.keys)
        self.footer = app.footer
        self.asking = ScreenQuestions(app)
        self._steering = RunActions(app)
        self._viewing = ItemViews(app)
        self.zoomed = False
        self._panes: list[Widget] = [self.plan, self.session, self.checks, self.approvals]
        self._regions: dict[str, Region] = {}
        self._lane = ""
        self._offered: object = None  # the approval that was shown when the palette opened
        self._records = EarlierRuns(app.client.folder)
        self._earlier: tuple[object, ItemHistory | None] = None, None

    def compose(self) -> ComposeResult:
        self._arrange()
        yield self.header
        yield from self._panes
        yield self.footer

    def on_mount(self) -> None:
        self.set_focus(self.plan)
        self.update()

    @property
    def pane(self) -> Widget:
        """The pane that has the focus."""
        if self.focused is self.approvals.reader:
            return self.approvals
        return self.focused if self.focused in self._panes and self.focused else self.plan

    @property
    def _watchable(self) -> list[str]:
        failed = self._state.view.failure
        return list(dict.fromkeys([*self._state.view.lanes, *([failed.item] if failed else [])]))

    @property
    def watched(self) -> str:
        """The running item that is followed: it stays the same for as long as it runs."""
        if self._lane not in (watchable := self._watchable):
            self._lane = next(iter(watchable), self._state.view.latest)
        return self._lane

    @property
    def target(self) -> str:
        """The item that the keys act on."""
        return (self.watched if self.plan.following else "") or self.plan.selected

    @property
    def shows_log(self) -> bool:
        return self.plan.following and len(self._watchable) < 2

    def update(self) -> None:
        state, question = self._state, self.approvals.question
        self.header.update(status(state))
        self.plan.update(self.watched)
        item = None if self.shows_log else self.target
        earlier = None if self.plan.following else self._earlier_history(self.target)
        self.session.update(item, earlier, self.watched, self.plan.children_of(item))
        trails = [state.log] if item is None else self._trails()
        checked = next((trail for trail in trails if trail.checks), ItemHistory())
        self.checks.update(checked, of_one_item=not self.plan.following)
        self.approvals.update(self.target)
        if self.approvals.question and self.approvals.question is not question:
            self._app.delay_keys()
        self.footer.show(self._hints())
        self._arrange()

    def _earlier_history(self, name: str) -> ItemHistory | None:
        """Return the item's history from the records. It is None until a thread has read them."""
        item, forgotten = self._state.view.items.get(name), name not in self._state.trails

        async def read() -> None:
            await asyncio.sleep(0.08)  # the cursor may only be passing through
            assert item
            trail = await asyncio.to_thread(self._records.trail, item, this_run_too=forgotten)
            self._earlier = key, trail if trail.paragraphs else None
            self._app.changed()

        if self._earlier[0] != (key := (name, forgotten)):
            self._earlier = key, None
            self.workers.cancel_group(self, "earlier")
            if item and not item.group:
                self.run_worker(read, group="earlier", exit_on_error=False)  # type: ignore[arg-type]
        return self._earlier[1]

    def _trails(self) -> list[ItemHistory]:
        """Return the histories of the item that the keys act on, the latest first."""
        state, target = self._state, self.target
        item = state.view.items.get(target)
        if item and item.parent and state.view.traits.children_share_history:
            target = item.parent
        trail = state.trails.get(target) if target else state.log
        return [each for each in (trail, None if self.plan.following else self._earlier[1]) if each]

    def _arrange(self) -> None:
        size = Size(self.app.size.width, max(self.app.size.height - _HEADER - _FOOTER, 1))
        if self.zoomed:
            regions = {self.pane.id or "": size.region}
        else:
            approvals, checks = self.approvals, len(self.checks.checks)
            regions = arrange(
                size,
                checks,
                approvals.is_waiting,
                approvals.rows_needed,
                has_output=self.checks.has_output,
            )
        if regions != self._regions:
            self._regions = regions
            for pane in self._panes:
                pane.display = pane.id in regions
                if region := regions.get(pane.id or ""):
                    pane.styles.offset = region.x, region.y + _HEADER
                    pane.styles.width, pane.styles.height = region.size
            self.call_after_refresh(self._app.changed)

    def _hints(self) -> list[Hint]:
        state, keys = self._state, self._app.keys
        names = ["retry", "skip", "describe", "pause", "message", "diff", "zoom", "search"]
        if state.view.plan:
            names += ["add", "edit", "tick"]
        names += ["output", "prompt", "log", "copy", "next_pane", "palette"]
        if state.view.ended:
            names = ["answer", "diff", "output", "prompt", "log", "search", "zoom", "next_pane"]
        elif self.pane is self.session:
            names = list(dict.fromkeys(["search", "copy", "prompt", "log", "diff", "zoom", *names]))
        elif self.pane is self.checks:
            names = list(dict.fromkeys(["output", "zoom", *names]))
        if len(self._watchable) > 1:
            names.insert(0, "next_job")
        labels = {
            "answer": "summary",
            "pause": "go on" if state.view.pausing else "pause",
            "search": "filter" if self.pane is self.plan else "search",
            "zoom": "unzoom" if self.zoomed else "zoom",
            "next_pane": "pane",
            "next_job": "next job",
            "palette": "commands",
        }
        hints = [Hint(keys[name], labels.get(name, name), name) for name in names if keys[name]]
        return [*hints, Hint(keys["help"], "help", "help"), Hint(keys["quit"], "quit", "quit")]

    def on_resize(self) -> None:
        self.update()

    def on_descendant_focus(self) -> None:
        self.update()

    def on_screen_resume(self) -> None:
        self._app.changed()

    def on_menu_moved(self) -> None:
        self.update()

    async def on_menu_chosen(self) -> None:
        if self.pane is self.checks:
            await self.do("output")
        else:
            self._focus(self.session)

    async def take_key(self, event: events.Key) -> bool:
        offered = [(h.action, h.key) for h in self.approvals.hints.hints if "option:" in h.action]
        bound = [*offered, *self._app.keys.items(), ("back", "escape")]
        if self.pane is self.approvals:
            bound.append(("answer", "enter"))
        action = next((action for action, key in bound if is_key(event, key)), None)
        if action:
            await self.do(action)
        return action is not None

    async def do(self, action: str) -> None:
        if self.app.screen is not self:
            return
        self._app.client.send(ct.PersonIsBack())
        steering, viewing = self._steering, self._viewing
        kind, _, argument = action.partition(":")
        target = self.target
        match kind:
            case "retry" | "skip":
                await steering.steer(ct.Steer(kind, target))
            case "tick":
                await steering.tick(target)
            case "describe":
                await steering.describe(target)
            case "message" | "add" | "pause" | "quit":
                await getattr(steering, kind)()
            case "edit":
                steering.edit()
            case "mode":
                await steering.send(ct.SetApproval(argument), f"The mode is now {argument}.")
            case "option" | "approve" | "deny" | "allow":
                await self._approve(argument or kind)
            case "answer":
                await self.asking.reopen()
            case "diff":
                await viewing.diff(target, self._trails())
            case "output":
                await viewing.output(self.checks.of_interest)
            case "prompt" | "log":
                await viewing.session_file(kind, self._trails())
            case "help":
                body = list(commands.help_text(self._app.keys))
                await self.app.push_screen(Choose("Keys", body, [], self.do, escape="Close"))
            case _:
                self._navigate(kind)
        self.update()

    async def _approve(self, option: str) -> None:
        question = self.approvals.question
        if question is None:
            self._app.say("No call is waiting for approval.")
        elif not self.approvals.display:  # nothing is approved unseen
            self.zoomed = False
            self._app.delay_keys()
        elif self._app.takes_keys:
            await self.asking.choose(question, option)
        else:
            self._app.say("That came too soon to be an answer to this call. Press it again.")

    def _navigate(self, action: str) -> None:
        pane = self.pane
        reader = self.approvals.reader if pane is self.approvals else self.session
        match action:
            case "next_pane" | "previous_pane":
                step = 1 if action == "next_pane" else -1
                self._focus(self._panes[(self._panes.index(pane) + step) % len(self._panes)])
            case "next_job" | "previous_job":
                lanes, step = self._watchable, 1 if action == "next_job" else -1
                if self.watched in lanes:
                    self._lane = lanes[(lanes.index(self.watched) + step) % len(lanes)]
                self._follow()
            case "zoom":
                self.zoomed = not self.zoomed
            case "back" if self.zoomed:
                self.zoomed = False
            case "back" | "follow":
                if self._state.view.failure:
                    self._lane = self._state.view.failure.item
                self._follow()
            case "search":
                searched = self.plan if pane is self.plan else reader
                self.footer.search(searched.find, searched.needle)
            case "copy":
                check = self.checks.of_interest if pane is self.checks else None
                self.copy(check.output if check else as_text(reader.paragraphs))
            case "theme":
                self.app.theme = "light" if self.app.current_theme.dark else "dark"
            case "themes":
                self.app.search_themes()
            case "palette":
                self._open_palette()

    def _focus(self, pane: Widget) -> None:
        pane.display = True
        self.set_focus(self.approvals.reader if pane is self.approvals else pane, False)

    def _follow(self) -> None:
        self.plan.follow()
        self.session.find("")
        self.session.following = True
        self.session.on_resize()

    def _open_palette(self) -> None:
        from textual.command import SimpleCommand

        keys, started = self._app.keys, self._state.view.started
        entries = {
            action: meaning
            for group in commands.GROUPS.values()
            for action, meaning in group.items()
        }
        del entries["palette"]
        entries["themes"] = "Choose a theme"
        if started and started.traits.has_approval_modes:
            entries = {
                f"mode:{n}": meaning for n, meaning in commands.SUPERVISION.items()
            } | entries
        listed = [
            SimpleCommand(
                f"{meaning:45}{keys.get(action, ''):>10}",
                partial(self._from_palette, action),
            )
            for action, meaning in entries.items()
        ]
        self._offered = self.approvals.question
        self.app.search_commands(listed, placeholder="Type to find a command")

    async def _from_palette(self, action: str) -> None:
        if action in ("approve", "deny", "allow") and self._offered is not self.approvals.question:
            self._app.say("Another call is waiting now. Look at it first.", "yellow")
        else:
            await self.do(action)
