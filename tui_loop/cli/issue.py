"""`tui-loop --issue N`."""

from __future__ import annotations

import argparse
import asyncio
from dataclasses import replace
from functools import partial

from tui_loop.cli import branch
from tui_loop.cli.context import Context, print_json
from tui_loop.cli.import_tasks import connected, repository_of
from tui_loop.cli.launch import PLAN_RUN, launch
from tui_loop.cli.options import DEFAULT_PLAN
from tui_loop.cli.project_rights import require_trust, warn_if_untrusted
from tui_loop.cli.run_plan import run_plan_file
from tui_loop.config.load import is_set
from tui_loop.errors import BadInput
from tui_loop.forges.api import ForgeFault
from tui_loop.forges.base import Forge
from tui_loop.forges.model import Issue
from tui_loop.modes.backlog.issue import default_commit
from tui_loop.modes.backlog.issue_text import branch_for, read_issue
from tui_loop.plan.file import PlanFile
from tui_loop.repo import worktrees
from tui_loop.text import clean


def main(args: argparse.Namespace) -> int:
    _refuse_misuse(args)
    args.branch = branch_for(args.issue)
    args.settings["audit"] = False  # its fixes would not be the issue's
    if not is_set(Context.without_config(args).project, "commit_subject"):
        # A bare checkout has had no `init`, and its maintainers expect the style of their log.
        args.settings.setdefault("commit_subject", "{subject}")
    context = Context.of(args)
    branch.refuse_misuse(context)
    git = repository_of(context)
    forge = connected(git)
    issue = _read(forge, args.issue)
    if args.dry_run:
        warn_if_untrusted(context)
        return _preview(forge, issue, args)
    context = require_trust(context).context
    # The plan is outside the repository, and so in no commit.
    plan = worktrees.home_for(git) / "issues" / f"issue-{args.issue}.md"
    start = asyncio.run(default_commit(git, forge))
    context = branch.on_its_branch(replace(context, plan_path=plan), start)
    mode = partial(run_plan_file, file=PlanFile(plan, context.config.plan), args=args)
    return launch(context, "plan", plan.name, mode, PLAN_RUN)


def _refuse_misuse(args: argparse.Namespace) -> None:
    given = {
        "--file": args.file != DEFAULT_PLAN,
        "--branch": args.branch is not None,
        "--task": args.only_task is not None,
        "--watch": args.watch,
    }
    for flag in (flag for flag, is_given in given.items() if is_given):
        raise BadInput(f"--issue has a plan and a branch of its own. Leave {flag} out.")


def _read(forge: Forge, number: int) -> Issue:
    try:
        return asyncio.run(forge.issue(number))
    except ForgeFault as fault:
        if fault.status not in (404, 410):
            raise
        raise BadInput(f"{forge.base.path} has no issue {number}. Check the number.") from None


def _preview(forge: Forge, issue: Issue, args: argparse.Namespace) -> int:
    issue_text = asyncio.run(read_issue(forge, issue, args.issue_label))
    if args.json:
        print_json(
            {"issue": issue.number, "text": issue_text.text, "waits": issue_text.waits or None}
        )
    elif issue_text.waits:
        print(f"Issue {issue.number} {issue_text.waits}.")
    else:
        print(
            f"Would work on {args.branch}. A session would read this:\n\n{clean(issue_text.text)}"
        )
    return 0
