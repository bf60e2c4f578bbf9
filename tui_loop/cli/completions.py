"""`tui-loop completions`: print a script that completes commands and options in a shell."""

from __future__ import annotations

import argparse

from tui_loop.agents.registry import known_agents
from tui_loop.cli import history
from tui_loop.cli.main import whole_parser
from tui_loop.config.model import Config

_TAKE_A_FILE = ("FILE", "PLAN", "SOURCE", "TASK", "OUT", "PATTERN")  # by their names in the help


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell that you use")


def main(args: argparse.Namespace) -> int:
    import shtab

    parser = whole_parser()
    waiting = [parser]
    while waiting:
        for action in waiting.pop()._actions:
            if action.metavar in _TAKE_A_FILE:
                vars(action)["complete"] = shtab.FILE
            elif action.dest.endswith("cli"):
                action.choices = known_agents(Config())
            elif action.dest == "setting:judge":
                action.choices = ("auto", "needed", "always", "never")
            elif action.metavar == "ACTION" and not action.choices:
                action.choices = history.ACTIONS
            elif args.shell == "zsh" and not action.choices:
                # Where free text may stand, zsh would otherwise only list an option that fits.
                vars(action)["complete"] = {"zsh": "()"}
                if action.option_strings and action.nargs == "?":
                    action.metavar = f":{action.metavar}"  # its mark for an optional value
            if isinstance(action.choices, dict):
                waiting += action.choices.values()
    print(shtab.complete(parser, args.shell))
    return 0
