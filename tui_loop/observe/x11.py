"""Windows on X11, through xdotool and ImageMagick."""

from __future__ import annotations

import re
import shlex
from pathlib import Path

import psutil

from tui_loop.observe.monitor import is_named
from tui_loop.observe.tools import ActionFailed, Tools, Unavailable
from tui_loop.text import one_line

_NO_CONTROLS = "X11 tells of windows, but not of the controls in them"


class X11:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools

    async def _find(self, app: str) -> list[str]:
        """Return the app's windows, found by class, whole title or process.

        A title that merely holds the name may be an editor's.
        """
        name = re.sub(r"[][.*+?^$(){}|\\]", r"\\\g<0>", app)
        for how in ("--class", "--classname", "--name"):
            if found := await self._search(how, f"^{name}$"):
                return found
        for process in psutil.process_iter():
            if is_named(process, app) and (found := await self._search("--pid", str(process.pid))):
                return found
        return []

    async def _search(self, *how: str) -> list[str]:
        said = await self._tools.run("xdotool", "search", "--onlyvisible", *how)
        if "open display" in said.text:
            raise Unavailable(f"The display {self._tools.env.get('DISPLAY')} cannot be opened")
        return said.out.decode().split() if said.ok else []

    async def windows(self, app: str) -> list[str]:
        found = await self._find(app)
        return [(await self._tools.run("xdotool", "getwindowname", each)).text for each in found]

    async def _area(self, window: str) -> int:
        said = await self._tools.run("xdotool", "getwindowgeometry", window)
        size = re.search(r"Geometry: (\d+)x(\d+)", said.text)
        return int(size[1]) * int(size[2]) if size else 0

    async def capture(self, app: str, path: Path) -> None:
        tools = self._tools
        program = ["magick", "import"] if tools.has("magick") else ["import"]
        if not tools.has(program[0]):
            raise Unavailable("A screenshot on X11 needs ImageMagick, which is not installed")
        sized = [(await self._area(each), each) for each in await self._find(app)]
        if not sized:
            raise ActionFailed(f"{app} has no window")
        _, window = max(sized)
        await tools.run("xdotool", "windowraise", window)  # what is covered comes out black
        # ImageMagick reads a meaning into file names, so the picture comes over a pipe.
        said = await tools.run(*program, "-silent", "-window", window, "-strip", "png:-")
        if not said.ok or not said.out:
            why = one_line(said.err.decode(errors="replace"), 300)
            raise ActionFailed(f"The window of {app} could not be captured: {why}")
        path.write_bytes(said.out)

    async def elements(self, app: str) -> str:
        raise Unavailable(_NO_CONTROLS)

    async def click(self, app: str, label: str) -> None:
        raise Unavailable(_NO_CONTROLS)

    async def is_frozen(self, app: str) -> bool:
        return False

    def launcher(self, app: str) -> str:
        return shlex.quote(app)

    def scripted(self, script: str) -> list[str]:
        return ["/bin/sh", "-c", script]
