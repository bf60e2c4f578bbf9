"""Keeping the machine from going to sleep while a run lives."""

from __future__ import annotations

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tui_loop.process import descendants
from tui_loop.process.child import not_an_orphan

_MACOS = ("caffeinate", "-i")
_LINUX = ("systemd-inhibit", "--what=idle:sleep", "--who=tui-loop", "--why=A run is in progress")


@contextmanager
def kept_awake() -> Iterator[None]:
    """Keep the machine awake for the block, if it has the program for that.

    That program holds for as long as `cat` reads a pipe from us, so it ends even if we are killed.
    """
    process = _start()
    try:
        yield
    finally:
        if process and process.stdin:
            process.stdin.close()
            process.kill()
            process.wait()


def _start() -> subprocess.Popen[bytes] | None:
    program, *options = _MACOS if sys.platform == "darwin" else _LINUX
    if not (path := shutil.which(program)):
        return None
    try:
        process = subprocess.Popen(
            [path, *options, "cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # it cannot ask for a password, and Ctrl-C does not reach it
            env={**descendants.inherited(), descendants.MARK: descendants.SPARED},
        )
    except OSError:
        return None
    not_an_orphan(process.pid)
    return process
