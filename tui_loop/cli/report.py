"""`tui-loop report`: what the plan's latest runs did, and what needs the person."""

from __future__ import annotations

import argparse
import asyncio
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tui_loop.cli import options
from tui_loop.cli.branch import context_of_last_run
from tui_loop.cli.context import Context, print_json, print_text
from tui_loop.errors import BadInput
from tui_loop.plan.file import PlanFile
from tui_loop.records import run_groups
from tui_loop.records.record import RunInfo
from tui_loop.repo.git import Git
from tui_loop.repo.secret_files import learn_secrets
from tui_loop.ui.report.formats import as_json, as_markdown
from tui_loop.ui.report.loading import load_report
from tui_loop.ui.report.model import Report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="cover every run of the plan on record")
    # Most are for the undo, redo, revise or accept that the person starts on the screen.
    shared = options.COMMITS - {"--detach", "--verbose", "--quiet"}
    options.add(parser, *shared, *options.FALLBACKS, "--branch", "--in-place")


def main(args: argparse.Namespace) -> int:
    context = context_of_last_run(Context.of(args))
    if args.settings and not context.wants_screen:
        raise BadInput("Flags that change a setting are for the report's screen. Leave them out.")
    if not context.project.is_dir():
        raise BadInput(f"There is no folder {context.project}. Check the path given to --file.")
    git = asyncio.run(Git.find_or_do_without(context.persons_project))
    asyncio.run(learn_secrets(git, context.config.env.set))

    def load() -> Report:
        return asyncio.run(plan_report(context, git, git.state_dir, every_run=args.all))

    report = load()
    if not report.runs:
        context.plan()  # a plan that is missing or broken is the likelier mistake
    if args.json:
        print_json(as_json(report))
    elif not report.runs:
        print(f"No run of {context.plan_path.name} is on record here.")
    elif context.wants_screen:
        from tui_loop.cli.report_screen import review

        return review(context, git, git.state_dir, report, load)
    else:
        print_text(as_markdown(report).removesuffix("\n"))
    return 0


def runs_of(context: Context, state_dir: Path) -> Iterator[run_groups.PastRun]:
    """Return the runs of this plan, the latest first. On a branch, only those of that branch."""
    ours, branch = (str(context.persons_project), context.plan_path.name), context.own_branch
    since = branch.stored.since if branch else 0

    def is_ours(info: RunInfo) -> bool:
        is_on_it = not branch or (info.own_branch == branch.name and info.started >= since)
        return is_on_it and (info.project, info.title) == ours

    return run_groups.plan_runs(state_dir, is_ours)


async def plan_report(
    context: Context, git: Git, state_dir: Path, *, every_run: bool = False
) -> Report:
    """Return the report on the plan's latest group of runs, or on all of them."""
    runs, plan = runs_of(context, state_dir), None
    chosen = list(runs)[::-1] if every_run else run_groups.latest_group(runs)
    with suppress(BadInput):  # the records alone still make a report
        plan = PlanFile(context.plan_path, context.config.plan).read()
    return await load_report(git, state_dir, chosen, plan)
