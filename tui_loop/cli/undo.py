"""`tui-loop undo LABEL`."""

from __future__ import annotations

import argparse
import asyncio
from functools import partial
from pathlib import Path

from tui_loop.cli.branch import context_of_last_run, state_dir_for
from tui_loop.cli.context import Context, print_json
from tui_loop.cli.launch import launch
from tui_loop.errors import BadInput
from tui_loop.modes.plan import undoing
from tui_loop.plan.file import PlanFile
from tui_loop.plan.naming import boxes_called
from tui_loop.records.journal import any_in_flight
from tui_loop.repo import refs, waiting
from tui_loop.repo.git import Git
from tui_loop.text import clean, listing


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("label", metavar="LABEL", help="the task, as the report names it")


def main(args: argparse.Namespace) -> int:
    args.no_tui = True  # it has no session to watch
    context = context_of_last_run(Context.of(args))
    file, git = plan_and_repository(context, args.label)
    if args.dry_run or can_tell_beforehand(git):
        effect = asyncio.run(_what_it_would_do(git, state_dir_for(context, git), file, args.label))
        if args.dry_run:
            return tell_dry_run(args, effect)
    return launch(
        context, "undo", file.path.name, partial(undoing.run_undo, file=file, label=args.label)
    )


def can_tell_beforehand(git: Git) -> bool:
    """Return whether a refusal can come before a run begins, and so leave no record.

    While a job is in flight, after a kill, or while commits wait to land, the plan and the
    history do not agree yet.
    """
    waiting_branch = waiting.branch_for(refs.branch_now(git))
    return not any_in_flight(git) and not asyncio.run(refs.has_branch(git, waiting_branch))


def plan_and_repository(context: Context, label: str) -> tuple[PlanFile, Git]:
    """Return the plan and the repository.

    Raises `BadInput` for an unknown label, before a run begins.
    """
    file = context.plan()
    boxes_called(file.read(), label)
    if git := asyncio.run(Git.find(context.project)):
        return file, git
    raise BadInput(f"{context.project} is in no git repository, so no task has run here.")


async def _what_it_would_do(git: Git, state_dir: Path, file: PlanFile, label: str) -> str:
    if begun := await undoing.begun_earlier(git, state_dir, file, label):
        return f"Would finish the undo that has made {begun[1][:7]}."
    landed = await undoing.landed_commit(git, state_dir, file, label)
    reversal = await undoing.require_undoable(git, file, landed)
    labels = listing([box.label for box in undoing.reopened_by(landed)])
    files = listing(reversal.paths) or "no file"
    return f"Would revert {landed.id[:7]} ({files}) and reopen {labels}, if the checks then pass."


def tell_dry_run(args: argparse.Namespace, text: str) -> int:
    if args.json:
        print_json({"text": text})
    else:
        print(clean(text))
    return 0
