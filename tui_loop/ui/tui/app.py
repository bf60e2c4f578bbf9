"""The app: it runs the mode in a worker, and repaints from the run's events."""

from __future__ import annotations

import asyncio
import gc
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePath

from textual.screen import Screen

from tui_loop import errors
from tui_loop.engine.run.run import Mode, Run
from tui_loop.protocol import events as ev
from tui_loop.protocol.view import RunView
from tui_loop.ui.tui.asking import NAME, Asking
from tui_loop.ui.tui.base import BaseApp
from tui_loop.ui.tui.dashboard import Dashboard
from tui_loop.ui.tui.driver import Driver
from tui_loop.ui.tui.header import status
from tui_loop.ui.tui.paragraphs import facts
from tui_loop.ui.tui.state import ScreenState
from tui_loop.ui.tui.steering import Steering
from tui_loop.ui.tui.viewing import Viewing

_BATCH = 0.05  # seconds for which events gather before one repaint
_FLOOD, _FLOOD_BATCH = 100, 0.2  # after this many in one batch: nobody reads that fast


class LoopApp(BaseApp[None]):
    def __init__(
        self, run: Run, mode: Mode, view: RunView, clock: Callable[[], float] = time.time
    ) -> None:
        super().__init__(run.config.screen)
        self.the_run = run
        self.state = ScreenState(view, clock)
        self.steering = Steering(self)
        self.viewing = Viewing(self)
        self.asking = Asking(self)
        self.dashboard = Dashboard(self)
        self.execution: asyncio.Future[ev.RunEnded] | None = None
        self._mode = mode
        self._due: asyncio.TimerHandle | None = None
        self._heard = 0  # events since the last repaint
        self._batch = _BATCH
        self._ring = False
        self._told: ev.Notice | None = None  # since the last repaint
        run.subscribe(self._hear)
        run.questions.attend(NAME)
        run.on_screen = True

    def get_default_screen(self) -> Screen[None]:
        return self.dashboard

    def on_mount(self) -> None:
        # Textual makes tasks start eagerly; the engine must behave as it does headless.
        asyncio.get_running_loop().set_task_factory(None)
        self.set_interval(1, self.changed)
        self.call_after_refresh(lambda: self.run_worker(self._work(), name="engine"))

    def start(self) -> asyncio.Future[ev.RunEnded]:
        if self.execution is None:
            self.execution = asyncio.ensure_future(self.the_run.execute(self._mode))
        return self.execution

    async def _work(self) -> None:
        if self.complaint:
            self.say(self.complaint, "yellow")
        ended = await asyncio.shield(self.start())  # the work is saved even if the app is not
        nothing_to_show = ended.code != errors.OK and not self.state.view.has_worked
        while self.steering.editing and ended.code < 128:  # the terminal is the editor's
            await asyncio.sleep(0.1)
        if self.the_run.stopping or nothing_to_show:
            self.exit()
        else:
            self.catch_signals()  # the run has no more use for them

    def signalled(self, number: int) -> None:
        if self.the_run.ended:
            self.exit()
        else:
            self.the_run.interrupt(number)

    def _hear(self, event: ev.Event) -> None:
        if self.return_code is not None:
            return
        self._heard += 1
        try:
            self.state(event)
        except Exception as error:  # a fault of the screen must not be raised inside the engine
            self._handle_exception(error)
        if not isinstance(event, ev.Output):
            failed = isinstance(event, ev.StateChanged) and event.state == "failed"
            self._ring |= failed or isinstance(event, ev.Asked)
            self._told = event if isinstance(event, ev.Notice) else self._told
        self.changed()

    def changed(self) -> None:
        if self._due is None:
            self._due = asyncio.get_running_loop().call_later(
                self._batch, self.call_next, self.repaint
            )

    async def repaint(self) -> None:
        self._due = None
        if self._heard > _FLOOD and time.monotonic() - self.last_key < _BATCH:
            self.changed()  # the answer to that key is painted first
            return
        self._batch, self._heard = _FLOOD_BATCH if self._heard > _FLOOD else _BATCH, 0
        if self.steering.editing or not self.is_running or not self.dashboard.is_attached:
            return
        if isinstance(self._driver, Driver) and self._driver.has_caught_up():
            self.come_back()
        self.dashboard.update()
        notice, self._told = self._told, None
        session = self.dashboard.session
        if notice and not (self.dashboard.shows_log and session.following and session.display):
            self.say(notice.text, {"warning": "yellow", "error": "red"}.get(notice.level, ""))
        if self._ring and self.settings.bell:
            self.bell()
        self._ring = False
        view = self.state.view
        project = PurePath(view.started.project).name if view.started else ""
        progress = view.total and f"{view.done}/{view.total}"
        self.set_window_title(facts(self.status[0], progress, project, "tui-loop"))
        await self.asking.update()

    @property
    def status(self) -> tuple[str, str]:
        return status(self.state, pausing=self.the_run.paused, stopping=self.the_run.stopping)

    @property
    def is_at_rest(self) -> bool:
        """The person is in no dialog and no search, so one may be opened."""
        is_free = self.screen is self.dashboard and not self.dashboard.footer.searching
        return is_free and not self.the_run.stopping

    def say(self, words: str, style: str = "", *, unless_told: bool = False) -> None:
        """With `unless_told`, an error that the engine has just reported is said instead."""
        if unless_told and self._told and self._told.level == "error":
            words, style = self._told.text, "red"
        self.dashboard.footer.say(words, style)

    def come_back(self) -> None:
        """Paint afresh, after an editor had the terminal or it stalled."""
        self._window_title, self.last_key = "", time.monotonic()
        self.unsettle()
        self.screen.refresh(layout=True)
        self.changed()

    def _handle_exception(self, error: Exception) -> None:
        report = self.the_run.record.folder / "crash.txt"
        cause = getattr(error, "error", error)  # a worker's failure wraps it
        with suppress(OSError):
            report.write_text("".join(traceback.format_exception(cause)), errors="replace")
        self.the_run.stop(
            errors.FAILED,
            f"tui-loop has a bug: its screen failed with {cause!r}. Please report it with "
            f"{report}.\nThe work is kept; go on with --no-tui.",
        )
        super()._handle_exception(error)

    def _print_error_renderables(self) -> None:
        """The traceback is in the report. Textual's own would print local variables."""


def _collect_little_and_often() -> None:
    """Once started, short pauses matter more than few, and what is loaded will never be garbage."""
    gc.freeze()
    gc.set_threshold(5000)


async def show(run: Run, mode: Mode, view: RunView) -> ev.RunEnded:
    sys.setswitchinterval(0.001)  # keys are read on a thread, which must not wait for a busy loop
    asyncio.get_running_loop().call_later(2, _collect_little_and_often)
    app = LoopApp(run, mode, view)
    try:
        await app.run_async(mouse=run.config.screen.mouse)
    finally:
        if run.ended is None:
            run.stop(errors.PAUSED, "The screen closed. Run the same command to go on.")
        run.on_screen = False
        run.questions.leave(NAME)
        ended = await app.start()
    return ended
