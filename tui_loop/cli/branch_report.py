"""Joining a run on a branch with the report, which goes into its pull request."""

from __future__ import annotations

from tui_loop.cli.context import Context
from tui_loop.cli.report import plan_report
from tui_loop.engine.job.branch import Branch
from tui_loop.engine.run.run import Mode, Run
from tui_loop.errors import FAILED, Stop
from tui_loop.modes.backlog.issue import IssueRun
from tui_loop.modes.plan.branch.main import BranchRun, Delivery
from tui_loop.modes.plan.branch.pull_request import Wording
from tui_loop.modes.plan.finish import Unfinished
from tui_loop.secret_filter import mask
from tui_loop.ui import markdown
from tui_loop.ui.report.formats import as_markdown


def public_markdown(text: str) -> str:
    """Return an agent's Markdown as it may stand on a forge."""
    return markdown.without_references(markdown.nested(mask(text)))


def _public(text: str) -> str:
    """Secrets go first, since the filter would not know one that has been escaped."""
    return markdown.without_references(mask(text))


def delivering(context: Context, mode: Mode) -> Mode:
    """Return the mode with what a branch needs before and after it."""
    own, args = context.own_branch, context.args
    assert own is not None
    git, has_yes = own.checkout.git, "--yes" in args.approvals

    async def report() -> str:
        found = await plan_report(context, git, git.state_dir, every_run=True)
        return as_markdown(found, public=True)

    wording = Wording(
        report,
        markdown=public_markdown,
        line=lambda text: markdown.escaped(_public(text)),
        title=_public,
    )
    delivery = Delivery(
        pr=args.pr,
        follow=args.follow,
        auto_merge=args.auto_merge,
        may_resolve=bool(args.approvals),
        may_publish=has_yes,
        issue=args.issue,
    )

    async def on_the_branch(run: Run) -> str:
        branch = Branch(run, own.name, own.worktree)
        may_push = args.settings.get("push") is not False
        if args.only_task is None and not args.command:
            branch.remember(args.fate, yes=has_yes and not args.pr, may_push=may_push)
        else:  # one task, an undo or a redo is not the end that a stored --finish is for
            branch.answer(args.fate)
        return await BranchRun(run, own, wording, branch, delivery).around(mode)

    async def for_the_issue(run: Run) -> str:
        issue = IssueRun(run, own, args.issue, args.issue_label, public_markdown)
        return await issue.around(on_the_branch, _needs_a_person)

    return for_the_issue if args.issue else on_the_branch


def _needs_a_person(stop: Stop) -> bool:
    return stop.code == FAILED or isinstance(stop, Unfinished)
