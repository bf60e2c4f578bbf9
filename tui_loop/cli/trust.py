"""`tui-loop trust`: read and accept the settings that came with a clone or a pull."""

from __future__ import annotations

import argparse
import asyncio
import sys

from tui_loop.cli import options
from tui_loop.cli.context import Context, print_json
from tui_loop.cli.project_rights import ProjectRights
from tui_loop.cli.workflow_rights import workflow_files
from tui_loop.config.agent_settings import READ_BY
from tui_loop.ui.terminal import fitted


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="accept them with no question")
    options.add(parser, "--file", "--json", "--dry-run")


def main(args: argparse.Namespace) -> int:
    context = Context.of(args)
    found = asyncio.run(ProjectRights.of(context, READ_BY, workflow_files(context.project)))
    accepts = bool(found.unaccepted) and not args.dry_run
    if accepts and not args.yes:
        found.ask()
    elif found.unaccepted and not args.json:
        print(fitted(found.describe(), sys.stdout))
    if accepts and found.git:
        asyncio.run(found.accept(found.git))
    if args.json:
        settings = {name: list(map(str, listed)) for name, listed in found.unaccepted.items()}
        print_json({"settings": settings, "accepted": accepts})
    elif accepts:
        print("They are now accepted. You are asked again if one changes.")
    elif not found.unaccepted:
        print("No setting of this project waits for your trust.")
    return 0
