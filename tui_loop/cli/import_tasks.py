"""`tui-loop import`."""

from __future__ import annotations

import argparse
import asyncio
import os
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import msgspec

from tui_loop.cli import options
from tui_loop.cli.branch import context_of_last_run
from tui_loop.cli.context import Context
from tui_loop.cli.proposals import add_yes, propose
from tui_loop.engine.tasks.proposal import require_closed_fences
from tui_loop.errors import BadInput, SetupFault
from tui_loop.forges import discovery
from tui_loop.forges.base import Forge
from tui_loop.modes.importing import run_import
from tui_loop.plan.file import PlanFile
from tui_loop.plan.importing import formats, from_forge
from tui_loop.plan.importing.boxes import inert
from tui_loop.plan.importing.model import ForeignList
from tui_loop.repo import refs
from tui_loop.repo.git import Git


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="'issues' or 'pr' for the forge's; or a file of Taskmaster, Ralph, beads, Cursor or "
        "GSD, or a plan made of headings",
    )
    parser.add_argument(
        "--label", action="append", default=[], metavar="L", help="only issues with this label"
    )
    add_yes(parser)
    options.add(parser, *options.RUN, "--branch")


def main(args: argparse.Namespace) -> int:
    context = Context.of(args)
    file = PlanFile(context.plan_path, context.config.plan)
    if args.label and args.source != "issues":
        raise BadInput("--label picks issues. Use it with 'tui-loop import issues'.")
    if args.branch is not None and args.source != "pr":
        raise BadInput("--branch picks a pull request. Use it with 'tui-loop import pr'.")
    if file.path.suffix in (".json", ".jsonl"):
        raise BadInput(
            f"--file names the plan to add to, and {file.path.name} is JSON. Leave it out."
        )
    read = {"issues": _issues, "pr": _pull_request}.get(args.source, _file)
    found, source = read(context)
    if os.path.lexists(file.path):
        require_closed_fences(file)
    mode = partial(
        run_import, file=file, found=found, source=source, yes=args.yes, dry_run=args.dry_run
    )
    return propose(context, "import", f"Import {source}", mode, starts_agent=False)


def _file(context: Context) -> tuple[ForeignList, str]:
    path = Path(os.path.expanduser(context.args.source)).resolve()
    if not path.exists() and not path.suffix:
        raise BadInput(f"There is no file {path}. Name a task list, or 'issues' or 'pr'.")
    found = formats.read(path)
    if path == context.plan_path.resolve():  # its own text and criteria are there already
        found = msgspec.structs.replace(found, context="", criteria=[])
    # The name tells a second import what it has added. The plan's folder comes first, because the
    # project changes when a repository or a config file appears above it.
    folders = filter(path.is_relative_to, (context.plan_path.parent, context.project))
    return found, str(path.relative_to(next(folders, path.parent)))


def repository_of(context: Context) -> Git:
    git = asyncio.run(Git.find(context.project)) if context.project.is_dir() else None
    if git is None:
        raise SetupFault(f"{context.project} is no git repository. Run this in your clone.")
    return git


def connected(git: Git) -> Forge:
    return asyncio.run(discovery.connect(git, partial(print, file=sys.stderr)))


def _issues(context: Context) -> tuple[ForeignList, str]:
    found = asyncio.run(from_forge.issues(connected(repository_of(context)), context.args.label))
    if not found.tasks:
        labels = " and ".join(f"'{label}'" for label in context.args.label)
        found.if_empty = f"No open issue has {labels}." if labels else "There is no open issue."
    return found, "the open issues"


def _pull_request(context: Context) -> tuple[ForeignList, str]:
    """Read the pull request of the branch that the plan last ran on, or else the current one's."""
    git, named = repository_of(context), context.args.branch
    try:
        ran = context_of_last_run(context)
    except BadInput:
        if not named:
            raise
        ran = context  # a branch that somebody made by hand
    branch = ran.own_branch.name if ran.own_branch else named
    found = asyncio.run(from_forge.pull_request(connected(git), branch or refs.branch_now(git)))
    # A job that fails again is a new task only if its earlier task is done.
    waiting = _titles(context) - _titles(ran, only_done=True)
    has_none = not found.tasks
    found.tasks = [
        task
        for task in found.tasks
        if not (task.title.startswith(from_forge.JOB_TITLE_START) and inert(task.title) in waiting)
    ]
    if has_none:
        found.if_empty = f"{found.title} has no failing job and no unresolved comment."
    return found, found.title.lower()


def _titles(context: Context, *, only_done: bool = False) -> Counter[str]:
    """Count the plan's titles, without the ids that import puts before them."""
    path = context.plan_path
    tasks = PlanFile(path, context.config.plan).read().tasks if path.exists() else []
    return Counter(t.title.partition(": ")[2] for t in tasks if t.state == "done" or not only_done)
