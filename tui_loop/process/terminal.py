"""Running an agent CLI on a pseudo-terminal."""

from __future__ import annotations

import signal
import termios
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pexpect

from tui_loop.process import descendants
from tui_loop.process.child import Child
from tui_loop.process.run import OutputReader

# Input typed into a pty is cut at 4,095 bytes, so the prompt comes from a file.
_FROM_FILE = 'cd -P "$1" || exit; f=$2; shift 2; unset OLDPWD; exec "$@" <"$f"'
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)  # children would inherit that
_SIZE = (50, 200)


def _after_fork() -> None:
    for number in _IGNORED_BY_PYTHON:
        signal.signal(number, signal.SIG_DFL)
    with suppress(termios.error):
        modes = termios.tcgetattr(1)
        modes[1] &= ~termios.OPOST  # newline translation halves the throughput
        termios.tcsetattr(1, termios.TCSANOW, modes)


@asynccontextmanager
async def on_terminal(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdin: Path,
    on_output: Callable[[bytes], None],
) -> AsyncIterator[Child]:
    """Start the command. Leaving the block ends its whole tree and delivers the last output."""
    folder = cwd.resolve(strict=True)
    with descendants.starting("session") as mark:
        spawned = pexpect.spawn(
            "/bin/sh",
            ["-c", _FROM_FILE, "sh", str(folder), str(stdin), *argv],
            env={**env, descendants.MARK: mark},
            use_poll=True,
            preexec_fn=_after_fork,
            dimensions=_SIZE,
        )
    terminal = spawned.ptyproc  # type: ignore[attr-defined]
    terminal.delayafterclose = 0

    def poll() -> int | None:
        if terminal.isalive():
            return None
        return -terminal.signalstatus if terminal.signalstatus else int(terminal.exitstatus or 0)

    child = Child(terminal.pid, mark, poll)
    reader = OutputReader(spawned.child_fd, on_output)
    try:
        yield child
    finally:
        try:
            await child.end()
        finally:
            reader.finish()
            with suppress(pexpect.ExceptionPexpect):
                spawned.close()
