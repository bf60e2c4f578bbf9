"""Starting plan mode."""

from __future__ import annotations

import argparse
import asyncio
from functools import partial
from typing import TYPE_CHECKING

from tui_loop.cli.context import Context
from tui_loop.cli.launch import PLAN_RUN, launch
from tui_loop.modes.heal.main import has_only_crashes
from tui_loop.plan.file import PlanFile
from tui_loop.repo.git import Git

if TYPE_CHECKING:
    from tui_loop.engine.run.run import Mode, Run


def restore_plan(context: Context) -> None:
    path = context.plan_path
    is_gone = not (path.exists() and path.stat().st_size)
    if is_gone and context.project.is_dir() and (git := asyncio.run(Git.find(context.project))):
        from tui_loop.engine.workspace.checkout_recovery import restore_deleted_plan

        restore_deleted_plan(git)


async def run_plan_file(run: Run, file: PlanFile, args: argparse.Namespace) -> str:
    # This loads most of the engine, so it waits until the screen is up.
    from tui_loop.cli.joined_plan import run_joined_plan

    given = vars(args)
    return await run_joined_plan(
        run,
        file,
        watch=args.watch,
        retry_all=given.get("retry", False),
        retry=given.get("retry_task", ()),
        stop_after_one=given.get("stop_after_one", False),
        is_for_an_issue=bool(given.get("issue")),
    )


def start(context: Context, title: str | None = None) -> int:
    file = PlanFile(context.plan_path, context.config.plan)
    mode: Mode = partial(run_plan_file, file=file, args=context.args)
    if has_only_crashes(context.persons_project, file):
        from tui_loop.modes.heal.repair import without_a_plan

        mode = partial(without_a_plan, file=file, run_plan=mode)
    elif not context.own_branch:  # whose copy of the plan is made when the run starts
        context.require_known_names(file.require_runnable())
    return launch(context, "plan", title or file.path.name, mode, PLAN_RUN)
