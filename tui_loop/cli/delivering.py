"""Joining a run on a branch with the report, which is the body of its pull request."""

from __future__ import annotations

from tui_loop.cli.context import Context
from tui_loop.cli.report import plan_report
from tui_loop.engine.job.branch import Branch
from tui_loop.engine.run.run import Mode, Run
from tui_loop.modes.plan.branch.main import BranchRun
from tui_loop.ui.report.writing import as_markdown


def delivering(context: Context, mode: Mode) -> Mode:
    """Return the mode with what a branch needs before and after it."""
    own, args = context.own_branch, context.args
    assert own is not None
    git = own.checkout.git

    async def report() -> str:
        found = await plan_report(context, git, git.state_dir, every_run=True)
        return as_markdown(found, public=True)

    async def on_the_branch(run: Run) -> str:
        branch = Branch(run, own.name, own.worktree)
        may_push = args.settings.get("push") is not False
        if args.only_task is None and not args.command:
            branch.remember(args.fate, yes="--yes" in args.approvals, may_push=may_push)
        else:  # one task, an undo or a redo is not the end that a stored --finish is for
            branch.answer(args.fate)
        may_resolve = bool(args.approvals)
        return await BranchRun(
            run, own, report, branch, pr=args.pr, may_resolve=may_resolve
        ).around(mode)

    return on_the_branch
