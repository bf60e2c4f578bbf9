"""Recognising the commands with which a session would answer for, or stop, a run."""

from __future__ import annotations

import os

from tui_loop.gate.effects import ShellStep

_PROGRAM = ("tui-loop", "tui_loop")  # the second is for `python -m`
_COMMANDS = ("attach", "answer", "stop", "trust")
_ONLY_READ_THE_WORDS = ("echo", "printf", "grep", "rg", "git", "cat", "ls")


def steers_a_run(step: ShellStep) -> bool:
    """Return whether the step runs one of these commands, through any launcher."""
    names = [os.path.basename(word) for word in step.words]
    if not names or names[0] in _ONLY_READ_THE_WORDS:
        return False
    start = next((n for n, name in enumerate(names) if name.removeprefix("-m") in _PROGRAM), None)
    return start is not None and any(word in _COMMANDS for word in step.words[start + 1 :])
