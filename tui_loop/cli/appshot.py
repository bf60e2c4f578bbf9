"""`tui-loop appshot`: a picture of one window."""

from __future__ import annotations

import argparse
import asyncio
import tempfile
import time
from pathlib import Path

from tui_loop.cli import options
from tui_loop.cli.context import print_json
from tui_loop.errors import BadInput, SetupFault, Stop
from tui_loop.files import read_file, write_atomic
from tui_loop.observe.desktop import Desktop, desktop
from tui_loop.observe.monitor import Program
from tui_loop.observe.tools import ActionFailed, Tools, Unavailable
from tui_loop.process.descendants import inherited
from tui_loop.process.run import run
from tui_loop.process.watchdog import watched
from tui_loop.text import last_lines

_LIMIT = 60  # seconds for a window to come up, and for each helper


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("app", metavar="APP", help="its name; on X11 also its class or title")
    parser.add_argument("out", metavar="OUT", help="the PNG file to write")
    parser.add_argument(
        "--launch",
        nargs="?",
        const="",
        metavar="COMMAND",
        help="start the app first, with this command or by its name, and end it afterwards",
    )
    parser.add_argument(
        "--wait",
        type=float,
        default=1.0,
        metavar="SECONDS",
        help="let the window settle for this long (default: 1)",
    )
    parser.add_argument(
        "--setup",
        metavar="SCRIPT",
        help="run this once the window is up: AppleScript on macOS, a shell line on X11",
    )
    options.add(parser, "--dry-run", "--json")


def main(args: argparse.Namespace) -> int:
    out = Path(args.out).expanduser().absolute()
    if not args.app.strip():
        raise BadInput("APP is empty. Name the app whose window you want.")
    if not 0 <= args.wait <= 3600:
        raise BadInput(f"--wait takes 0 to 3600 seconds, and not {args.wait}.")
    if out.suffix.lower() != ".png" or out.is_dir():
        raise BadInput(f"The picture is a PNG, so OUT must be a .png file, and not {args.out}.")
    if not args.dry_run:
        try:
            with watched():
                picture = asyncio.run(_shoot(args))
        except Unavailable as lack:
            raise SetupFault(f"{lack}.") from None
        except ActionFailed as failed:
            raise Stop(f"{failed}.\n{last_lines(failed.detail, 20)}".strip()) from None
        out.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(out, picture)
    if args.json:
        print_json({"app": args.app, "path": str(out), "saved": not args.dry_run})
    else:
        print(f"Would save the window of {args.app} as {out}" if args.dry_run else out)
    return 0


async def _shoot(args: argparse.Namespace) -> bytes:
    screen, app = desktop(Tools(inherited(), _LIMIT)), None
    if args.launch is not None:
        app = Program(args.launch or screen.launcher(args.app), Path.cwd(), inherited())
    try:
        await _await_window(screen, args.app, app, _LIMIT if app else args.wait)
        if args.setup:
            said = await run(screen.scripted(args.setup), cwd=Path.cwd(), timeout=_LIMIT)
            if not said.ok:
                raise ActionFailed("The --setup script failed", said.text)
        await asyncio.sleep(args.wait)
        await _require_alive(app)
        with tempfile.TemporaryDirectory() as folder:
            await screen.capture(args.app, path := Path(folder, "window.png"))
            return read_file(path)
    finally:
        if app:
            await app.end()


async def _await_window(screen: Desktop, name: str, app: Program | None, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not await screen.windows(name):
        await _require_alive(app)
        if time.monotonic() > deadline:
            hint = "Check the name" if app else "Check the name, or start it with --launch"
            raise ActionFailed(f"{name} has no window. {hint}")
        await asyncio.sleep(0.1)


async def _require_alive(app: Program | None) -> None:
    if app and (ending := await app.ending()) and not ending.ok:
        raise ActionFailed(f"The app {ending.why}", ending.detail)
