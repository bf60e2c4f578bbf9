import json
import os
import sys
import time

import pytest

from tests.support.project import HONEST, is_alive, wait_for
from tui_loop.process.awake import kept_awake

# Like the real programs, it holds for as long as the command at the end of its arguments runs.
HOLDER = 'echo "$$ $*" > "$HOME/part"; mv "$HOME/part" "$HOME/held"; for last; do :; done; "$last"'


def holder(project):
    wait_for((project.home / "held").exists)
    return (project.home / "held").read_text().split(maxsplit=1)


@pytest.mark.parametrize(
    ("platform", "program", "option"),
    [("darwin", "caffeinate", "-i"), ("linux", "systemd-inhibit", "--what=idle:sleep")],
)
def test_each_system_is_kept_awake_by_its_own_program(
    project, monkeypatch, platform, program, option
):
    project.tool(program, HOLDER)
    monkeypatch.setattr(os, "environ", project.env)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        with kept_awake():
            pid, arguments = holder(project)
            assert is_alive(pid) and option in arguments.split()
    assert not is_alive(pid)


@pytest.mark.slow
def test_the_hold_outlasts_each_session_and_not_a_killed_run(project):
    for program in ("caffeinate", "systemd-inhibit"):
        project.tool(program, HOLDER)
    project.plan("- [ ] one\n- [ ] two\n")
    project.agent(f'{HONEST}; [ $TUI_LOOP_TASK = one ] || {{ touch "$OUT/second"; sleep 300; }}')
    project.commit()
    process = project.start()
    wait_for((project.outside / "second").exists)
    pid, _ = holder(project)
    assert is_alive(pid)
    process.kill()
    wait_for(lambda: not is_alive(pid))


def reporting(project, weekly, resets_in=86400):
    """Each task's session reports the next of these shares of the weekly window."""
    cases = ""
    for label, used in enumerate(weekly, 1):
        windows = {
            "five_hour": {"utilization": 0.99},
            "seven_day": {"utilization": used, "resetsAt": time.time() + resets_in},
        }
        info = {"status": "allowed", "unifiedWindows": windows}
        event = json.dumps({"type": "rate_limit_event", "rate_limit_info": info})
        cases += f"{label}) echo '{event}' ;;\n"
    result = json.dumps({"type": "result", "is_error": False, "session_id": "s", "result": "ok"})
    project.plan("- [ ] one\n- [ ] two\n- [ ] three\n")
    script = f"{HONEST}\ncase $TUI_LOOP_TASK_LABEL in\n{cases}esac\necho '{result}'"
    project.agent(script, output="claude")
    project.commit()


def test_the_run_pauses_at_the_share_of_the_weekly_window(project):
    reporting(project, [0.56, 0.57, 0.58])
    assert "57% of mine's weekly usage window" in project.run("--max-quota", "57%", code=4).out
    assert project.read("PLAN.md") == "- [x] one\n- [x] two\n- [ ] three\n"


@pytest.mark.slow
def test_a_window_that_has_been_reset_does_not_count(project):
    reporting(project, [0.9], resets_in=-1)
    project.run("--max-quota", "80")


@pytest.mark.slow
def test_an_agent_that_reports_no_usage_is_named(project):
    reporting(project, [])
    assert "--max-quota does not limit it" in project.run("--max-quota", "80").out
    assert "at most 100" in project.run("--max-quota", "101", code=2).err
