"""What the run's app and the welcome app share: the look, the driver, and the way keys arrive."""

from __future__ import annotations

import asyncio
import os
import signal
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from textual import events
from textual.app import App
from textual.screen import Screen

from tui_loop.config import screen as config
from tui_loop.files import read_file
from tui_loop.process.signals import ENDING_SIGNALS
from tui_loop.text import did_you_mean, one_line
from tui_loop.ui.tui import themes
from tui_loop.ui.tui.driver import Driver
from tui_loop.ui.tui.hints import Footer, Hints

T = TypeVar("T")
AnswerHandler = Callable[[str], Awaitable[object]]

# Seconds in which something that has just appeared takes no answer: a key that comes sooner was
# meant for what was there before.
KEY_DELAY = 0.5


class Page(Screen[None]):
    """A screen whose keys are taken in the order typed, before the next one is routed.

    With bindings, the letters that quickly follow `m` would be run as commands.
    """

    footer: Footer | None = None
    stop_keys: tuple[str, ...] = ("ctrl+c", "ctrl+z")

    @property
    def base(self) -> BaseApp[object]:
        assert isinstance(self.app, BaseApp)
        return self.app

    async def take_key(self, event: events.Key) -> bool:
        """Handle a key, and return whether it was used."""
        return False

    async def do(self, action: str) -> None:
        """Act on one of the hints."""

    async def on_hints_clicked(self, event: Hints.Clicked) -> None:
        event.stop()
        await self.do(event.action)

    def copy(self, whole: str) -> None:
        text = self.get_selected_text() or whole
        self.app.copy_to_clipboard(text)
        self.clear_selection()
        if self.footer:
            self.footer.say(f"Sent {len(text):,} characters to the terminal's clipboard.")


class BaseApp(App[T], inherit_bindings=False):
    CSS = read_file(Path(__file__).with_name("style.tcss")).decode()
    ENABLE_COMMAND_PALETTE = False  # it is opened by our own key, which can be rebound
    DEFAULT_KEYS = config.DEFAULT_KEYS

    def __init__(self, settings: config.Screen) -> None:
        self._variables: dict[str, dict[str, str]] = {}
        colourless = bool(os.environ.get("NO_COLOR"))
        super().__init__(driver_class=Driver, ansi_color=colourless or None)
        self.settings = settings
        self.keys = settings.keymap(self.DEFAULT_KEYS)
        self.last_key = 0.0
        self.drafts: dict[str, str] = {}  # what was typed and not sent, by the dialog's title
        self._keys_from = 0.0
        self._window_title = ""
        self.animation_level = "none"
        self.register_theme(themes.DARK)
        self.register_theme(themes.LIGHT)
        wanted, known = settings.theme or themes.preferred(), list(self.available_themes)
        self.complaint = ""
        if wanted not in known:
            self.complaint = f"There is no theme '{wanted}'.{did_you_mean(wanted, known)}"
            wanted = "dark"
        self.theme = "ansi-dark" if colourless else wanted
        self.watch_theme()
        self._styled_for = self.theme
        self.stylesheet.set_variables(self.get_css_variables())

    def get_css_variables(self) -> dict[str, str]:
        if self.theme not in self._variables:
            self._variables[self.theme] = super().get_css_variables()
        self.theme_variables = self._variables[self.theme]
        return self.theme_variables

    def refresh_css(self, animate: bool = True) -> None:
        """Restyle only if the theme changed.

        Textual asks three times, and parses every sheet each time.
        """
        if self._styled_for != self.theme:
            self._styled_for = self.theme
            super().refresh_css(animate)

    def watch_theme(self) -> None:
        if not self.current_theme.ansi:
            colours = themes.terminal_colours(self.current_theme, self.get_css_variables())
            self.ansi_theme_dark = self.ansi_theme_light = colours

    def delay_keys(self) -> None:
        self._keys_from = time.monotonic() + KEY_DELAY

    @property
    def takes_keys(self) -> bool:
        return time.monotonic() >= self._keys_from

    def signalled(self, number: int) -> None:
        """Act on a signal."""
        raise NotImplementedError

    def stop_key_pressed(self, number: int) -> None:
        """Act on Ctrl-C or Ctrl-Z. `number` is the signal that the key stands for."""
        self.signalled(number)

    def catch_signals(self) -> None:
        """Handle the ending signals, so that the terminal is restored whatever ends the app."""
        for number in () if self.is_headless else ENDING_SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, self.signalled, number)

    def set_window_title(self, title: str) -> None:
        if self._driver and title != self._window_title:
            self._window_title = self.title = title
            self._driver.write(f"\x1b]2;{one_line(title)}\x07")

    async def on_event(self, event: events.Event) -> None:
        is_typed = isinstance(event, events.Key | events.Paste) and not event.is_forwarded
        if not is_typed or not await self._take(event):
            await super().on_event(event)

    async def _take(self, event: events.Event) -> bool:
        self.last_key = time.monotonic()
        page = self.screen if isinstance(self.screen, Page) else None
        footer = page.footer if page else None
        stop_keys = page.stop_keys if page else Page.stop_keys
        if isinstance(event, events.Key) and event.key in stop_keys:
            self.stop_key_pressed(signal.SIGINT if event.key == "ctrl+c" else signal.SIGTSTP)
        elif footer and footer.searching and isinstance(event, events.Paste):
            footer.type("", one_line(event.text))
        elif footer and footer.searching and isinstance(event, events.Key):
            footer.type(event.key, (event.is_printable and event.character) or "")
            self.delay_keys()
        elif page and isinstance(event, events.Key):
            if footer:
                footer.clear_message()
            return await page.take_key(event)
        else:
            return False
        return True
