"""`tui-loop redo LABEL`."""

from __future__ import annotations

import argparse
import asyncio
from functools import partial

from tui_loop.cli import options
from tui_loop.cli.branch import context_of_last_run, state_dir_for
from tui_loop.cli.context import Context
from tui_loop.cli.launch import TASK_CHANGE, launch
from tui_loop.cli.project_rights import warn_if_untrusted
from tui_loop.cli.undo import can_tell_beforehand, plan_and_repository, tell_dry_run
from tui_loop.modes.plan.alone import Redo, prepare_redo, run_redo
from tui_loop.plan import select
from tui_loop.plan.labels import named


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("label", metavar="LABEL", help="the task, as the report names it")
    add("-m", "--message", default="", metavar="NOTE", help="what the session should do otherwise")
    add("--from-kept", action="store_true", help="start from the work that the task left on a ref")
    options.add(
        parser,
        *options.COMMITS,
        *options.FALLBACKS,
        "--branch",
        "--in-place",
        "--reviewer",
        "--keep-going",
    )


def main(args: argparse.Namespace) -> int:
    context = context_of_last_run(Context.of(args))
    file, git = plan_and_repository(context, args.label)
    context.require_known_names(file.read())
    asked = {"label": args.label, "note": args.message, "from_kept": args.from_kept}
    if args.dry_run or can_tell_beforehand(git):
        redo = asyncio.run(prepare_redo(git, state_dir_for(context, git), file, **asked))
        if args.dry_run:
            warn_if_untrusted(context)
            return tell_dry_run(args, _what_it_would_do(redo))
    return launch(
        context, "redo", file.path.name, partial(run_redo, file=file, **asked), TASK_CHANGE
    )


def _what_it_would_do(redo: Redo) -> str:
    first = f"revert {redo.landed.id[:7]}, and then " if redo.landed else ""
    start = f", from {redo.kept.ref}" if redo.kept else ""
    return f"Would {first}run {named(select.work_in(redo.boxes))}{start}."
