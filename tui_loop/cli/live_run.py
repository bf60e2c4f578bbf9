"""What the commands that talk to a live run share: finding it, connecting, and showing it."""

from __future__ import annotations

import argparse
import asyncio
import os
import shlex
import socket
import sys
import time
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from tui_loop import errors
from tui_loop.cli.context import Context
from tui_loop.cli.status import run_name, state_dir
from tui_loop.config.model import Config
from tui_loop.errors import BadInput, SetupFault
from tui_loop.protocol.address import require_private
from tui_loop.protocol.socket_client import SocketClient
from tui_loop.records import lookup, record
from tui_loop.ui import headless
from tui_loop.ui.summary import Line

if TYPE_CHECKING:
    from tui_loop.ui.tui.app import LoopApp

_PATIENCE = 20  # seconds to wait for a run's hello
_STARTING = 5  # seconds in which a new run may have no socket yet


def runs_here(args: argparse.Namespace) -> list[Path]:
    """Return the folders of this repository's runs, oldest first. The config need not be valid."""
    state = state_dir(Context.without_config(args))
    return record.run_folders(state) if state else []


def run_named(args: argparse.Namespace, wanted: str) -> Path:
    """Return the folder of the run of any project that has this id, or that resumed it."""
    from tui_loop.ui import history

    try:
        return history.find(history.read(), wanted).folders[-1]
    except BadInput:  # a run is missing from the history if the home folder is read-only
        found = lookup.matching(wanted, runs_here(args), lambda folder: [folder.name])
        if len(found) != 1:
            raise
        return found[0]


def the_live_run(folders: list[Path], command: str) -> Path | None:
    """Return the one of these runs that is alive. Raises `BadInput` if several are."""
    live = record.alive(folders)
    if len(live) > 1:
        names = "".join(f"\n  {run_name(d)}" for d in map(record.read_info, live) if d)
        raise BadInput(f"Several runs are alive here. Name one: tui-loop {command} ID{names}")
    return live[0] if live else None


async def join(client: SocketClient) -> None:
    """Catch up with the run in the client's folder, and connect to it if it is alive."""
    while (info := record.load_info(client.folder)) and info.is_running:
        if info.socket:
            try:
                await _connect(client, Path(info.socket))
                break
            except SetupFault:
                await asyncio.sleep(0.1)
                if record.alive([client.folder]):  # or else it has just ended
                    raise
        elif time.time() - info.started > _STARTING:
            raise SetupFault(
                f"The run {info.id} has no socket: an older tui-loop started it, or it could not "
                f"make one. 'tui-loop logs -f' follows it, and 'kill {info.pid}' stops it."
            )
        await asyncio.sleep(0.05)
    if info is None:
        raise SetupFault(f"The record in {client.folder} cannot be read. Name another run.")
    client.catch_up()


async def _connect(client: SocketClient, address: Path) -> None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        if address.parent.lstat().st_uid != os.getuid():
            raise SetupFault("That run belongs to another user. Do this as that user.")
        require_private(address.parent)
        connection.setblocking(False)
        async with asyncio.timeout(_PATIENCE):
            await asyncio.get_running_loop().sock_connect(connection, str(address))
            await client.connect(connection)
    except TimeoutError:
        raise SetupFault("The run does not answer. If it is suspended, let it go on.") from None
    except OSError as error:
        connection.close()
        raise SetupFault(
            f"The run's socket {address} cannot be reached: {error.strerror}. Do this as the user "
            "who started the run, on its machine, and outside any sandbox."
        ) from None


def screen_for(client: SocketClient, config: Config, passes_on: Collection[int] = ()) -> LoopApp:
    from tui_loop.ui.tui.app import LoopApp

    return LoopApp(client, config, passes_on=passes_on)


async def on_screen(app: LoopApp, client: SocketClient) -> int | None:
    """Show the run. Return an exit code if the screen closes while the run goes on."""
    from tui_loop.ui.tui.app import show

    client.follow()
    app.skip_the_past()
    await show(app)
    if app.fault:
        headless.Printer(sys.stderr)(Line(app.fault, "red"))
    if client.view.ended or client.view.stopping:
        return None
    headless.Printer(sys.stdout)(Line(how_to_return(client), "bold"))
    return errors.FAILED if app.fault else app.return_code or errors.OK


async def print_when_ended(client: SocketClient, *, as_json: bool) -> int:
    """Wait for the run to end, print its summary, and return its exit code."""
    await client.over.wait()
    ended = headless.print_ending(client.view, as_json=as_json)
    await client.gone.wait()
    client.close()
    if client.warning:
        headless.Printer(sys.stderr)(Line(client.warning, "yellow"))
    return ended


def how_to_return(client: SocketClient) -> str:
    """Return the lines that tell how to get back to a run that was left going."""
    name, started = client.folder.name, client.view.started
    is_elsewhere = started and not Path.cwd().is_relative_to(started.project)
    where = f"cd {shlex.quote(started.project)} && " if started and is_elsewhere else ""
    return (
        f"The run goes on in the background.\n  To watch it: {where}tui-loop attach {name}\n"
        f"  To stop it:  {where}tui-loop stop {name}"
    )
