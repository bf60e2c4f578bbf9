"""Joining a run on a branch with the report, which is the body of its pull request."""

from __future__ import annotations

from tui_loop.cli.context import Context
from tui_loop.cli.report import plan_report
from tui_loop.engine.run.run import Mode, Run
from tui_loop.modes.plan.branch.main import BranchRun
from tui_loop.ui.report.writing import as_markdown


def delivering(context: Context, mode: Mode) -> Mode:
    """Return the mode with what a branch needs before and after it."""
    branch, args = context.own_branch, context.args
    assert branch is not None
    git = branch.checkout.git

    async def report() -> str:
        found = await plan_report(context, git, git.state_dir, every_run=True)
        return as_markdown(found, public=True)

    async def on_the_branch(run: Run) -> str:
        answers = {"pr": args.pr, "finish": args.fate, "approve": bool(args.approvals)}
        return await BranchRun(run, branch, report, **answers).around(mode)

    return on_the_branch
