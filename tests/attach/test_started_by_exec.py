"""On macOS a run is a new Python, which gets its mode pickled. Here every system does it so."""

import pickle
import subprocess
import sys

import pytest

from tests.support.attaching import ending, run_infos
from tests.support.in_process import run_here
from tests.support.project import start
from tests.support.workflows import llm, phase, write_workflow
from tui_loop.cli import background

COMMANDS = ",--task 1,audit,sync,draft goal,investigate bug,supervise task,workflow run flow text"
FLAGS = ["--detach", "--branch", "night", "--finish", "keep"]
BY_EXEC = """
import sys
from tui_loop.cli import background, main
background.FORK_IS_SAFE = False
sys.exit(main.main())
"""


@pytest.mark.slow
def test_a_run_that_is_started_by_exec_does_its_work(project):
    start(project, "- [ ] one")
    command = [sys.executable, "-P", "-c", BY_EXEC, *FLAGS]
    done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True)
    assert done.returncode == 0 and b"tui-loop attach" in done.stdout, done
    assert ending(project) == 0 and "task-1.txt" in project.git("ls-tree", "night")
    assert run_infos(project)[0]["command"] == FLAGS


@pytest.mark.parametrize("command", COMMANDS.split(","))
def test_every_mode_can_be_handed_over(project, capfd, monkeypatch, command):
    write_workflow(project, phase("work", llm("do")))
    start(project, "- [ ] one")

    def hand_over(context, serve, **_):
        return 7 if pickle.loads(pickle.dumps(serve)).args[1:3] == serve.args[1:3] else 0

    monkeypatch.setattr(background, "start_forked", hand_over)
    run_here(project, capfd).run(*command.split(), "--detach", code=7)
