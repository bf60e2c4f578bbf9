"""Killing a run at a point that a seed picks."""

import time

from tests.support.project import is_alive, wait_for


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


def wait_until_gone(pids):
    """Wait until no process that this file lists is alive."""
    wait_for(lambda: not pids.exists() or not any(map(is_alive, pids.read_text().split())))
