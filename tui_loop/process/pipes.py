"""Running a CLI that we talk to over its stdin and stdout."""

from __future__ import annotations

import asyncio
import subprocess
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from tui_loop.limits import ACP_MESSAGE
from tui_loop.process import descendants
from tui_loop.process.child import Child


@dataclass(frozen=True, slots=True)
class Piped:
    child: Child
    stdin: asyncio.WriteTransport
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader


@asynccontextmanager
async def on_pipes(
    argv: Sequence[str], *, cwd: Path, env: Mapping[str, str]
) -> AsyncIterator[Piped]:
    """Start the command. Leaving the block ends its whole tree."""
    loop = asyncio.get_running_loop()
    with descendants.starting("session") as mark:
        process = subprocess.Popen(
            argv,
            cwd=cwd,
            env={**env, descendants.MARK: mark},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
    child = Child(process.pid, mark, process.poll)
    with ExitStack() as pipes:

        async def reader(pipe: object) -> asyncio.StreamReader:
            stream = asyncio.StreamReader(ACP_MESSAGE.size)
            protocol = asyncio.StreamReaderProtocol(stream)
            transport, _ = await loop.connect_read_pipe(lambda: protocol, pipe)
            pipes.callback(transport.close)
            return stream

        try:
            stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)
            pipes.callback(stdin.close)
            yield Piped(child, stdin, await reader(process.stdout), await reader(process.stderr))
        finally:
            await child.end()
