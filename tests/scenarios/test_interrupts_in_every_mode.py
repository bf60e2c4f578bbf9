"""A signal or a kill loses nothing and commits nothing half done, in any mode."""

import signal
from itertools import cycle

import pytest

from tests.support.kills import leftovers
from tests.support.macos import DETACHED
from tests.support.modes import (
    MODES,
    WORK,
    Plan,
    Supervise,
    Workflow,
    every_mode,
    in_modes,
    outside,
)
from tests.support.project import is_alive, wait_for

# One handler takes all the signals, so the modes take turns with them.
SIGNALS = list(zip(MODES, cycle([signal.SIGINT, signal.SIGTERM, signal.SIGHUP])))
# Before the commit, only the shared journal knows of the work. After it, each mode must notice.
HOOKS = [(Plan, "pre-commit"), (Supervise, "pre-commit"), (Workflow, "pre-commit")]
HOOKS += [(mode, "post-commit") for mode in MODES]

# The first session leaves half of its work, which the check would pass, and stray processes.
HANGS_ONCE = f"""
if [ $TRY = 1 ]; then
    echo half > work.txt
    (trap '' TERM HUP; {DETACHED} & echo $! >> "$OUT/new")
    (trap '' TERM HUP; sleep 300 & echo $! >> "$OUT/new")
    nohup sleep 300 >/dev/null 2>&1 & echo $! $$ >> "$OUT/new"
    mv "$OUT/new" "$OUT/pids"; sleep 300; exit 1
fi
{WORK}
"""


def name_of(value):
    return getattr(value, "name", value)


def start_and_wait(trial, sign):
    process = trial.start()
    path = trial.project.outside / sign
    wait_for(lambda: path.exists() or process.poll() is not None)
    assert path.exists(), trial.project.finish(process)
    return process, path.read_text().split()


def require_one_whole_commit(trial):
    trial.succeeds()
    assert trial.committed("work.txt") == "whole" and len(trial.work_commits) == 1
    assert not trial.ever_committed("half")


@pytest.mark.parametrize(("mode", "number"), SIGNALS, ids=name_of)
def test_a_signal_ends_every_process_and_keeps_the_work(project, mode, number):
    trial = mode(project, HANGS_ONCE)
    process, pids = start_and_wait(trial, "pids")
    assert str(process.pid) in trial.run(code=3).err and len(trial.folders) == 1  # a second run
    assert project.run("status", "--json").json()["run"]["pid"] == process.pid
    process.send_signal(number)
    result = project.finish(process)
    assert result.code == 128 + number and number.name in result.out
    assert not any(map(is_alive, pids)) and project.dirty in ([], ["?? BUGS.md"])
    assert trial.is_kept("work.txt", "half")
    require_one_whole_commit(trial)


@every_mode
def test_status_tells_a_live_run_from_a_killed_one_and_the_next_run_finishes(project, mode):
    trial = mode(project, HANGS_ONCE)
    process, pids = start_and_wait(trial, "pids")
    live = project.run("status", "--json").json()["run"]
    assert (live["state"], live["pid"]) == ("running", process.pid)
    process.kill()
    project.finish(process)
    wait_for(lambda: not any(map(is_alive, pids)))
    assert project.run("status", "--json").json()["run"]["state"] == "killed"
    require_one_whole_commit(trial)
    assert not project.dirty


@pytest.mark.parametrize(("mode", "hook"), HOOKS, ids=name_of)
def test_a_kill_on_either_side_of_the_commit(project, mode, hook):
    trial = mode(project)
    hang = f"rm $0; touch {outside(project, 'hooked')}; sleep 300"
    project.hook(hook, f"[ -f work.txt ] || exit 0\n{hang}")
    process, _ = start_and_wait(trial, "hooked")
    process.kill()
    project.finish(process)
    require_one_whole_commit(trial)
    assert not project.dirty
    assert not leftovers(project)
    if hook == "post-commit" and mode.knows_its_commit:
        assert len(trial.folders) == 1


@in_modes(Plan, Supervise)
def test_the_commit_of_a_killed_session_does_not_stay(project, mode):
    wreck = 'echo half > work.txt; git add -A; git commit -qm half; touch "$OUT/done"; sleep 300'
    trial = mode(project, f"if [ $TRY = 1 ]; then {wreck}; exit 1; fi; {WORK}")
    process, _ = start_and_wait(trial, "done")
    process.kill()
    project.finish(process)
    require_one_whole_commit(trial)
