"""The entry point. It imports a command's module only when that command is named."""

from __future__ import annotations

import argparse
import importlib
import os
import sys

from tui_loop import __version__, errors
from tui_loop.cli import options

COMMANDS = {
    "demo": "watch a scripted agent work through a sample plan; needs no account",
    "init": "write a starter PLAN.md and tui-loop.toml",
    "doctor": "check git, the agents, the gate, the checks and the channels",
    "status": "show the plan's progress and the latest run",
    "logs": "list or print the logs of a run",
    "history": "browse the runs of every project",
    "audit": "find, verify and fix bugs",
    "sync": "bring the plan into line with the code",
    "draft": "propose a plan for a goal",
    "investigate": "hunt down a runtime bug in a worktree",
    "wrap": "make an app report its own crashes",
    "appshot": "capture one window of an app",
    "supervise": "do a task with a Planner and an Executor",
    "workflow": "run phases that loop until their validation passes",
}
_EXAMPLES = """\
examples:
  tui-loop demo                    see it work, with no account
  tui-loop                         run PLAN.md
  tui-loop --dry-run               show how the plan is read, and what is next
  tui-loop --cli codex --no-tui    run with Codex, printing lines

exit codes:
  0 done, 1 failed, 2 bad input, 3 set-up fault, 4 paused, 128+n signal n
"""


def _parser(argv: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tui-loop",
        usage="tui-loop [options] [COMMAND]",
        description="Runs a coding agent through PLAN.md, and commits only what passes the checks.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"tui-loop {__version__}")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")
    options.add_common(parser)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, prog=f"tui-loop {name}", help=summary, description=summary, allow_abbrev=False
        )
        if name in argv:
            importlib.import_module(f"tui_loop.cli.{name}").configure(command)
            options.add_common(command)
    return parser


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")  # a terminal that is not UTF-8 must not end a run
    args = options.with_defaults(_parser(argv).parse_args(argv))
    try:
        code: int = importlib.import_module(f"tui_loop.cli.{args.command or 'run'}").main(args)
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
