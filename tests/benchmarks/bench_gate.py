"""What the gate adds to a call that passes: both hooks, the socket, the policy and the record."""

import asyncio
import json
import subprocess
import sys
import time

from tests.benchmarks.measure import Row, medians, seconds
from tests.support.live import open_run
from tests.support.project import Project
from tui_loop.agents.choice import Choice
from tui_loop.engine.turn.approvals import Approvals
from tui_loop.engine.turn.request import Place, Request

LINE = "cd sub && pytest -q 2>&1 | tail -20"


def rows(folder):
    ours, bare = asyncio.run(measure(Project(folder)))
    result = f"{ours * 1000:.0f} ms, {ours / bare:.1f}x a bare Python start ({bare * 1000:.0f} ms)"
    yield Row("an allowed tool call", result, "at most 3x", ours <= 3 * bare)


async def measure(project):
    project.write("sub/test_a.py", "")
    project.configure(permissions={"allow": [f"Bash(tool{n}:*)" for n in range(100)]})
    project.commit()
    call = {"tool_name": "Bash", "tool_input": {"command": LINE}, "cwd": str(project.root)}

    def both_hooks():
        began = time.perf_counter()
        for event in ("PreToolUse", "PermissionRequest"):
            given = json.dumps({"hook_event_name": event, **call}).encode()
            said = subprocess.run(hook, shell=True, input=given, capture_output=True).stdout
            assert b'"allow"' in said, said
        return time.perf_counter() - began

    async with open_run(project) as run:
        request = Request(prompt="", choice=Choice("claude"), place=Place(run.project, run.project))
        async with run.gate.session(Approvals(run, request).decide) as hook:
            bare = [sys.executable, "-c", "pass"]
            return await asyncio.to_thread(medians, 40, both_hooks, lambda: seconds(bare))
