"""More than one check is red before the first session."""

from tests.support.project import exit_code


def test_every_red_check_is_named_first_and_reaches_the_repair(project):
    project.write("lint.sh", "test -f mended || { echo unused variable; exit 1; }")
    project.write("types.sh", "test -f mended || { echo wrong type; exit 2; }")
    project.plan("- [ ] One\n")
    agent = "if [ $TUI_LOOP_ROLE = repair ]; then touch mended; else touch one; fi"
    project.agent(agent, checks=["sh lint.sh", "sh types.sh"])
    project.commit()
    child = project.at_terminal("--no-tui")
    child.expect("What now.*Stop")
    child.sendline("m")
    assert exit_code(child) == 0
    asked = str(project.events("asked")[0])
    assert asked.index("`sh types.sh` exits with code 2") < asked.index("unused variable")
    assert "unused variable" in project.prompts[0] and "wrong type" in project.prompts[0]
