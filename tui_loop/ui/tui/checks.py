"""The Checks pane: a row for each check and, where there is room, its output or failing tests."""

from __future__ import annotations

from itertools import chain

from rich.text import Text

from tui_loop.protocol.events import OLD_CODE
from tui_loop.text import duration, last_lines, one_line
from tui_loop.ui.tui.paragraphs import MUTED, facts, lines_of, spinner, spread, timer, wrap
from tui_loop.ui.tui.rows import Menu, caption
from tui_loop.ui.tui.state import ScreenState
from tui_loop.ui.tui.trail import CHECK_LOOKS, ItemHistory, ShownCheck


class ChecksPane(Menu):
    def __init__(self, state: ScreenState, output_key: str) -> None:
        super().__init__(id="checks", classes="pane")
        self._state = state
        self._output_key = output_key
        self._trail = ItemHistory()
        self.checks: list[ShownCheck] = []
        self._preview: list[str] = []
        self._shown: object = None
        self._of_one_item = False

    @property
    def choices(self) -> int:
        return len(self.checks)

    @property
    def shows_cursor(self) -> bool:
        return self.has_focus

    @property
    def of_interest(self) -> ShownCheck | None:
        """The check under the cursor; from another pane, the one that runs or has failed."""
        if self.has_focus and self.checks:
            return self.checks[self.cursor]
        with_output = [check for check in reversed(self.checks) if check.output]
        running = (check for check in with_output if check.status == "running")
        failed = (check for check in self.checks if check.status == "failed")
        return next(chain(running, failed, with_output), self._trail.failure)

    def update(self, trail: ItemHistory, *, of_one_item: bool) -> None:
        self._of_one_item = of_one_item
        self._trail, self.checks = trail, list(trail.checks.values())
        self.cursor = max(min(self.cursor, len(self.checks) - 1), 0)
        shown = self.checks, self.of_interest, self.size, of_one_item
        if self._shown != shown:
            self._shown = shown
            self._preview = self._tail(self.size.height - len(self.checks) - 1)
            self.set_count(len(self.checks) + len(self._preview) or 1)
            busy = (n for n, c in enumerate(self.checks) if c.status in ("running", "failed"))
            if not self.has_focus:
                self.place(next(busy, 0))
        for index, check in enumerate(self.checks):
            if check.status == "running":
                self.refresh_row(index)
        item, attempt = trail.checked
        now = self._state.view.attempts.get(item)
        is_one_of_several = attempt > 1 or (attempt and now and now.number > 1)
        whose = facts(
            one_line(self._state.view.label_of(item), 24),
            is_one_of_several and f"attempt {attempt}",
        )
        title = Text.assemble("Checks", (f" · {whose}" if whose else "", "not bold"))
        failed = any(check.status == "failed" for check in self.checks)
        caption(self, title, Text(f"{self._output_key} output" if failed else ""))
        self.set_class(failed, "-failed")

    @property
    def has_output(self) -> bool:
        """Whether a check is printing, or has named failing tests."""
        return any(
            check.output
            if check.status == "running"
            else check.status == "failed" and check.failed_tests
            for check in self.checks
        )

    def _fitted(self, test: str) -> str:
        """Return the test's id, cut from the left: its end says more than its folder."""
        test, room = one_line(test, 1000), max(self.columns - 2, 2)
        return test if len(test) <= room else f"…{test[1 - room :]}"

    def _tail(self, room: int) -> list[str]:
        check = self.of_interest
        if room < 2 or not check or not check.output:
            return []
        heading = "" if check in self.checks else "An earlier failure:"
        if tests := check.failed_tests:
            rows = [f"✗ {self._fitted(test)}" for test in tests]
            if len(rows) > room:
                rows[room - 1 :] = ["… and more"]
            if check.scope == OLD_CODE:
                heading = "Failing without the change:"
            return [heading or "Failing tests:", *rows]
        lines = lines_of(last_lines(check.output, room))
        rows = [line[start:end] for line in lines for start, end in wrap(line, self.columns)]
        return [heading, *rows[-room:]]

    def row(self, index: int) -> Text:
        if not self.checks and not self._preview:
            if self._state.view.unchecked:
                return Text.assemble(("! No checks: work is committed unchecked.", "yellow"))
            words = "No check to show for this." if self._of_one_item else "No check has run yet."
            return Text.assemble((words, MUTED))
        if index >= len(self.checks):
            check = self.of_interest
            style = "" if check and check.status == "failed" else MUTED
            return Text.assemble((self._preview[index - len(self.checks)], style))
        check, now = self.checks[index], self._state.clock()
        glyph, colour = CHECK_LOOKS.get(check.status, (spinner(now), "cyan"))
        took = {"running": timer(now - check.began), "waiting": "not run"}
        instead = {"empty": "no tests", "stopped": "stopped", "excused": "excused"}
        scope = instead.get(check.status, check.scope)
        style = {"failed": "red", "waiting": MUTED}.get(check.status, "")
        left = Text.assemble((f"{glyph} ", colour), (one_line(check.command, 300), style))
        right = f"{one_line(scope, 10)} {took.get(check.status, duration(check.seconds)):>5}"
        return spread(left, Text.assemble((right, MUTED)), self.columns)
