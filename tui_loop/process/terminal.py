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
_FROM_FILE = 'f=$1; shift; exec "$@" <"$f"'


def _prepare() -> None:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and children inherit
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
    descendants.adopts_orphans()
    mark = descendants.new_mark("session")
    spawned = pexpect.spawn(
        "/bin/sh",
        ["-c", _FROM_FILE, "sh", str(stdin), *argv],
        cwd=str(cwd),
        env={**env, descendants.MARK: mark},
        use_poll=True,
        preexec_fn=_prepare,
        dimensions=(50, 200),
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
