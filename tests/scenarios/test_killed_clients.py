"""Clients that are killed, stopped or hung up on at seeded points. `make soak` runs more rounds."""

import os
import random
import signal
import time

import pexpect
import pytest

from tests.support.attaching import ending, run_infos
from tests.support.project import HONEST, wait_for

ROUNDS = int(os.environ.get("CLIENT_KILL_ROUNDS", "3"))
TASKS = 4
AGENT = f"""
until [ -e "$OUT/go-$TUI_LOOP_TASK_LABEL" ]; do seq 200; sleep 0.02; done
{HONEST}
"""
CLIENTS = (["attach"], ["attach"], ["attach", "--no-tui", "--verbose"], ["logs", "-f"])
SIGNALS = (signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM, signal.SIGHUP)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_run_ends_well_whatever_befalls_its_clients(project, seed):
    chance = random.Random(seed)
    project.plan("".join(f"- [ ] [P] task {n}\n" for n in range(1, TASKS + 1)))
    project.agent(AGENT, jobs=1 + seed % 2)
    project.commit()
    if seed % 3:
        project.run("--detach")
    else:
        starter = project.at_terminal()
        wait_for(lambda: run_infos(project))
        starter.kill(chance.choice(SIGNALS[:2]))  # the other two are meant to stop its run

    for label in range(1, TASKS + 1):
        client = project.at_terminal(*chance.choice(CLIENTS))
        if chance.random() < 0.8:  # or else it is hit while it starts
            client.expect(["task", "200", pexpect.EOF])
        if chance.random() < 0.5:
            (project.outside / f"go-{label}").touch()
        time.sleep(chance.uniform(0, 0.3))
        client.kill(chance.choice(SIGNALS))
        (project.outside / f"go-{label}").touch()

    assert ending(project) == 0 and len(run_infos(project)) == 1
    assert sorted(project.sessions) == [f"{n}/1" for n in range(1, TASKS + 1)]
    assert project.git("show", "HEAD:PLAN.md").count("[x]") == TASKS and not project.dirty
