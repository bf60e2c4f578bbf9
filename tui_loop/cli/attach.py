"""`tui-loop attach`: show a run that another process is running, or how it ended."""

from __future__ import annotations

import argparse
import asyncio
import gc
import signal
import sys
from contextlib import suppress
from pathlib import Path

from tui_loop.cli import live_run, options
from tui_loop.cli.context import Context, learn_secrets_of
from tui_loop.cli.status import run_name, state_dir
from tui_loop.config.load import load
from tui_loop.config.model import Config
from tui_loop.errors import BadInput
from tui_loop.protocol.socket_client import SocketClient
from tui_loop.records import lock, record
from tui_loop.repo.git import Git
from tui_loop.text import clean
from tui_loop.ui import headless, terminal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "id", nargs="?", metavar="ID", help="a run (default: the live one here, or else the latest)"
    )
    options.add(parser, *options.OUTPUT, "--file", "--dry-run")


def main(args: argparse.Namespace) -> int:
    if args.id is not None:
        return attach(args, live_run.run_named(args, args.id))
    folders = live_run.runs_here(args)
    if not folders:
        raise BadInput(
            "No run is on record here. Start one with 'tui-loop --detach', or find another "
            "project's with 'tui-loop history'."
        )
    return attach(args, live_run.the_live_run(folders, "attach") or folders[-1])


def attach(args: argparse.Namespace, folder: Path) -> int:
    """Return the run's exit code, or 0 if the person leaves it going."""
    if args.dry_run:
        print(f"Would attach to {folder.name}.")
        return 0
    if Context.without_config(args).wants_screen:
        gc.set_threshold(500_000)  # until the first paint; the screen then lowers it
        signal.signal(signal.SIGHUP, signal.SIG_DFL)  # even under nohup, it goes with its terminal
        return asyncio.run(_on_screen(args, folder))
    return asyncio.run(_as_lines(args, folder))


def offer_to_attach(context: Context) -> Path | None:
    """If a run is in this one's way, ask whether to attach to it. Return its folder on a yes."""
    state, info = state_dir(context), _run_in_the_way(context)
    if state and info and info.socket:
        print(f"A run is alive here: {run_name(info)}.")
        with suppress(EOFError):
            if input("Attach to it? [Y/n] ").strip().lower() in ("", "y", "yes"):
                return state / "runs" / info.id
    return None


def _run_in_the_way(context: Context) -> record.RunInfo | None:
    """Return the run that holds this checkout or worktree, or else has this plan on a branch."""
    from tui_loop.cli.branch import live_on_its_branch, state_dir_for

    git = asyncio.run(Git.find(context.project)) if context.project.is_dir() else None
    if git is None:
        return None
    if holder := lock.holder(git.state_dir / "lock"):
        live = record.live_infos(state_dir_for(context, git))
        return next((each for each in live if each.pid == holder["pid"]), None)
    return None if context.args.command else live_on_its_branch(context, git)


def _config_of(folder: Path, args: argparse.Namespace) -> Config:
    info = record.load_info(folder)
    try:
        return load(Path(info.project), args.settings) if info else Config()
    except BadInput as error:  # the run has read its config already, and may need an answer
        print(f"tui-loop: {clean(str(error))}", file=sys.stderr)
        return Config()


async def _on_screen(args: argparse.Namespace, folder: Path) -> int:
    client = SocketClient("screen", folder)
    app = live_run.screen_for(client, _config_of(folder, args))
    app.started_the_run = False
    await live_run.join(client)
    code = await live_run.on_screen(app, client)
    if code is None:
        return await live_run.print_when_ended(client, as_json=False)
    client.close()
    return code


async def _as_lines(args: argparse.Namespace, folder: Path) -> int:
    if info := record.load_info(folder):
        await learn_secrets_of(Path(info.project))
    client = SocketClient("terminal", folder)
    lines = headless.Headless(client.view, verbose=args.verbose, quiet=args.quiet)
    client.subscribe(headless.print_json if args.json else lines)
    await live_run.join(client)
    client.follow()
    with terminal.asking(client):
        await client.over.wait()
    return await live_run.print_when_ended(client, as_json=args.json)
