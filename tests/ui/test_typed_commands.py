"""Steering a headless run from its terminal."""

import pytest

from tests.support.project import exit_code
from tests.support.roles import Roles, commits_of, finish, instruct, writes


@pytest.mark.slow
def test_a_supervised_task_takes_a_message_a_pause_and_a_new_mode(project):
    roles = Roles(project, [instruct("Sing"), instruct("Hum"), finish()], [writes("a")], "review")
    child = project.at_terminal("supervise", "Greet", "--no-tui", "--finish", "keep")
    for expected, typed in (
        (r"(?s)Sing.*Approve", "/message no singing"),
        (r"(?s)Hum.*Approve", "/help"),
        ("/mode: ", "/paws"),
        ("There is no /paws", "/pause"),
        ("Pausing after", "/mode auto"),
        ("Type /resume", "a stray line"),
        ("Nothing is being asked", "/status"),
        ("Paused. /resume", "/resume"),
    ):
        child.expect(expected)
        assert not roles.calls("executor")
        child.sendline(typed)
    assert exit_code(child) == 0 and commits_of(project) == ["Cycle 1: Hum"]
    told = roles.prompts("planner")
    assert "no singing" in told[1] and "stray" not in "".join(told)


@pytest.mark.slow
def test_words_at_the_terminal_do_not_tick_the_persons_task(project):
    project.plan("- [ ] [USER] Try it")
    project.agent()
    project.commit()
    child = project.at_terminal("--no-tui")
    child.expect("It failed")
    child.sendline("not yet")
    child.expect("Type one of y, o, n")
    assert project.read("PLAN.md") == "- [ ] [USER] Try it"
    child.sendline("y")
    assert exit_code(child) == 0 and project.read("PLAN.md") == "- [x] [USER] Try it"
