"""`tui-loop backlog`."""

from __future__ import annotations

import argparse
import asyncio
import sys
from functools import partial

from tui_loop.cli import options
from tui_loop.cli.context import Context, print_json
from tui_loop.cli.import_tasks import connected, repository_of
from tui_loop.cli.launch import launch
from tui_loop.cli.project_rights import warn_if_untrusted
from tui_loop.engine.job.branch import require_pull_requests
from tui_loop.engine.run.run import Run
from tui_loop.errors import BadInput
from tui_loop.forges import discovery
from tui_loop.modes.backlog.main import Backlog
from tui_loop.modes.backlog.survey import Survey
from tui_loop.protocol.traits import Traits
from tui_loop.text import one_line

# These are about the backlog's own run. Each issue's run gets the other flags.
_OWN_FLAGS = ("--watch", "--detach", "--no-tui", "--json", "--verbose", "--quiet", "--jobs")
# Each issue has a plan and a branch of its own, which is pushed.
_NOT_FOR_AN_ISSUE = {"--file", "--task", "--branch", "--in-place", "--no-push"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--label", required=True, metavar="L", help="the issues with this label")
    parser.add_argument(
        "--max-open",
        type=options.positive,
        default=5,
        metavar="N",
        help="start no issue while this many have a pull request open (default: 5)",
    )
    group = parser.add_argument_group("each pull request", argument_default=argparse.SUPPRESS)
    options.add_following(group)
    options.add(parser, *(options.ALL - _NOT_FOR_AN_ISSUE))


def main(args: argparse.Namespace) -> int:
    context = Context.of(args)
    if not args.label.strip() or "," in args.label:
        raise BadInput("--label takes the name of one label, with no comma.")
    context.refuse_in_place()
    git = repository_of(context)
    if args.dry_run:
        warn_if_untrusted(context)
        return _preview(Survey(git, connected(git), args.label, args.max_open, args.follow), args)
    asyncio.run(require_pull_requests(git, may_push=True))
    work = partial(_work, args=args)
    title = f"Issues labelled {args.label}"
    traits = Traits(starts_agent=False)  # each issue's run does
    return launch(context, "backlog", title, work, traits, exclusive=False)


async def _work(run: Run, args: argparse.Namespace) -> str:
    forge = await discovery.connect(run.git, run.notice)
    survey = Survey(run.git, forge, args.label, args.max_open, args.follow)
    return await Backlog(run, survey, _command(args), watch=args.watch).work()


def _command(args: argparse.Namespace) -> list[str]:
    """Return the command that runs an issue, but for its number."""
    common, _ = options.split_shared(args.words)
    words = [word for flag, word in common.items() if flag not in _OWN_FLAGS]
    if args.follow:
        words.append("--follow")
    if args.auto_merge:
        words.append("--auto-merge")
    # -P keeps a folder of the project's from being imported in our place.
    ourselves = [sys.executable, "-P", "-m", "tui_loop"]
    return [*ourselves, *words, "--json", "--jobs=1", f"--label={args.label}", "--issue"]


def _preview(survey: Survey, args: argparse.Namespace) -> int:
    standings = asyncio.run(survey.standings((), {}, lanes=sys.maxsize))
    if args.json:
        print_json({"issues": [each.issue.number for each in standings if each.is_ready]})
        return 0
    for each in standings:
        print(f"#{each.issue.number} {one_line(each.issue.title, 60)}: {each.says}")
    if not standings:
        print(f"No open issue has the label {args.label}.")
    return 0
