"""`tui-loop investigate`: gather what is known of a bug, and hunt it down in a worktree."""

from __future__ import annotations

import argparse
import asyncio
import os
import select
import stat
import sys
from functools import partial
from pathlib import Path

from tui_loop.agents.registry import agent_named
from tui_loop.cli import options
from tui_loop.cli.context import Context, listen_to_terminal, print_json
from tui_loop.cli.launch import launch
from tui_loop.cli.project_rights import warn_if_untrusted
from tui_loop.engine.job.branch import require_pull_requests
from tui_loop.errors import BadInput, SetupFault
from tui_loop.files import read_text
from tui_loop.modes.investigate import evidence, playbook
from tui_loop.modes.investigate.case import branch_of, find, worktree_of
from tui_loop.modes.investigate.findings import FOLDER, PLAN
from tui_loop.modes.investigate.main import BugReport, investigate
from tui_loop.plan.parse import parse
from tui_loop.protocol.traits import Traits
from tui_loop.repo import refs
from tui_loop.repo.git import Git
from tui_loop.repo.worktrees import made_by_us
from tui_loop.text import clean, head, one_line, plural

_DESCRIPTION_KEPT = 20_000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "description",
        nargs="*",
        metavar="DESCRIPTION",
        help="what goes wrong; the same words resume an investigation",
    )
    parser.add_argument(
        "--log",
        nargs="+",
        action="extend",
        default=[],
        metavar="FILE",
        help="logs or crash reports; one can also be piped in",
    )
    parser.add_argument(
        "--repro",
        metavar="COMMAND",
        help="a command that fails while the bug is there (default: a session finds one)",
    )
    add = parser.add_argument
    add("--finish", choices=("merge", "pr", "keep"), help="what to do with the branch, unasked")
    add("--resume", nargs="?", const="", metavar="ID", help="go on (default: latest unfinished)")
    add("--approve", action="store_true", help="approve a session that resolves a merge conflict")
    add("-y", "--yes", action="store_true", help="as --approve, and remembered over a pause")
    options.add(parser, *options.COMMITS, *options.FALLBACKS)


def main(args: argparse.Namespace) -> int:
    context = Context.of(args)
    context.refuse_in_place()
    for name in filter(None, (context.config.cli, context.config.fallback_cli)):
        agent_named(name, context.config)
    words, logs = args.description, [name for name in args.log if name != "-"]
    if not words and len(args.log) > 1 and logs and not os.path.lexists(logs[-1]):
        words = [logs.pop()]  # as in `--log app.log "it hangs"`
    description = head(clean(" ".join(words)).strip(), _DESCRIPTION_KEPT)
    if args.repro is not None and not args.repro.strip("` \t\n"):
        raise BadInput("--repro is empty. Give a command that fails while the bug is there.")
    if len(logs) > evidence.MOST_LOGS:
        print(f"tui-loop: only the last {evidence.MOST_LOGS} logs are read.", file=sys.stderr)
    given = evidence.from_logs(logs) | {"What was piped in": _piped()}
    git = asyncio.run(Git.find(context.project)) if context.project.is_dir() else None
    state = git.state_dir if git else context.project / ".git/tui-loop"
    if args.resume is not None:
        description = _resumed(git, args.resume, description)
    found = evidence.gather(given, context.project, state, description)
    resumes = git is not None and any(
        made.branch == branch_of(description) for made in made_by_us(git)
    )
    if not (description or found or args.repro or resumes):
        raise BadInput(
            "There is nothing to investigate: no description, log, captured error or crash "
            'report. Say what goes wrong (tui-loop investigate "it hangs on save"), name a log '
            "with --log, or pipe one in."
        )
    if git is None or not asyncio.run(refs.resolve(git, "HEAD")):
        raise SetupFault(
            f"An investigation starts from the last commit, and {context.project} has none. "
            "Commit the project and run again."
        )
    if args.finish == "pr":
        asyncio.run(require_pull_requests(git, may_push=args.settings.get("push") is not False))
    # With --resume, a new log is known to be about the same bug.
    new_logs = evidence.bounded(given) if args.resume is None else {}
    answers = {"finish": args.finish, "yes": args.yes, "approve": args.approve}
    bug = BugReport(description, found, args.repro, context.plan_path, new_logs, **answers)
    if args.dry_run:
        warn_if_untrusted(context)
        worktree = worktree_of(git.root, description)
        plan = worktree / context.project.relative_to(git.root) / FOLDER / PLAN
        return _dry_run(bug, worktree, read_text(plan), resumes, args.json)
    title = one_line(description, 60) or "Investigation"
    return launch(
        context, "investigate", title, partial(investigate, bug=bug), Traits(), exclusive=False
    )


def _resumed(git: Git | None, wanted: str, description: str) -> str:
    """Return the description of the investigation that --resume names."""
    if git is None:
        raise BadInput("There is no git repository here, and so no investigation to resume.")
    if wanted and description:
        raise BadInput("A resumed investigation keeps its description. Give it or an id, not both.")
    return find(git, wanted or (description and branch_of(description))).description


def _piped() -> str:
    """Read a pipe or a file on stdin, and then give the keyboard back to the screen."""
    try:
        kind = os.fstat(0).st_mode
    except OSError:
        return ""
    if not (stat.S_ISFIFO(kind) or stat.S_ISREG(kind) or stat.S_ISSOCK(kind)):
        return ""
    if not select.select([0], [], [], 2)[0]:
        print("tui-loop: reading stdin to its end (to skip that: </dev/null)", file=sys.stderr)
    text = evidence.read_ends(0)
    listen_to_terminal()
    return text


def _dry_run(bug: BugReport, worktree: Path, plan: str, resumes: bool, as_json: bool) -> int:
    tasks = parse(plan or playbook.first_plan(reproduced=bool(bug.repro))).tasks
    steps = [task.title for task in tasks if task.state != "done"]
    branch = branch_of(bug.description)
    if as_json:
        where = {"worktree": str(worktree), "branch": branch, "resumes": resumes}
        work = {"steps": [task.title for task in tasks], "steps_left": steps}
        print_json({"description": bug.description, **where, "evidence": bug.evidence, **work})
        return 0
    lines = [
        f"Would {'resume' if resumes else 'work'} in {worktree}, on {branch}.",
        *(f"Evidence: {name} ({plural(len(t), 'character')})" for name, t in bug.evidence.items()),
        *(f"  {number}. {title}" for number, title in enumerate(steps, 1)),
    ]
    print(clean("\n".join(lines)))
    return 0
