"""What every part of a run's screen may use of the app."""

from __future__ import annotations

import time
from collections.abc import Callable

from tui_loop.config.model import Config
from tui_loop.protocol.client import Client
from tui_loop.ui.tui.base import BaseApp
from tui_loop.ui.tui.hints import Footer
from tui_loop.ui.tui.state import ScreenState


class RunApp(BaseApp[None]):
    def __init__(self, client: Client, config: Config, clock: Callable[[], float]) -> None:
        super().__init__(config.screen)
        self.client = client
        self.config = config
        self.state = ScreenState(client.view, clock)
        self.footer = Footer(pinned=2)
        self.started_the_run = True  # and did not attach to it later
        self.editing = False  # an editor has the terminal

    def changed(self) -> None:
        """Repaint soon."""
        raise NotImplementedError

    @property
    def is_at_rest(self) -> bool:
        """Whether the person is in no dialog and no search, so that a dialog may be opened."""
        is_free = len(self.screen_stack) == 1 and not self.footer.searching
        view = self.client.view
        return is_free and (view.ended is not None or not view.stopping)

    def say(self, words: str, style: str = "") -> None:
        self.footer.say(words, style)

    def restore_screen(self) -> None:
        """Paint afresh, after an editor had the terminal or it stalled."""
        self._window_title, self.last_key = "", time.monotonic()
        self.delay_keys()
        self.screen.refresh(layout=True)
        self.changed()
