"""`tui-loop undo LABEL`."""

from __future__ import annotations

import argparse
import asyncio
from functools import partial
from pathlib import Path

from tui_loop.cli import options
from tui_loop.cli.branch import context_of_last_run, state_dir_for
from tui_loop.cli.context import Context, print_json
from tui_loop.cli.launch import launch
from tui_loop.cli.project_rights import warn_if_untrusted
from tui_loop.errors import BadInput
from tui_loop.modes.plan import undo
from tui_loop.plan.file import PlanFile
from tui_loop.plan.labels import boxes_called
from tui_loop.protocol.traits import Traits
from tui_loop.records.journal import any_in_flight
from tui_loop.repo import refs, waiting_branch
from tui_loop.repo.git import Git
from tui_loop.text import clean, listing


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "label", metavar="LABEL", help="the task as the report names it, or a commit of tui-loop's"
    )
    options.add(parser, *options.COMMITS, *options.FALLBACKS, "--branch", "--in-place")


def main(args: argparse.Namespace) -> int:
    args.no_tui = True  # it seldom has a session to watch
    context = context_of_last_run(Context.of(args))
    file: PlanFile | None
    if undo.may_name_a_commit(args.label):  # an audit needs no plan, nor does undoing its fix
        file = context.plan() if context.plan_path.exists() else None
        git = _repository(context)
    else:
        file, git = plan_and_repository(context, args.label)
    if args.dry_run or can_tell_beforehand(git):
        effect = asyncio.run(_what_it_would_do(git, state_dir_for(context, git), file, args.label))
        if args.dry_run:
            warn_if_untrusted(context)
            return tell_dry_run(args, effect)
    mode = partial(undo.run_undo, file=file, name=args.label)
    return launch(context, "undo", context.plan_path.name, mode, Traits(is_on_plan=True))


def can_tell_beforehand(git: Git) -> bool:
    """Return whether a refusal can come before a run begins, and so leave no record.

    While a job is in flight, after a kill, or while commits wait to land, the plan and the
    history do not agree yet.
    """
    waiting = waiting_branch.branch_for(refs.branch_now(git))
    return not any_in_flight(git) and not asyncio.run(refs.has_branch(git, waiting))


def plan_and_repository(context: Context, label: str) -> tuple[PlanFile, Git]:
    """Return the plan and the repository.

    Raises `BadInput` for an unknown label, before a run begins.
    """
    file = context.plan()
    boxes_called(file.read(), label)
    return file, _repository(context)


def _repository(context: Context) -> Git:
    if git := asyncio.run(Git.find(context.project)):
        return git
    raise BadInput(f"{context.project} is in no git repository, so no task has run here.")


async def _what_it_would_do(git: Git, state_dir: Path, file: PlanFile | None, name: str) -> str:
    landed, revert = await undo.look_up(git, state_dir, file, name)
    if revert:
        return f"Would finish the undo that has made {revert[:7]}."
    found = await undo.require_undoable(git, file, landed)
    commits = listing([commit.id[:7] for commit in found.commits])
    text = f"Would revert {commits} ({listing(found.reversal.paths) or 'no file'})"
    if labels := listing([box.label for box in undo.reopened_by(landed)]):
        text += f" and reopen {labels}"
    text += ", if the checks then pass."
    if conflicts := found.reversal.conflicts:
        text += f" A session would resolve the conflict in {listing(conflicts)}."
    return text


def tell_dry_run(args: argparse.Namespace, text: str) -> int:
    if args.json:
        print_json({"text": text})
    else:
        print(clean(text))
    return 0
