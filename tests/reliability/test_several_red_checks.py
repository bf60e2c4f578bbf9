"""More than one check is red before the first session."""

import pytest

from tests.support.project import exit_code


@pytest.mark.slow
def test_every_red_check_is_named_first_and_reaches_the_repair(project):
    project.write("lint.sh", "test -f fixed || { echo unused variable; exit 1; }")
    project.write("types.sh", "test -f fixed || { echo wrong type; exit 2; }")
    project.plan("- [ ] One\n")
    agent = "if [ $TUI_LOOP_ROLE = repair ]; then touch fixed; else touch one; fi"
    project.agent(agent, checks=["sh lint.sh", "sh types.sh"])
    project.commit()
    child = project.at_terminal("--no-tui")
    child.expect("What now.*Stop")
    child.sendline("m")
    assert exit_code(child) == 0
    asked = str(project.events("asked")[0])
    assert asked.index("`sh types.sh` exits with code 2") < asked.index("unused variable")
    assert "unused variable" in project.prompts[0] and "wrong type" in project.prompts[0]


def test_a_run_that_keeps_going_ends_by_naming_the_tasks_that_stay_open(project):
    project.plan("- [ ] One\n- [ ] Two\n")
    project.agent("touch $TUI_LOOP_TASK", checks=["false", "exit 2"], max_retries=1)
    project.commit()
    result = project.run("--keep-going", code=1)
    assert "as they did before it: 1 One" in result.text and "--accept-failures" in result.text
    assert len(project.sessions) == 2
