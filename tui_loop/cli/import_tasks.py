"""`tui-loop import`."""

from __future__ import annotations

import argparse
import os
from functools import partial
from pathlib import Path

import msgspec

from tui_loop.cli.context import Context
from tui_loop.cli.proposals import add_yes, propose
from tui_loop.engine.tasks.proposal import require_open_end
from tui_loop.errors import BadInput
from tui_loop.modes.importing import run_import
from tui_loop.plan.file import PlanFile
from tui_loop.plan.importing import formats


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="a file of Taskmaster, Ralph, beads, Cursor or GSD, or a plan made of headings",
    )
    add_yes(parser)


def main(args: argparse.Namespace) -> int:
    context = Context.of(args)
    path = Path(os.path.expanduser(args.source)).resolve()
    found = formats.read(path)
    file = PlanFile(context.plan_path, context.config.plan)
    if file.path.suffix in (".json", ".jsonl"):
        raise BadInput(
            f"--file names the plan to add to, and {file.path.name} is JSON. Leave it out."
        )
    if path == file.path.resolve():  # its own text and criteria are there already
        found = msgspec.structs.replace(found, context="", criteria=[])
    if os.path.lexists(file.path):
        require_open_end(file)
    is_inside = path.is_relative_to(context.project)
    source = str(path.relative_to(context.project)) if is_inside else path.name
    mode = partial(
        run_import, file=file, found=found, source=source, yes=args.yes, dry_run=args.dry_run
    )
    return propose(context, "import", f"Import {source}", mode)
