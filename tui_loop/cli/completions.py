"""`tui-loop completions`: print a script that completes commands and options in a shell."""

from __future__ import annotations

import argparse

from tui_loop.cli.main import whole_parser


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell that you use")


def main(args: argparse.Namespace) -> int:
    import shtab

    parser = whole_parser()
    waiting = [parser]
    while waiting:
        for action in waiting.pop()._actions:
            if action.dest in ("file", "input_file", "source"):
                vars(action)["complete"] = shtab.FILE
            waiting += action.choices.values() if isinstance(action.choices, dict) else ()
    print(shtab.complete(parser, args.shell))
    return 0
