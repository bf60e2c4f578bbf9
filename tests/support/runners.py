"""Running one check line as tui-loop does, to see the per-test results that it gives."""

import asyncio

from tui_loop.checks.detect import with_project_tools
from tui_loop.checks.recorder import recording
from tui_loop.process.run import shell
from tui_loop.toolchains.results import TestResults


def run_check(project, line, *, thorough=False, only=(), of=None):
    """`only` are ids in the earlier results `of`."""
    chosen = TestResults(of.runner, {each: of.tests[each] for each in only}) if of else None
    root = project.root
    env = project.env | {"CI": "true", "PATH": with_project_tools(root, project.env["PATH"])}
    with recording(line, root, env, thorough=thorough, only=chosen) as recorder:
        launch = recorder.launch
        running = shell(
            launch.line, cwd=root, env=launch.env, timeout=170, on_output=recorder.on_output
        )
        finished = asyncio.run(running)
        print(finished.text)  # pytest shows it if the test fails
        return recorder.results(passed=finished.ok, killed=finished.timed_out)


def statuses(results):
    return {test_id: test.status for test_id, test in results.tests.items()}
