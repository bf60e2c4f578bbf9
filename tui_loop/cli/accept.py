"""`tui-loop accept LABEL`."""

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
from tui_loop.modes.plan.alone import prepare_accept, run_accept
from tui_loop.plan import select
from tui_loop.plan.labels import named


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("label", metavar="LABEL", help="the task, as the report names it")
    options.add(
        parser,
        *options.RUN,
        "--branch",
        "--in-place",
        "--accept-failures",
        "--require-proof",
        "--no-push",
    )


def main(args: argparse.Namespace) -> int:
    context = context_of_last_run(Context.of(args))
    file, git = plan_and_repository(context, args.label)
    if args.dry_run or can_tell_beforehand(git):
        found = asyncio.run(prepare_accept(git, state_dir_for(context, git), file, args.label))
        if args.dry_run and found.kept:
            warn_if_untrusted(context)
            task = named(select.work_in(found.boxes))
            return tell_dry_run(args, f"Would check {found.kept.ref}, and commit it for {task}.")
    mode = partial(run_accept, file=file, label=args.label)
    return launch(context, "accept", file.path.name, mode, TASK_CHANGE)
