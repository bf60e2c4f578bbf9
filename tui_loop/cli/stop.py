"""`tui-loop stop`: end a live run, which keeps its work."""

from __future__ import annotations

import argparse
import asyncio
from pathlib import Path

from tui_loop.cli import live_run, options
from tui_loop.cli.context import print_json
from tui_loop.errors import BadInput, SetupFault
from tui_loop.protocol.client import RUN_HAS_ENDED
from tui_loop.protocol.controls import StopRun
from tui_loop.protocol.socket_client import SocketClient


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="a run (default: the live one here)")
    options.add(parser, "--file", "--json", "--dry-run")


def main(args: argparse.Namespace) -> int:
    named = args.id is not None
    folders = [live_run.run_named(args, args.id)] if named else live_run.runs_here(args)
    folder = live_run.the_live_run(folders, "stop")
    if folder is None:
        which = f"The run {folders[0].name} is not alive" if named else "No run is alive here"
        raise BadInput(f"{which}. 'tui-loop history' shows the live runs of every project.")
    if args.dry_run:
        print(f"Would stop {folder.name}.")
        return 0
    return asyncio.run(_stop(folder, args.json))


async def _stop(folder: Path, as_json: bool) -> int:
    """Return once the run has saved its work and let go of the checkout."""
    client = SocketClient("command", folder)
    await live_run.join(client)
    client.follow()
    reply = await client.send(StopRun())
    if not reply and reply != RUN_HAS_ENDED:
        raise SetupFault(reply.text)
    code = await live_run.print_when_ended(client, as_json=as_json)
    if as_json:
        print_json({"id": folder.name, "code": code})
    return 0
