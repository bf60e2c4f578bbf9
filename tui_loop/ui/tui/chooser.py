"""An app that runs no agent: it stays up until the person has chosen something, or leaves."""

from __future__ import annotations

from typing import TypeVar

from tui_loop.errors import Stop
from tui_loop.ui.tui.base import BaseApp

T = TypeVar("T")


class Chooser(BaseApp[T]):
    def signalled(self, number: int) -> None:
        self.exit(return_code=128 + number)

    def on_mount(self) -> None:
        self.catch_signals()

    def choice(self, without_a_screen: str) -> T | None:
        """Run the app, and return the choice; None if the person leaves.

        A signal ends the command.
        """
        chosen = self.run(mouse=self.settings.mouse)
        code = self.return_code or 0
        if code > 128:
            raise SystemExit(code)
        if code:
            raise Stop(f"The screen failed. {without_a_screen}")
        return chosen
