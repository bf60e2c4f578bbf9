"""`tui-loop audit`."""

from __future__ import annotations

import argparse
import asyncio
import re
from functools import partial

from tui_loop.agents.registry import agent_named
from tui_loop.cli import options
from tui_loop.cli.context import Context, print_json
from tui_loop.cli.launch import launch
from tui_loop.cli.project_rights import warn_if_untrusted
from tui_loop.engine.run.own_branch import Checkout
from tui_loop.modes.audit.bugs import BugsFile
from tui_loop.modes.audit.coverage import Coverage
from tui_loop.modes.audit.focus import SEVERITIES, Focus
from tui_loop.modes.audit.main import run_audit
from tui_loop.modes.review.reviewer import reviewing
from tui_loop.plan.file import PlanFile
from tui_loop.protocol.traits import Traits
from tui_loop.repo import refs
from tui_loop.repo.git import Git
from tui_loop.repo.probe import git_for_reading
from tui_loop.text import clean, plural


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--report-only", action="store_true", help="find and verify, but fix and commit nothing"
    )
    parser.add_argument("--all", action="store_true", help="read code that was audited before, too")
    add = parser.add_argument
    add("--path", action="append", metavar="PATTERN", help="only these files, as in .gitignore")
    add("--min-severity", choices=SEVERITIES, help="leave lesser findings alone (default: low)")
    add("--scope", choices=("project", "plan"), help="plan: only the files that tasks changed")
    add("--forget-declined", action="store_true", help="report findings that you deleted, too")
    options.add(parser, *options.COMMITS, *options.FALLBACKS, "--in-place", "--reviewer")


def main(args: argparse.Namespace) -> int:
    project = Context.without_config(args).project
    paths = [re.sub(f"^{re.escape(str(project))}(/|$)", "./", each) for each in args.path or ()]
    limits = {"audit_paths": paths, "audit_min_severity": args.min_severity}
    args.settings |= {key: value for key, value in limits.items() if value}
    args.settings["audit_scope"] = args.scope or "project"  # the key is for a plan's audit
    context = Context.of(args)
    agent_named(context.config.cli, context.config)
    context.require_plans_folder()
    if args.dry_run:
        warn_if_untrusted(context)
        return asyncio.run(_dry_run(context))
    plan = PlanFile(context.plan_path, context.config.plan)
    has_plan = plan.path.is_file() and plan.read()
    mode = partial(
        run_audit,
        plan=plan if has_plan else None,
        report_only=args.report_only,
        afresh=args.all,
        forget=args.forget_declined,
        reviewing=reviewing,
    )
    return launch(context, "audit", "Audit", mode, Traits(), needs_git=not args.report_only)


async def _dry_run(context: Context) -> int:
    project = context.project
    git = await git_for_reading(await Git.find_or_do_without(project))
    file = BugsFile.of(project)
    focus = Focus(context.config, project)
    coverage = Coverage(
        Checkout(project, git), git, git.inside(context.plan_path), file.data, focus
    )
    if context.args.all or context.args.forget_declined:
        coverage.start_afresh()
    # Without a commit, the audit would begin by making one of all that is here.
    with_uncommitted = context.args.report_only or not await refs.resolve(git, "HEAD")
    survey = await coverage.survey(context.config.audit_parts, with_uncommitted=with_uncommitted)
    bugs = [f"{bug.where} -- {bug.title}" for bug in file.read().bugs if focus.wants(bug)]
    unread = [*survey.beyond, *survey.too_large]
    if context.args.json:
        print_json({"bugs": bugs, "parts": survey.parts, "unread": unread})
        return 0
    groups = {f"In {file.path.name}": bugs}
    groups |= {f"Part {number}": part for number, part in enumerate(survey.parts, 1)}
    for heading, names in groups.items():
        if names:
            print(clean("\n  ".join([f"{heading}:", *names])))
    count = sum(map(len, survey.parts))
    rest = f", and leave {len(unread):,} unread" if unread else ""
    print(f"An audit would read {count:,} of {plural(len(survey.files), 'file')}{rest}.")
    return 0
