"""A second process that ends all our descendants if we are killed.

It waits on a pipe from us, which closes when we die; on an orderly exit we end it first. It
holds the run's lock until it has finished, so that the next run finds everything still.
"""

from __future__ import annotations

import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tui_loop.files import write_atomic
from tui_loop.process import descendants

_ROLL_CALL = 0.2  # seconds between looks at our descendants


@contextmanager
def watched(hold: Sequence[int] = (), last_words: Sequence[str] = ()) -> Iterator[None]:
    """Keep a watchdog for the block.

    `hold` are descriptors that it keeps open. `last_words` is a file, then a command: after
    the sweep, the command's output is saved in the file.
    """
    from tui_loop.process.child import not_an_orphan

    reading, writing = os.pipe()
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(os.getpid()), descendants.OURS, *last_words],
        stdin=reading,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=hold,
        start_new_session=True,
        env={**descendants.inherited(), descendants.MARK: descendants.SPARED},
    )
    os.close(reading)
    not_an_orphan(process.pid)
    try:
        yield
    finally:
        process.kill()
        process.wait()
        os.close(writing)


def _sweep(known: set[psutil.Process], ours: str) -> None:
    began = time.monotonic()
    asked: set[psutil.Process] = set()
    quiet_rounds = 0
    # A child forked just before the kill shows its mark only once it has run exec: look twice.
    while quiet_rounds < 2 and (waited := time.monotonic() - began) < 5 * descendants.GRACE:
        known = descendants.with_descendants(
            known | descendants.marked(lambda mark: mark.startswith(ours))
        )
        quiet_rounds = 0 if known else quiet_rounds + 1
        gentle = {each for each in known if descendants.mark_of(each).endswith(".gentle")}
        due = known if waited > descendants.GRACE / 2 else known - gentle
        descendants.send(due - asked, signal.SIGTERM)
        asked |= due
        if waited > descendants.GRACE:
            descendants.send(known, signal.SIGKILL)
        time.sleep(0.03)


def _guard(parent: int, ours: str, last_words: list[str]) -> None:
    known: set[psutil.Process] = set()
    while not select.select([0], [], [], _ROLL_CALL)[0]:
        roots = descendants.identify(descendants.children(parent))
        wanted = [each for each in roots if descendants.mark_of(each) != descendants.SPARED]
        known = descendants.with_descendants([*known, *wanted])
    _sweep(known, ours)
    if last_words:
        with suppress(OSError, subprocess.SubprocessError):
            said = subprocess.run(last_words[1:], capture_output=True, check=True, timeout=20)
            write_atomic(Path(last_words[0]), said.stdout)


if __name__ == "__main__":
    _guard(int(sys.argv[1]), sys.argv[2], sys.argv[3:])
