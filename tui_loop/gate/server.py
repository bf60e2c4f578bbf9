"""The private Unix socket that the permission hook talks to. Any fault here denies the call."""

from __future__ import annotations

import asyncio
import importlib.util
import json
import os
import shlex
import sys
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from hashlib import blake2s
from pathlib import Path
from typing import Any

from tui_loop import limits
from tui_loop.errors import SetupFault
from tui_loop.gate.call import Call, Decision
from tui_loop.process.private_folder import PrivateFolder

Decide = Callable[[Call], Awaitable[Decision]]

_LONGEST_ADDRESS = 100  # a socket's path must fit in about this many bytes


def hook_script() -> Path:
    package = importlib.util.find_spec("tui_loop_hooks")
    if package is None or package.origin is None:
        raise SetupFault("The permission hook is missing from this installation. Reinstall.")
    return Path(package.origin).with_name("permission.py")


@dataclass(slots=True)
class _Session:
    decide: Decide
    allowed: Counter[bytes] = field(default_factory=Counter)
    serving: set[asyncio.Task[Any]] = field(default_factory=set)


class GateServer:
    def __init__(self) -> None:
        self._sessions: dict[bytes, _Session] = {}
        self._server: asyncio.Server | None = None
        self._folder: PrivateFolder | None = None
        self._address = ""
        self._starting = asyncio.Lock()

    @property
    def folder(self) -> Path:
        """The socket's folder. Only this user can enter it, and it is removed when the run ends."""
        if self._folder is None:
            roomy = len(os.fsencode(tempfile.gettempdir())) + 30 < _LONGEST_ADDRESS
            self._folder = PrivateFolder(None if roomy else "/tmp")
        return self._folder.path

    @asynccontextmanager
    async def session(self, decide: Decide) -> AsyncIterator[str]:
        """Serve one agent session, and yield the hook's shell command."""
        await self._start()
        name = os.urandom(12).hex()
        session = self._sessions[name.encode()] = _Session(decide)
        words = [sys.executable, "-I", "-S", str(hook_script()), self._address, name]
        try:
            yield f"{shlex.join(words)} || exit 2"
        finally:
            del self._sessions[name.encode()]
            for task in session.serving:
                task.cancel()

    async def _start(self) -> None:
        async with self._starting:
            if self._server is None:
                self._address = str(self.folder / "gate")
                self._server = await asyncio.start_unix_server(self._serve, self._address)

    def close(self) -> None:
        if self._server is not None:
            self._server.close()
        if self._folder is not None:
            self._folder.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.current_task()
        assert task is not None
        # Closing without an answer is a denial, whatever went wrong.
        with suppress(Exception, asyncio.CancelledError):
            name, size = (await reader.readline()).split()
            session = self._sessions[name]
            session.serving.add(task)
            task.add_done_callback(session.serving.discard)
            if int(size) <= limits.TOOL_CALL.size:
                request = json.loads(await reader.readexactly(int(size)))
                answer = await _answer(session, request)
                writer.write(json.dumps(answer).encode() + b"\n")
                await writer.drain()
        writer.close()


async def _answer(session: _Session, request: dict[str, Any]) -> dict[str, Any]:
    event = request["hook_event_name"]
    given = request["tool_input"]
    given = {"text": given} if isinstance(given, str) else dict(given)  # Copilot's patches are text
    call = Call(str(request["tool_name"]), given, Path(request["cwd"]))
    # Each call comes twice: PreToolUse decides, and PermissionRequest repeats that verdict. If
    # another hook has changed the call in between, it is decided afresh.
    if event == "PermissionRequest" and session.allowed[_identity(call.tool, call.input)] > 0:
        session.allowed -= Counter([_identity(call.tool, call.input)])
        decision = Decision(True, "")
    else:
        decision = await session.decide(call)
        if decision.allowed and event == "PreToolUse":
            session.allowed[_identity(call.tool, decision.input or call.input)] += 1
    verdict = "allow" if decision.allowed else "deny"
    changed = {"updatedInput": decision.input} if decision.input else {}
    body: dict[str, Any] = {"hookEventName": event}
    if event == "PreToolUse":
        body |= {"permissionDecision": verdict, "permissionDecisionReason": decision.reason}
        body |= changed
    else:
        why = {} if decision.allowed else {"message": decision.reason}
        body["decision"] = {"behavior": verdict, **why, **changed}
    stop = {"continue": False, "stopReason": decision.reason} if decision.ends_session else {}
    return {"hookSpecificOutput": body, **stop}


def _identity(tool: str, given: dict[str, Any]) -> bytes:
    return blake2s(json.dumps([tool, given], sort_keys=True).encode()).digest()
