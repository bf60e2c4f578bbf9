"""What a run would refuse at its start. Each test is the one that the run itself makes."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from copy import copy
from dataclasses import replace

from tui_loop.checks.detect import detect
from tui_loop.checks.purpose import purpose_of
from tui_loop.cli import branch
from tui_loop.cli.checkup.result import DoctorResult
from tui_loop.cli.context import Context
from tui_loop.cli.one_task import boxes_to_run
from tui_loop.engine.run.own_branch import Checkout
from tui_loop.engine.tasks.markers import remembered_markers, unknown_marker
from tui_loop.engine.workspace.checkout import uncommitted
from tui_loop.errors import BadInput
from tui_loop.modes.plan.retry import failed_tasks
from tui_loop.prompts import Prompts
from tui_loop.repo import status
from tui_loop.repo.git import Git
from tui_loop.text import listing, one_line


async def flags(context: Context) -> AsyncIterator[DoctorResult]:
    args = context.args
    try:
        if args.branch is not None or args.pr or args.fate or args.approvals:
            branch.refuse_misuse(context)
            await branch.require_usable(context)
    except BadInput as error:
        yield DoctorResult.of("flags", "fault", error)


async def named_tasks(context: Context) -> AsyncIterator[DoctorResult]:
    """Yield a fault if --task or --retry-task names a task that a run would refuse."""
    args, to_retry = context.args, vars(context.args).get("retry_task")
    try:
        if args.branch is not None or args.pr:
            so_far = await asyncio.to_thread(branch.context_if_under_way, context)
            if so_far.plan_path.exists():
                context = so_far
        elif args.only_task is not None:
            context = await asyncio.to_thread(branch.context_of_last_run, _with_own_args(context))
        if args.only_task is not None:
            boxes_to_run(context)
        elif to_retry and not vars(args).get("retry"):
            file = context.plan()
            failed_tasks([file, *filter(None, [context.bug_list()])], to_retry)
    except BadInput as error:
        yield DoctorResult.of("flags", "fault", error)


def _with_own_args(context: Context) -> Context:
    """Return a copy whose flags may change while the other inspections read theirs."""
    return replace(context, args=copy(context.args))


async def plan(context: Context) -> AsyncIterator[DoctorResult]:
    if not context.plan_path.exists():
        return
    file = context.plan()
    git = await Git.find(context.project)
    known = await remembered_markers(git) if git else {}
    for marker, line in file.read().unknown_markers.items():
        if marker not in known:
            yield DoctorResult.of("plan", "fault", unknown_marker(file, marker, line))
    context.require_known_names(file.read())
    context.bug_list()  # it raises for a BUGS.md that a run cannot read


async def prompts(context: Context) -> AsyncIterator[DoctorResult]:
    try:
        Prompts(context.project)
    except BadInput as error:
        yield DoctorResult.of("prompts", "fault", error)


async def checks(context: Context) -> AsyncIterator[DoctorResult]:
    for line in detect(context.project, context.config).checks.values():
        if purpose_of(line, context.project).watches:
            text = f"'{one_line(line)}' watches for changes, so it would never end."
            yield DoctorResult(
                "checks", "fault", text, "Give a command that runs once under 'checks'."
            )


async def in_place(context: Context) -> AsyncIterator[DoctorResult]:
    """Yield a fault if --in-place would refuse the checkout."""
    git = await Git.find(context.project)
    if git is None or not context.config.in_place:
        return
    now = await status.read(git)
    if now.head and (
        paths := uncommitted(Checkout(context.project, git), now, git.inside(context.plan_path))
    ):
        text = f"--in-place needs a clean checkout, and yours has changes: {listing(paths, 5)}."
        yield DoctorResult("git", "fault", text, "Commit or stash them.")
