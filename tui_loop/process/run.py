"""Running a command over pipes, with a time limit and bounded output."""

from __future__ import annotations

import asyncio
import functools
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from tui_loop.process import descendants
from tui_loop.process.child import Child, uninterrupted
from tui_loop.text import clean

_PIPE_ROOM = 4096
SHELL_OUTPUT_KEPT = 256 * 1024
# Takes a command and its variables, and returns those to run in their place.
Wrapper = Callable[[Sequence[str], Mapping[str, str]], tuple[list[str], dict[str, str]]]


class Finished(Struct, frozen=True):
    code: int
    out: bytes
    err: bytes
    seconds: float
    timed_out: bool

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.timed_out

    @property
    def text(self) -> str:
        """Both streams, fit to show."""
        return clean((self.out + self.err).decode(errors="replace")).strip()


class OutputReader:
    """Hands a descriptor's bytes to `sink` as they come."""

    def __init__(self, descriptor: int, sink: Callable[[bytes], None]) -> None:
        self._descriptor = descriptor
        self._sink = sink
        self._loop = asyncio.get_running_loop()
        os.set_blocking(descriptor, False)
        self._loop.add_reader(descriptor, self._read, 16)

    def _read(self, rounds: int) -> None:
        chunks = []
        for _ in range(rounds):
            try:
                chunk = os.read(self._descriptor, 65536)
            except BlockingIOError:
                break
            except OSError:  # a pty reports its far end's closing as an error
                chunk = b""
            if not chunk:
                self._loop.remove_reader(self._descriptor)
                break
            chunks.append(chunk)
        if chunks:
            self._sink(b"".join(chunks))

    def finish(self) -> None:
        """Take what is waiting. The end of the stream may never come, so it is not awaited."""
        self._read(64)
        self._loop.remove_reader(self._descriptor)


class _Capture:
    def __init__(self, keep: int | None, also: Callable[[bytes], None] | None = None) -> None:
        self.data = bytearray()
        self._keep = keep
        self._also = also

    def __call__(self, chunk: bytes) -> None:
        self.data += chunk
        if self._keep and len(self.data) > self._keep:
            del self.data[self._keep // 8 : self._keep // 8 + len(self.data) - self._keep]
        if self._also:
            self._also(chunk)


def _input(data: bytes) -> int:
    if len(data) <= _PIPE_ROOM:
        reading, writing = os.pipe()
        os.write(writing, data)
        os.close(writing)
        return reading
    import tempfile

    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        return os.dup(file.fileno())


async def run(
    argv: Sequence[str],
    *,
    cwd: Path,
    timeout: float | None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    merge: bool = False,
    keep: int | None = None,
    keep_errors: int | None = None,
    on_output: Callable[[bytes], None] | None = None,
    gentle: bool = False,
) -> Finished:
    """Run to the end, then end whatever it left behind.

    `keep` bounds each stream by cutting its middle, and `keep_errors` only stderr. `gentle` is for
    git: it gets a moment to finish when we are interrupted, and its daemons (gpg-agent, ssh
    masters) are left alone.
    """
    began = time.monotonic()
    source = _input(stdin)
    try:
        with descendants.starting("gentle" if gentle else "command") as mark:
            process = subprocess.Popen(
                argv,
                cwd=cwd,
                env={**(descendants.inherited() if env is None else env), descendants.MARK: mark},
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if merge else subprocess.PIPE,
                bufsize=0,
                start_new_session=True,
            )
    finally:
        os.close(source)
    child = Child(process.pid, mark, process.poll)
    out, err = _Capture(keep, on_output), _Capture(keep_errors or keep)
    pipes = [(pipe, sink) for pipe, sink in ((process.stdout, out), (process.stderr, err)) if pipe]
    readers = [OutputReader(pipe.fileno(), sink) for pipe, sink in pipes]
    try:
        in_time = await child.wait(timeout)
    finally:
        try:
            if not gentle:
                await child.end()
            elif not child.exit.done():
                await uninterrupted(_end_gently(child))
        finally:
            for reader, (pipe, _) in zip(readers, pipes, strict=True):
                reader.finish()
                pipe.close()
    code = child.exit.result() if child.exit.done() else -9
    return Finished(code, bytes(out.data), bytes(err.data), time.monotonic() - began, not in_time)


async def _end_gently(child: Child) -> None:
    if not await child.wait(descendants.GRACE / 2):
        await child.end()


@functools.cache
def _shell() -> str:
    return shutil.which("bash") or "/bin/sh"


async def shell(
    line: str,
    *,
    cwd: Path,
    timeout: float | None,
    env: Mapping[str, str] | None = None,
    on_output: Callable[[bytes], None] | None = None,
    wrap: Wrapper | None = None,
) -> Finished:
    """Run a shell line with pipefail, so that `pytest | tail` fails when pytest does."""
    argv = [_shell(), "-o", "pipefail", "-c", line]
    if wrap:
        argv, env = wrap(argv, descendants.inherited() if env is None else env)
    return await run(
        argv,
        cwd=cwd,
        timeout=timeout,
        env=env,
        merge=True,
        keep=SHELL_OUTPUT_KEPT,
        on_output=on_output,
    )
