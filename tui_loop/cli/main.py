"""The entry point. It imports a command's module only when that command is named."""

from __future__ import annotations

import argparse
import gc
import importlib
import os
import sys
from types import ModuleType

from tui_loop import __version__, errors
from tui_loop.cli import mcloop, options, relevant

TYPE_CHECKING = False  # importing typing would slow --help down
if TYPE_CHECKING:
    from typing import NoReturn

_GROUPS = {
    "start here": {
        "demo": "watch a scripted agent run a sample plan; needs no account",
        "init": "write a starter PLAN.md and tui-loop.toml",
        "draft": "propose a plan for a goal",
        "import": "add tasks from GitHub, GitLab or another tool's list",
        "doctor": "check git, the agents, the gate, the checks and the channels",
        "trust": "read and accept the settings that came with a clone or a pull",
        "clean": "remove the workspaces that are kept between runs",
        "completions": "print a completion script for bash, zsh or fish",
    },
    "reach a live run": {
        "attach": "show the screen of a run that is in the background",
        "answer": "answer the question that a run is waiting on",
        "stop": "end a run, and keep its work",
    },
    "look back": {
        "report": "review what the latest runs did, and what needs you",
        "status": "show the plan's progress and the latest run",
        "logs": "list or print the logs of a run",
        "history": "browse the runs of every project",
    },
    "change what landed": {
        "undo": "revert one task's commit, and reopen it",
        "revise": "improve a task that has landed, from a note",
        "redo": "run one task again, with a note",
        "accept": "commit a task's work that the judge refused",
    },
    "find and fix": {
        "audit": "find, verify and fix bugs",
        "sync": "bring the plan into line with the code",
        "investigate": "hunt down a runtime bug in a worktree",
        "wrap": "make an app report its own crashes",
        "appshot": "capture one window of an app",
    },
    "work without a plan": {
        "backlog": "take each issue that has a label to a pull request",
        "supervise": "do a task with a Planner and an Executor",
        "workflow": "run phases that loop until their validation passes",
    },
}
COMMANDS = {name: summary for group in _GROUPS.values() for name, summary in group.items()}
_FIND_A_BRANCH = ("status", "report", "undo", "revise", "redo", "accept", "import")
_ABOUT = """\
Runs a coding agent through PLAN.md, and commits only what passes the checks.
With no command it runs the plan. 'tui-loop COMMAND --help' tells of one."""
_EXAMPLES = """\
examples:
  tui-loop demo                    see it work, with no account
  tui-loop                         run PLAN.md
  tui-loop --dry-run               show how the plan is read, and what is next
  tui-loop --cli codex --no-tui    run with Codex, printing lines
  tui-loop --max-cost 20 --jobs 3  three tasks at once, and pause at $20

exit codes:
  0 done, 1 failed, 2 bad input, 3 set-up fault, 4 paused, 128+n signal n
"""


def module_of(command: str) -> ModuleType:
    """Import the module that has the command's `configure` and `main`."""
    name = "import_tasks" if command == "import" else command
    return importlib.import_module(f"tui_loop.cli.{name}")


class _ArgumentParser(argparse.ArgumentParser):
    words: list[str]  # of the command line; only the top parser has them

    def error(self, message: str) -> NoReturn:
        """Name the command or option that was meant, and leave the long usage to --help."""
        from tui_loop.cli import typos
        from tui_loop.text import clean

        if message.startswith("argument COMMAND: invalid choice"):
            word = message.partition("choice: ")[2].partition(" (choose")[0].strip("'")
            words = getattr(self, "words", [])
            before = words[words.index(word) - 1] if word in words[1:] else ""
            if before.startswith("--") and before not in self._option_string_actions:
                message = f"unrecognized arguments: {before}"  # the word is that option's value
            else:
                known = (a.choices for a in self._actions if isinstance(a.choices, dict))
                message = typos.no_such_command(word, list(COMMANDS if words else next(known)))
        if message.startswith("unrecognized arguments: -"):
            flag = message.split()[2].partition("=")[0]
            message += "." + typos.no_such_flag(flag, self, whole_parser())
        advice = f"'{self.prog} --help' lists what it takes."
        self.exit(errors.BAD_INPUT, f"{self.prog}: {clean(message)}\n{advice}\n")


