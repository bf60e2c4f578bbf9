"""The entry point. It imports a command's module only when that command is named."""

from __future__ import annotations

import argparse
import gc
import importlib
import os
import sys
from types import ModuleType

from tui_loop import __version__, errors
from tui_loop.cli import mcloop, options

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
    def error(self, message: str) -> NoReturn:
        """Say what is wrong, and leave the long usage to --help."""
        from tui_loop.text import clean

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
    shown = "what to do" if lists_commands else argparse.SUPPRESS
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", help=shown)
    options.add(parser, *options.ALL)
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
    return parser


def _commands_of(parser: argparse.ArgumentParser) -> dict[str, argparse.ArgumentParser]:
    for action in parser._actions:
        if isinstance(action.choices, dict):
            return action.choices
    return {}


def _count_leading_flags(parser: argparse.ArgumentParser, words: list[str]) -> int:
    """Return how many of the first words are flags, or values of the parser's flags."""
    wants_value = False
    for position, word in enumerate(words):
        if word == "--":
            return position
        if word.startswith("-"):
            action = parser._option_string_actions.get(word)
            wants_value = action is not None and action.nargs != 0
        elif wants_value:
            wants_value = False
        else:
            return position
    return len(words)


def _find_command(argv: list[str]) -> tuple[argparse.ArgumentParser, list[str], list[str]]:
    """Return the parser of the command that the line names, that name, and the other words.

    A flag may stand before the name. It is then the command's flag, as if it stood after it.
    """
    parser = _parser(argv)
    name: list[str] = []
    flags: list[str] = []
    rest = argv
    while True:
        count = _count_leading_flags(parser, rest)
        commands = _commands_of(parser)
        if count == len(rest) or rest[count] not in commands:
            return parser, name, [*flags, *rest]
        parser = commands[rest[count]]
        name.append(rest[count])
        flags += rest[:count]
        rest = rest[count + 1 :]


def shared_flags_of(argv: list[str]) -> frozenset[str]:
    """Return the shared flags that the command of this line takes."""
    parser, _, _ = _find_command(argv)
    return options.ALL.intersection(parser._option_string_actions)


def parse(argv: list[str]) -> argparse.Namespace:
    """Return the arguments of a command line. If it is wrong, say why and exit."""
    parser, name, words = _find_command(argv)
    commands = list(_commands_of(parser)) if name else list(COMMANDS)
    count = _count_leading_flags(parser, words)
    if commands and count < len(words):  # only a command could stand there
        _, unknown = parser.parse_known_args(words[:count])
        _refuse_flags(parser, unknown)
        from tui_loop.cli import typos

        parser.error(typos.no_such_command(words[count], commands))
    args, unknown = _parser(name).parse_known_args([*name, *words])
    _refuse_flags(parser, unknown)
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    args = options.with_defaults(args)
    args.words = argv
    return args


def _refuse_flags(parser: argparse.ArgumentParser, unknown: list[str]) -> None:
    """Exit if there is a flag among the words that the command does not know."""
    for word in unknown:
        if word.startswith("-") and word not in ("-", "--"):
            from tui_loop.cli import typos

            parser.error(typos.no_such_flag(word.partition("=")[0], parser, whole_parser()))


def main(argv: list[str] | None = None) -> int:
    gc.set_threshold(50_000)  # at the usual 700, collecting takes a tenth of the start-up time
    if argv is None:
        argv = sys.argv[1:]
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")  # a terminal that is not UTF-8 must not end a run
    if (unsupported := mcloop.unsupported_command(argv)) is not None:
        return unsupported
    args = parse(argv)
    mcloop.apply_flags(args)
    try:
        if not args.command and args.branch in COMMANDS and args.branch in argv:
            raise errors.BadInput(
                f"Put the command first: tui-loop {args.branch} --branch. For a branch of that "
                f"name, write --branch={args.branch}."
            )
        code: int = module_of(args.command or "run").main(args)
    except BrokenPipeError:
        code = 128 + 13
    except (errors.Stop, OSError) as error:
        from tui_loop.cli.context import print_text

        stop = error if isinstance(error, errors.Stop) else errors.explain(error)
        print_text(f"tui-loop: {stop}", sys.stderr)
        code = stop.code
    except KeyboardInterrupt:
        code = 128 + 2
    try:
        sys.stdout.flush()
    except OSError:  # nobody is reading; keep Python from failing on it again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return code
