"""`tui-loop revise LABEL -m NOTE`."""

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
from tui_loop.errors import BadInput
from tui_loop.modes.plan.revise import commit_to_revise, run_revise


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("label", metavar="LABEL", help="the task, as the report names it")
    add("-m", "--message", default="", metavar="NOTE", help="what is to change; it is required")
    options.add(parser, *options.COMMITS, *options.FALLBACKS, "--branch", "--in-place")


def main(args: argparse.Namespace) -> int:
    note = args.message.strip()
    if not note:
        raise BadInput('Say what is to change, as in: tui-loop revise 4 -m "VAT is 21%"')
    context = context_of_last_run(Context.of(args))
    file, git = plan_and_repository(context, args.label)
    context.require_known_names(file.read())
    if args.dry_run or can_tell_beforehand(git):
        landed = asyncio.run(commit_to_revise(git, state_dir_for(context, git), file, args.label))
        if args.dry_run:
            warn_if_untrusted(context)
            effect = f"Would revise task {landed.label} ({landed.id[:7]}) in a new commit."
            return tell_dry_run(args, effect)
    mode = partial(run_revise, file=file, label=args.label, note=note)
    return launch(context, "revise", file.path.name, mode, TASK_CHANGE)
