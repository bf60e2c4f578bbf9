"""What the sandbox adds to a check: working out its paths, and starting bubblewrap."""

import asyncio
import os
import statistics
import time
from unittest import mock

from tests.benchmarks.measure import Row
from tests.support.live import open_run
from tests.support.project import Project
from tui_loop.engine.folders.project_checks import Checks, ProjectChecks

ROUNDS = 60


def rows(folder):
    times = asyncio.run(measure(Project(folder)))
    confined, plain = map(statistics.median, times)
    added = (confined - plain) * 1000
    result = f"{added:.0f} ms ({confined * 1000:.0f} ms against {plain * 1000:.0f} ms)"
    result += f"; {(min(times[0]) - min(times[1])) * 1000:.0f} ms between the fastest rounds"
    yield Row("confining a check", result, "under 20 ms", added < 20)


async def measure(project):
    for name in (".ssh/config", ".aws/config", ".claude.json", ".npm/a", ".cache/pip/a"):
        project.write(project.home / name, "")
    project.configure(sandbox={"enabled": True, "confine_checks": True})
    project.commit()
    with mock.patch.dict(os.environ, HOME=str(project.home)):
        async with open_run(project) as run:
            checks = Checks(ProjectChecks(run, run.git), run.project, run.git, {})

            async def seconds(confined):
                began = time.perf_counter()
                result = await checks.run_check("", "true", "true", scope="full", confined=confined)
                assert result.passed, result.output
                return time.perf_counter() - began

            pairs = [(await seconds(True), await seconds(False)) for _ in range(ROUNDS)]
    return list(zip(*pairs, strict=True))
