"""The real hook against the real server. Exit code 2 is a denial."""

import asyncio
import json
import shlex
import stat
from subprocess import PIPE

import pytest

from tui_loop.gate.call import Decision
from tui_loop.gate.server import GateServer


@pytest.fixture
async def server():
    made = GateServer()
    yield made
    made.close()


def request(event="PreToolUse", command="ls"):
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "cwd": "/"}
    return json.dumps({"hook_event_name": event, **call}).encode()


async def hook(command, given):
    process = await asyncio.create_subprocess_shell(command, stdin=PIPE, stdout=PIPE, stderr=PIPE)
    out, _ = await process.communicate(given)
    return json.loads(out)["hookSpecificOutput"] if out else process.returncode


async def allow(call):
    return Decision(True, "")


async def test_the_second_hook_repeats_the_verdict_once_and_for_the_same_call_only(server):
    asked = []

    async def only_the_first(call):
        asked.append(call.input["command"])
        return Decision(len(asked) == 1, "no")

    async with server.session(only_the_first) as command:
        assert (await hook(command, request()))["permissionDecision"] == "allow"
        repeats = [request("PermissionRequest", line) for line in ("changed", "ls", "ls")]
        behaviours = [(await hook(command, each))["decision"]["behavior"] for each in repeats]
    assert behaviours == ["deny", "allow", "deny"] and asked == ["ls", "changed", "ls"]
    assert stat.S_IMODE(server.folder.stat().st_mode) == 0o700


async def test_every_fault_denies(server):
    async def crash(call):
        raise RuntimeError

    async with server.session(crash) as command:
        assert await hook(command, request()) == 2
    async with server.session(allow) as command:
        for junk in (b"", b"junk", b"[]", b"{}"):
            assert await hook(command, junk) == 2
        assert await hook(command.replace("permission.py", "missing.py"), request()) == 2
        assert await hook(command.replace(shlex.split(command)[5], "stranger"), request()) == 2
        assert (await hook(command, request(command="é" * 10**6)))["permissionDecision"] == "allow"
    assert await hook(command, request()) == 2, "the session is over"
    server.close()
    assert await hook(command, request()) == 2, "the run is over"


async def test_a_call_that_still_waits_when_its_session_ends_is_denied(server):
    waiting = asyncio.Event()

    async def for_ever(call):
        waiting.set()
        await asyncio.Event().wait()

    async with server.session(for_ever) as command:
        pending = asyncio.ensure_future(hook(command, request()))
        await waiting.wait()
    assert await pending == 2