def whole_parser() -> argparse.ArgumentParser:
    """Return a parser that has every command. It is slow, since it imports them all."""
    return _parser(list(COMMANDS), lists_commands=True)


def _parser(argv: list[str], *, lists_commands: bool = False) -> argparse.ArgumentParser:
    listed = (
        f"{title}:" + "".join(f"\n  {name:13}{summary}" for name, summary in group.items())
        for title, group in _GROUPS.items()
    )
    parser = _ArgumentParser(
        prog="tui-loop",
        usage="tui-loop [options] [COMMAND]",
        description="\n\n".join((_ABOUT, *listed)),
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"tui-loop {__version__}")
    parser.words = argv
    shown = "what to do" if lists_commands else argparse.SUPPRESS
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", help=shown)
    options.add_common(parser)
    options.add_delivery(parser)
    mcloop.add_flags(parser)
    for name in (name for name in COMMANDS if name in argv):
        command = commands.add_parser(
            name,
            prog=f"tui-loop {name}",
            help=COMMANDS[name],
            description=COMMANDS[name],
            allow_abbrev=False,
        )
        module_of(name).configure(command)
        relevant.add_common(command, name)
    return parser


def _refuse_flags_of_a_plan_run(args: argparse.Namespace) -> None:
    has_branch = args.branch is not None and args.command not in _FIND_A_BRANCH
    given = {"--watch": args.watch, "--follow": args.follow, "--auto-merge": args.auto_merge}
    given["--issue"] = bool(args.issue)
    given["--pr"] = args.pr
    if args.command == "backlog":
        given = {"--issue": given["--issue"]}
    given["--branch"] = has_branch
    for flag in (flag for flag, is_given in given.items() if is_given):
        raise errors.BadInput(f"{flag} does not apply to {args.command}. Leave it out.")
    if args.fate or args.approvals:
        flag = "--finish" if args.fate else args.approvals[0]
        raise errors.BadInput(f"Put {flag} after '{args.command}', if it takes that option.")


def main(argv: list[str] | None = None) -> int:
    gc.set_threshold(50_000)  # at the usual 700, collecting takes a tenth of the start-up time
    argv = sys.argv[1:] if argv is None else argv
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")  # a terminal that is not UTF-8 must not end a run
    if (unsupported := mcloop.unsupported_command(argv)) is not None:
        return unsupported
    args = options.with_defaults(_parser(argv).parse_args(argv))
    args.words = argv
    mcloop.apply_flags(args)
    try:
        if args.issue_label is not None and not args.issue:
            raise errors.BadInput("--label goes after its command, or with --issue. Move it.")
        command = None if args.command == "doctor" else args.command  # it takes a run's flags
        if command:
            _refuse_flags_of_a_plan_run(args)
        elif not args.command and args.branch in COMMANDS and args.branch in argv:
            raise errors.BadInput(
                f"Put the command first: tui-loop {args.branch} --branch. For a branch of that "
                f"name, write --branch={args.branch}."
            )
        if args.only_task is not None and (command or args.watch):
            other = command or "--watch"
            raise errors.BadInput(f"--task does not go with {other}. Leave one of them out.")
        code: int = module_of(args.command or "run").main(args)
    except BrokenPipeError:
        code = 128 + 13
    except (errors.Stop, OSError) as error:
        from tui_loop.text import clean

        stop = error if isinstance(error, errors.Stop) else errors.explain(error)
        print(f"tui-loop: {clean(str(stop))}", file=sys.stderr)
        code = stop.code
    except KeyboardInterrupt:
        code = 128 + 2
    try:
        sys.stdout.flush()
    except OSError:  # nobody is reading; keep Python from failing on it again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return code
