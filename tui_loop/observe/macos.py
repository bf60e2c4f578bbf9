"""Windows and controls on macOS, through its accessibility APIs."""

from __future__ import annotations

import re
import shlex
from pathlib import Path

from tui_loop.observe.tools import ActionFailed, Tools, Unavailable
from tui_loop.text import one_line

# JavaScript for Automation. Names arrive as arguments, so none can become code.
_WINDOWS = """
ObjC.import("CoreGraphics");
function run([app]) {
  const onScreen = 1, withoutDesktop = 16;
  const list = ObjC.castRefToObject($.CGWindowListCopyWindowInfo(onScreen | withoutDesktop, 0));
  const area = (each) => each.kCGWindowBounds.Width * each.kCGWindowBounds.Height;
  return ObjC.deepUnwrap(list)
    .filter((each) => (each.kCGWindowOwnerName || "").toLowerCase() === app.toLowerCase())
    .sort((a, b) => (a.kCGWindowLayer !== 0) - (b.kCGWindowLayer !== 0) || area(b) - area(a))
    .map((each) => each.kCGWindowNumber + " " + (each.kCGWindowName || "").replace(/\\s/g, " "))
    .join("\\n");
}
"""
_CONTROLS = """
function quietly(read) {
  try { return String(read() ?? ""); } catch (error) { return ""; }
}
function names(element) {
  return [
    quietly(() => element.attributes.byName("AXIdentifier").value()),
    quietly(() => element.name()),
    quietly(() => element.description()),
  ];
}
function run([verb, app, label]) {
  const windows = Application("System Events").processes.byName(app).windows();
  if (verb === "answer") return windows.length;
  const elements = windows.flatMap((each) => each.entireContents());
  if (verb === "list") {
    const facts = (e) => [quietly(() => e.role()), ...names(e), quietly(() => e.value())];
    return elements.map((each) => facts(each).filter(Boolean).join(" | ")).join("\\n");
  }
  const pressable = (each) => quietly(() => each.actions.name()).includes("AXPress");
  const button = elements.find((each) => names(each).includes(label) && pressable(each));
  if (!button) throw new Error("there is no button '" + label + "'");
  if (quietly(() => button.enabled()) === "false") throw new Error("that button is disabled");
  button.actions.byName("AXPress").perform();
}
"""
_NOT_PERMITTED = re.compile(r"assistive access|not authori[sz]ed|\(-(25211|1743)\)", re.IGNORECASE)
_NO_ANSWER = "(-1712)"
_SETTINGS = "System Settings > Privacy & Security"


class _Frozen(ActionFailed):
    pass


class MacOS:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools

    async def _ask(self, app: str, script: str, *arguments: str) -> str:
        said = await self._tools.run(
            "osascript", "-l", "JavaScript", "-e", script, "--", *arguments
        )
        if said.ok:
            return said.out.decode(errors="replace").strip("\n")
        if _NOT_PERMITTED.search(said.text):
            raise Unavailable(f"This terminal needs Accessibility and Automation in {_SETTINGS}")
        if said.timed_out or _NO_ANSWER in said.text:
            raise _Frozen(f"{app} does not answer")
        raise ActionFailed(f"{app}: {one_line(said.text.rpartition('Error: ')[2], 300)}")

    async def _windows(self, app: str) -> list[tuple[str, str]]:
        """Return the number and title of each of the app's windows, the main window first."""
        return re.findall(r"^(\d+) ?(.*)", await self._ask(app, _WINDOWS, app), re.MULTILINE)

    async def windows(self, app: str) -> list[str]:
        return [title for _, title in await self._windows(app)]

    async def elements(self, app: str) -> str:
        if not (listed := await self._ask(app, _CONTROLS, "list", app)):
            raise ActionFailed(f"{app} shows no controls")
        return listed

    async def click(self, app: str, label: str) -> None:
        await self._ask(app, _CONTROLS, "click", app, label)

    async def capture(self, app: str, path: Path) -> None:
        if not (windows := await self._windows(app)):
            raise ActionFailed(f"{app} has no window")
        said = await self._tools.run(
            "screencapture", "-x", "-o", "-t", "png", f"-l{windows[0][0]}", str(path.absolute())
        )
        if not said.ok or not path.is_file():
            raise Unavailable(
                f"screencapture made no picture ({one_line(said.text, 200)}). This terminal "
                f"needs Screen Recording in {_SETTINGS}"
            )

    async def is_frozen(self, app: str) -> bool:
        # While macOS waits for a permission, no app seems to answer.
        return await self._is_mute(app) and not await self._is_mute("Finder")

    async def _is_mute(self, app: str) -> bool:
        try:
            await self._ask(app, _CONTROLS, "answer", app)
        except (ActionFailed, Unavailable) as error:
            return isinstance(error, _Frozen)
        return False

    def launcher(self, app: str) -> str:
        return shlex.join(["open", "-a", app])

    def scripted(self, script: str) -> list[str]:
        return ["osascript", "-e", script]
