"""The screen of a run: it repaints from the events that its client brings."""

from __future__ import annotations

import asyncio
import gc
import sys
import time
import traceback
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import PurePath

from textual.screen import Screen

from tui_loop import errors
from tui_loop.config.model import Config
from tui_loop.protocol import controls as ct
from tui_loop.protocol import events as ev
from tui_loop.protocol.client import Client
from tui_loop.ui.tui.dashboard import Dashboard
from tui_loop.ui.tui.driver import Driver
from tui_loop.ui.tui.header import status
from tui_loop.ui.tui.paragraphs import facts
from tui_loop.ui.tui.run_app import RunApp

_BATCH = 0.05  # seconds for which events gather before one repaint
_FLOOD, _FLOOD_BATCH = 100, 0.2  # after this many in one batch: nobody reads that fast


class LoopApp(RunApp):
    def __init__(
        self,
        client: Client,
        config: Config,
        *,
        passes_on: Collection[int] = (),
        clock: Callable[[], float] = time.time,
    ) -> None:
        """Make the screen.

        `passes_on` are the signals that stop the run; any other closes only this.
        """
        super().__init__(client, config, clock)
        self.dashboard = Dashboard(self)
        self.fault = ""  # what to tell the person, if the screen has failed
        self._passes_on = passes_on
        self._was_signalled = False
        self._due: asyncio.TimerHandle | None = None
        self._new_events = 0  # events since the last repaint
        self._batch = _BATCH
        self._ring = False
        self._new_notice: ev.Notice | None = None  # since the last repaint
        self._may_close = True  # by itself, when the run is stopped
        client.subscribe(self._on_event)

    def get_default_screen(self) -> Screen[None]:
        return self.dashboard

    def on_mount(self) -> None:
        # Textual makes tasks start eagerly, and the client was not written for that.
        asyncio.get_running_loop().set_task_factory(None)
        self.catch_signals()
        self.call_after_refresh(self._attend)
        self.set_interval(1, self.changed)
        self.changed()
        if self.complaint:
            self.say(self.complaint, "yellow")

    def _attend(self) -> None:
        self.client.send(ct.Attend(watching=True))
        self.client.send(ct.PersonIsBack())

    def skip_the_past(self) -> None:
        """Treat the events so far as old: they ring no bell, and do not close the screen."""
        view = self.client.view
        self._ring, self._new_notice, self._may_close = bool(view.questions), None, not view.ended

    def signalled(self, number: int) -> None:
        self._was_signalled = True
        if number in self._passes_on:
            self.stop_key_pressed(number)
        else:
            self.exit(return_code=128 + number)

    def stop_key_pressed(self, number: int) -> None:
        if self.client.view.ended:
            self.exit()
        else:
            self.client.send(ct.Interrupt(number))

    def _close_if_over(self) -> None:
        """Close when the run was stopped, or has failed with nothing to look at."""
        view = self.client.view
        if view.ended and self._may_close and not (self.editing and view.ended.code < 128):
            self._may_close = False
            is_empty = view.ended.code != errors.OK and not view.has_worked
            if view.stopping or self._was_signalled or is_empty:
                self.exit()

    def _on_event(self, event: ev.Event) -> None:
        if self.return_code is not None:
            return
        self._new_events += 1
        try:
            self.state(event)
        except Exception as error:  # a fault of the screen must not be raised inside the client
            self._handle_exception(error)
        if not isinstance(event, ev.Output):
            self._ring |= isinstance(event, ev.Asked)
            if isinstance(event, ev.Notice):
                self._new_notice = event
        self.changed()

    def changed(self) -> None:
        if self._due is None and self.is_running:
            self._due = asyncio.get_running_loop().call_later(
                self._batch, self.call_next, self.repaint
            )

    async def repaint(self) -> None:
        self._due = None
        self._close_if_over()
        if self._new_events > _FLOOD and time.monotonic() - self.last_key < _BATCH:
            self.changed()  # the answer to that key is painted first
            return
        self._batch, self._new_events = _FLOOD_BATCH if self._new_events > _FLOOD else _BATCH, 0
        if self.editing or not self.is_running or not self.dashboard.is_attached:
            return
        if isinstance(self._driver, Driver) and self._driver.has_caught_up():
            self.restore_screen()
        self.dashboard.update()
        notice, self._new_notice = self._new_notice, None
        session = self.dashboard.session
        if notice and not (self.dashboard.shows_log and session.following and session.display):
            self.say(notice.text, {"warning": "yellow", "error": "red"}.get(notice.level, ""))
        if self._ring and self.settings.bell:
            self.bell()
        self._ring = False
        view = self.state.view
        project = PurePath(view.started.project).name if view.started else ""
        progress = view.total and f"{view.done}/{view.total}"
        self.set_window_title(facts(status(self.state)[0], progress, project, "tui-loop"))
        await self.dashboard.asking.update()

    def _handle_exception(self, error: Exception) -> None:
        report = self.client.folder / "crash.txt"
        cause = getattr(error, "error", error)  # a worker's failure wraps it
        with suppress(OSError):
            report.write_text("".join(traceback.format_exception(cause)), errors="replace")
        self.fault = (
            f"tui-loop has a bug: its screen failed with {cause!r}. Please report it with {report}."
        )
        super()._handle_exception(error)

    def _print_error_renderables(self) -> None:
        """Print nothing.

        The traceback is in the report, and Textual's would show local variables.
        """


def _tune_garbage_collector() -> None:
    """Tune the garbage collector for short pauses, and exempt all that is loaded by now."""
    gc.freeze()
    gc.set_threshold(5000)


async def show(app: LoopApp) -> None:
    sys.setswitchinterval(0.001)  # keys are read on a thread, which must not wait for a busy loop
    asyncio.get_running_loop().call_later(2, _tune_garbage_collector)
    await app.run_async(mouse=app.settings.mouse)
