"""Windows and their controls, on whichever desktop this is."""

from __future__ import annotations

from pathlib import Path
from typing import Protocol

from tui_loop.observe.macos import MacOS
from tui_loop.observe.tools import Tools, Unavailable
from tui_loop.observe.x11 import X11


class Desktop(Protocol):
    async def windows(self, app: str) -> list[str]:
        """Return the titles of the app's windows."""

    async def elements(self, app: str) -> str: ...

    async def click(self, app: str, label: str) -> None: ...

    async def capture(self, app: str, path: Path) -> None: ...

    async def is_frozen(self, app: str) -> bool:
        """Return whether the desktop knows that the app has stopped answering."""

    def launcher(self, app: str) -> str:
        """Return the shell line that starts an app by its name."""

    def scripted(self, script: str) -> list[str]:
        """Return the command that runs a script in this desktop's own language."""


def desktop(tools: Tools) -> Desktop:
    if tools.has("osascript") and tools.has("screencapture"):
        return MacOS(tools)
    if not tools.env.get("DISPLAY"):
        raise Unavailable("Windows can be seen only on macOS and X11, and DISPLAY is not set")
    if not tools.has("xdotool"):
        raise Unavailable("Finding a window on X11 needs xdotool, which is not installed")
    return X11(tools)
