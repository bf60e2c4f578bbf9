"""`tui-loop sync`."""

from __future__ import annotations

import argparse
from functools import partial

from tui_loop.cli import options
from tui_loop.cli.context import Context
from tui_loop.cli.proposals import add_yes, propose
from tui_loop.engine.tasks.proposal import require_closed_fences
from tui_loop.modes.sync import run_sync


def configure(parser: argparse.ArgumentParser) -> None:
    add_yes(parser)
    options.add(parser, *options.SESSIONS, "--fallback-cli")


def main(args: argparse.Namespace) -> int:
    context = Context.of(args)
    file = context.plan()
    require_closed_fences(file)
    mode = partial(run_sync, file=file, yes=args.yes, dry_run=args.dry_run)
    return propose(context, "sync", f"Sync {file.path.name}", mode)
