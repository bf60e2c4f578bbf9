"""McLoop's flags and commands that tui-loop does not have."""

from __future__ import annotations

import argparse
import sys
from itertools import pairwise

from tui_loop import errors

# What to do instead, and the exit code: 0 only where nothing needs doing.
_COMMANDS = {
    "install": ("Nothing needs installing: the gate is set up for each session.", errors.OK),
    "ack-orchestra-override": ("tui-loop does not use Orchestra.", errors.OK),
    "uninstall": ("To remove McLoop's hook, run 'mcloop uninstall'.", errors.FAILED),
    "idea": ("Nothing was written. Add the idea to IDEAS.md yourself.", errors.FAILED),
    "maintain": ("Nothing was checked. Copy MAINTAIN.md's boxes into the plan.", errors.FAILED),
    "verify": ("Nothing was run. Run the checks that 'tui-loop --dry-run' lists.", errors.FAILED),
    "waive": ("Nothing was waived. tui-loop asks for no coverage of a change.", errors.FAILED),
}
_WITHOUT_EFFECT = ("--no-plan-ledger", "--no-auto-reauthor")
_WITH_A_VALUE = "--file --model --cli --fallback-model --max-retries --timeout --retry-task".split()
_FLAGS = (
    *_WITH_A_VALUE,
    *_WITHOUT_EFFECT,
    *"--dry-run --no-audit --reviewer --allow-web-tools --retry".split(),
    *("--stop-after-stage", "--stop-after-one"),
)


def add_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("as in McLoop", argument_default=argparse.SUPPRESS)
    group.add_argument("--retry", action="store_true", help="first reopen every task marked [!]")
    group.add_argument(
        "--retry-task", action="append", metavar="ID", help="first reopen this task marked [!]"
    )
    group.add_argument(
        "--stop-after-stage", action="store_true", help="stop after a stage or a '## Phase N'"
    )
    group.add_argument("--stop-after-one", action="store_true", help="do one task, and exit 0")
    group.add_argument("--timeout", metavar="TIME", help="the time limit of one session")
    for flag in _WITHOUT_EFFECT:
        group.add_argument(flag, action="store_true", help=argparse.SUPPRESS)


def apply_flags(args: argparse.Namespace) -> None:
    """Turn McLoop's flags into our settings, and warn of those that do nothing here."""
    given, settings = vars(args), args.settings
    if given.get("stop_after_stage"):
        settings |= {"all_stages": False, "plan": {"phases_are_stages": True}}
    if given.get("stop_after_one"):
        settings["max_tasks"] = 1
    if "timeout" in given:
        settings["timeouts"] = {"session": args.timeout}
    for flag in _WITHOUT_EFFECT:
        if given.get(flag[2:].replace("-", "_")):
            print(f"tui-loop: warning: {flag} does nothing: there is no ledger.", file=sys.stderr)


def unsupported_command(argv: list[str]) -> int | None:
    """If the line starts with a command that only McLoop has, say so and return the exit code."""
    words = (
        word
        for before, word in pairwise(["", *argv])
        if not word.startswith("-") and before not in _WITH_A_VALUE
    )
    command = next(words, "")
    flags = argv[: argv.index(command)] if command in _COMMANDS else []
    # After a flag of ours, such as --branch, the word may be that flag's value.
    is_ours = (f.startswith("-") and f.partition("=")[0] not in _FLAGS for f in flags)
    if command not in _COMMANDS or any(is_ours):
        return None
    advice, code = _COMMANDS[command]
    print(f"tui-loop: warning: McLoop's '{command}' is not supported. {advice}", file=sys.stderr)
    return code
