"""Which of the common options each command uses. It accepts the others, and its help omits them."""

from __future__ import annotations

import argparse

from tui_loop.cli import options

_READS = "--file --json"
_SHOWS = "--dry-run --no-tui --json --verbose --quiet"
_RUNS = f"--file {_SHOWS} --detach --no-notify"
_ASKS = f"{_RUNS} --cli --model --unattended --max-retries --max-cost --max-time --max-quota"
_WORKS = (
    f"{_ASKS} --allow-web-tools --max-tasks --accept-failures --require-proof --judge --no-push"
)
_RETRIES = f"{_WORKS} --fallback-cli --fallback-model"
_USED = {
    "demo": f"{_SHOWS} --detach",
    "init": f"{_READS} --dry-run",
    "draft": f"{_ASKS} --fallback-cli",
    "sync": f"{_ASKS} --fallback-cli",
    "import": f"{_RUNS} --branch",
    "trust": f"{_READS} --dry-run",
    "clean": f"{_READS} --dry-run",
    "completions": "",
    "attach": f"--file {_SHOWS}",
    "answer": f"{_READS} --dry-run",
    "stop": f"{_READS} --dry-run",
    "report": f"{_READS} --branch --no-tui",
    "status": f"{_READS} --branch",
    "logs": _READS,
    "history": "--dry-run --json --no-tui",
    "undo": f"{_RUNS} --cli --model --branch --accept-failures --no-push --in-place",
    "revise": f"{_RETRIES} --branch --in-place",
    "redo": f"{_RETRIES} --branch --reviewer --in-place",
    "accept": f"{_RUNS} --branch --accept-failures --no-push --in-place",
    "audit": f"{_RETRIES} --reviewer --in-place",
    "backlog": f"{_RETRIES} --jobs --watch".replace("--file ", "").replace(" --no-push", ""),
    "investigate": _RETRIES,
    "wrap": f"{_READS} --dry-run --quiet",
    "appshot": "--dry-run --json",
    "supervise": _WORKS,
    "workflow": _READS,
    "workflow init": f"{_READS} --dry-run",
    "workflow list": _READS,
    "workflow show": f"{_READS} --cli --model",
    "workflow status": _READS,
    "workflow run": f"{_WORKS} --fallback-cli --in-place",
    "workflow resume": f"{_WORKS} --fallback-cli --in-place",
}
_IDLE_IN_DOCTOR = ("--no-tui", "--verbose", "--detach")


def add_common(parser: argparse.ArgumentParser, command: str) -> None:
    """Add every common option to the command's parser, and hide those that it does not use."""
    own = len(parser._actions)
    options.add_common(parser)
    for action in parser._actions[own:]:
        flag = action.option_strings[0]
        if flag in _IDLE_IN_DOCTOR if command == "doctor" else flag not in _USED[command].split():
            action.help = argparse.SUPPRESS
