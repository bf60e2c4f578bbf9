"""What to say about a command or an option that does not exist."""

from __future__ import annotations

import argparse
import shlex
from collections.abc import Iterator

from tui_loop.text import did_you_mean

_GO_ON = "A plan or an audit goes on when you run the same command again."
_INSTEAD = {
    "run": "With no command it runs the plan. Did you mean 'tui-loop'?",
    "start": "With no command it runs the plan. Did you mean 'tui-loop'?",
    "help": "Did you mean '--help'?",
    "version": "Did you mean '--version'?",
    "resume": f"{_GO_ON} 'tui-loop history resume ID' goes on with any run.",
}


def no_such_command(word: str, commands: list[str]) -> str:
    hint = did_you_mean(word, commands)
    if word in _INSTEAD:
        hint = f" {_INSTEAD[word]}"
    elif word.lower().endswith(".md"):
        hint = f" To run that plan: tui-loop --file {shlex.quote(word)}"
    return f"there is no command '{word}'.{hint}"


def no_such_flag(flag: str, here: argparse.ArgumentParser, whole: argparse.ArgumentParser) -> str:
    """Say that the flag is wrong here. Name the commands that take it, or a flag that is close."""
    owners = [prog for prog, flags in flags_by_command(whole) if flag in flags]
    if not owners:
        ours = [each[2:] for each in here._option_string_actions if each.startswith("--")]
        hint = did_you_mean(flag[2:], sorted(ours)).replace("'", "'--", 1)
        return f"there is no flag {flag}.{hint}"
    names = ", ".join(map(_command_name, owners))
    text = f"{flag} does not apply to {_command_name(here.prog)}. It is a flag of: {names}."
    if flag == "--resume":
        text += f" {_GO_ON}"
    return text


def _command_name(prog: str) -> str:
    return prog.partition(" ")[2] or "a run of the plan"


def flags_by_command(parser: argparse.ArgumentParser) -> Iterator[tuple[str, list[str]]]:
    yield parser.prog, [flag for action in parser._actions for flag in action.option_strings]
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for command in action.choices.values():
                yield from flags_by_command(command)
