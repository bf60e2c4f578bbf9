"""Handing the terminal to the person's editor, while the run goes on."""

from __future__ import annotations

import asyncio
import os
import shlex
import shutil
import signal
import subprocess
from collections.abc import Callable
from pathlib import Path

from tui_loop.errors import SetupFault
from tui_loop.process import descendants

_FROM_KEYS = (signal.SIGINT, signal.SIGTSTP)


def command() -> list[str]:
    named = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ""
    try:
        words = [named] if shutil.which(named) else shlex.split(named)
    except ValueError:
        words = [named]
    words = words or [next(filter(shutil.which, ("nano", "vim")), "vi")]
    words[0] = os.path.expanduser(words[0])
    if not shutil.which(words[0]):
        raise SetupFault(f"There is no editor '{words[0]}'. Set $EDITOR to one that is installed.")
    return words


async def edit(words: list[str], path: Path, on_signal: Callable[[int], None]) -> int:
    """Run the editor, and return its exit code.

    Ctrl-C and Ctrl-Z are the editor's until it ends.
    """
    loop = asyncio.get_running_loop()
    editor = subprocess.Popen(
        [*words, str(path)],
        env=descendants.inherited() | {descendants.MARK: descendants.SPARED},
        stderr=1,
    )
    loop.add_signal_handler(signal.SIGINT, lambda: None)
    # No shell would bring a suspended editor back, since we are still in the foreground.
    loop.add_signal_handler(
        signal.SIGTSTP, loop.call_later, 0.2, editor.send_signal, signal.SIGCONT
    )
    try:
        while (code := editor.poll()) is None:
            await asyncio.sleep(0.05)
        return code
    finally:
        for number in _FROM_KEYS:
            loop.add_signal_handler(number, on_signal, number)
