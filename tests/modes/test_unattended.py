"""What --unattended does that needs no real sandbox. tests/toolchains has the rest."""

import json
import sys

import pytest

from tests.support.project import exit_code
from tui_loop.process import sandbox_advice

STEPS = [{"shell": "mytool a"}, {"write": "a.txt", "content": "a"}]


@pytest.fixture
def project(project):
    project.plan("- [ ] one")
    project.scripted_claude([{"steps": STEPS}])
    project.commit()
    return project


@pytest.mark.skipif(sys.platform != "linux", reason="macOS has its sandbox built in")
def test_a_sandbox_that_does_not_work_is_exit_3_with_the_hint(project):
    project.tool("bwrap", "echo 'No permissions to create new namespace' >&2; exit 1")
    said = project.run("--unattended", code=3).text
    assert "No permissions" in said and "bubblewrap" in said and "enabled = false" in said
    assert project.subjects == ["start"]
    assert "No permissions" in project.run("doctor", "--unattended", code=3).out


@pytest.mark.skipif(sys.platform != "linux", reason="macOS has its sandbox built in")
def test_a_plain_run_says_once_that_it_has_no_sandbox_and_goes_on(project):
    project.sandboxed = True
    project.tool("bwrap", 'test "$1" != --version || echo bubblewrap 0.4.1; exit 1')
    said = " ".join(project.run().text.split())
    assert said.count("bubblewrap 0.4.1 is too old") == 1 and "- [x]" in project.read("PLAN.md")
    project.configure(sandbox={"enabled": True})
    assert "0.4.1" in project.run("doctor", code=3).out


@pytest.mark.parametrize(
    ("error", "restricted", "fix"),
    [
        ("Can't mount proc on /newroot/proc: Operation not permitted", 1, "systempaths=unconfined"),
        ("setting up uid map: Permission denied", 1, "profile bwrap /bin/bwrap flags"),
        ("setting up uid map: Permission denied", 0, "user.max_user_namespaces"),
    ],
)
def test_each_cause_has_its_fix(tmp_path, monkeypatch, error, restricted, fix):
    (switch := tmp_path / "switch").write_text(f"{restricted}\n")
    monkeypatch.setattr(sandbox_advice, "APPARMOR_SWITCH", switch)
    assert fix in sandbox_advice.bubblewrap_fix("/bin/bwrap", "bubblewrap 0.10.0", error)


@pytest.mark.slow
def test_a_call_does_not_wait_for_the_terminal_that_started_the_run(project):
    project.configure(sandbox={"enabled": False})
    child = project.at_terminal("--no-tui", "--unattended")
    assert exit_code(child) == 0
    assert [each["by"] for each in project.events("decided") if not each["allowed"]] == ["nobody"]


@pytest.mark.slow
def test_a_denial_suggests_its_rule_and_names_one_that_was_ignored(project):
    assert 'add "Bash(mytool:*)"' in " ".join(project.run().out.split())
    project.plan("- [ ] two")
    project.git("rm", "-q", "a.txt")
    project.commit()
    rules = {"permissions": {"allow": ["Bash(ls:*)", "Bash(mytool a)"]}}
    project.write(".claude/settings.json", json.dumps(rules))
    said = " ".join(project.run().out.split())
    assert 'add "Bash(mytool a)" to' in said and "was ignored" in said
