"""What --unattended does that needs no real sandbox. tests/toolchains has the rest."""

import json
import sys

import pytest

from tests.support.project import exit_code

STEPS = [{"shell": "mytool a"}, {"write": "a.txt", "content": "a"}]


@pytest.fixture
def project(project):
    project.plan("- [ ] one")
    project.scripted_claude([{"steps": STEPS}])
    project.commit()
    return project


@pytest.mark.skipif(sys.platform != "linux", reason="macOS has its sandbox built in")
def test_a_sandbox_that_does_not_work_is_exit_3_with_the_cure(project):
    project.tool("bwrap", "echo 'No permissions to create new namespace' >&2; exit 1")
    said = project.run("--unattended", code=3).text
    assert "No permissions" in said and "bubblewrap" in said and "enabled = false" in said
    assert project.subjects == ["start"]
    assert "No permissions" in project.run("doctor", "--unattended", code=3).out


def test_a_call_does_not_wait_for_the_terminal_that_started_the_run(project):
    project.configure(sandbox={"enabled": False})
    child = project.at_terminal("--no-tui", "--unattended")
    assert exit_code(child) == 0
    assert [each["by"] for each in project.events("decided") if not each["allowed"]] == ["nobody"]


@pytest.mark.slow
def test_a_denial_suggests_its_rule_and_names_one_that_was_passed_over(project):
    assert 'add "Bash(mytool:*)"' in " ".join(project.run().out.split())
    project.plan("- [ ] two")
    project.git("rm", "-q", "a.txt")
    project.commit()
    rules = {"permissions": {"allow": ["Bash(ls:*)", "Bash(mytool a)"]}}
    project.write(".claude/settings.json", json.dumps(rules))
    said = " ".join(project.run().out.split())
    assert 'add "Bash(mytool a)" to' in said and "was passed over" in said
