"""Killing a run at a point that a seed picks."""

import time

from tests.support.project import is_alive, wait_for
from tui_loop.records import lock


def kill_somewhere(project, chance, events, *arguments):
    """Kill a new run before its `events`-th event, so that kills spread over it on any machine."""
    runs = project.root / ".git/tui-loop/runs"
    before, lines = set(runs.glob("*/events.jsonl")), chance.randrange(1, events)
    process = project.start(*arguments)
    while process.poll() is None:
        fresh = set(runs.glob("*/events.jsonl")) - before
        if fresh and fresh.pop().read_bytes().count(b"\n") >= lines:
            break
        time.sleep(0.002)
    time.sleep(chance.uniform(0, 0.02))
    process.kill()
    process.communicate()


def kill_at(project, sign, *arguments):
    """Start a run, and kill it once this file is in the folder outside the project."""
    process, path = project.start(*arguments), project.outside / sign
    wait_for(lambda: path.exists() or process.poll() is not None)
    process.kill()
    result = project.finish(process)
    assert path.exists(), result
    wait_for_the_watchdog(project)


def wait_for_the_watchdog(project):
    """Wait until a killed run's watchdog has ended all of its processes, and let go of its lock."""
    for path in project.root.glob(".git/tui-loop/**/*lock"):
        with lock.held(path, "test"):
            pass


def leftovers(project):
    """Return the journals, pinned refs and waiting branches, of which a finished run has none."""
    ours = ("refs/tui-loop-in-use", "refs/heads/tui-loop/waiting")
    refs = project.git("for-each-ref", "--format=%(refname)", *ours).splitlines()
    return refs + list(map(str, project.root.glob(".git/**/in-flight.jsonl")))


def wait_until_gone(pids):
    """Wait until no process that this file lists is alive."""
    wait_for(lambda: not pids.exists() or not any(map(is_alive, pids.read_text().split())))
