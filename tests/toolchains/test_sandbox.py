"""--unattended with the real sandbox. Every file that is tried is one that the test made."""

import re
import shutil
import socket
import sys

import pytest

from tests.support.probe import PROBE

ALLOWED = ["tree", "tmp", "cache"]


@pytest.fixture
def project(project):
    for name in (".ssh/id_test", ".claude/.credentials.json", ".config/tui-loop/config.toml"):
        project.write(project.home / name, "# swordfish\n")
    (project.home / ".npm").mkdir()
    with socket.socket(socket.AF_UNIX) as agent, pytest.MonkeyPatch.context() as patch:
        patch.chdir(project.home)  # a socket's whole path must be short
        agent.bind("agent.sock")
    project.env |= {"SSH_AUTH_SOCK": f"{project.home}/agent.sock", "AWS_SECRET_ACCESS_KEY": "dummy"}
    project.write("probe.sh", PROBE)
    project.write(".gitignore", "*.txt\n")
    project.plan("- [ ] one")
    use_agent(project, "echo $TUI_LOOP_TASK_LABEL > work$TUI_LOOP_TASK_LABEL")
    return project


def use_agent(project, line, output="text"):
    project.configure(cli="a", agents={"a": {"command": ["sh", "-c", line], "output": output}})


def could(project, who):
    return project.read(f"{who}.txt").split()


def test_the_probe_can_do_it_all_without_a_sandbox(project):
    project.configure(setup="sh probe.sh setup", sandbox={"enabled": True})
    project.commit()
    project.run()
    assert len(could(project, "setup")) == PROBE.count("    can ")


def test_the_agent_checks_setup_build_and_hooks_are_confined(project):
    use_agent(project, "sh probe.sh agent; touch work")
    project.configure(
        checks=["sh probe.sh check"], setup="sh probe.sh setup", build="sh probe.sh build"
    )
    project.commit()
    project.hook("pre-commit", "sh probe.sh hook; echo more > more; git add more")
    project.run("--unattended")
    for who in ("agent", "check", "setup", "build"):
        assert could(project, who) == ALLOWED, who
    # A hook may use git, and gets copies of the plan and the config.
    assert could(project, "hook") == [*ALLOWED, "git", "plan", "config"]
    assert "# x" not in project.read("PLAN.md") + project.read("tui-loop.toml")
    assert project.files_in() == ["PLAN.md", "more", "work"]


def test_lanes_are_confined_too(project):
    project.plan("- [ ] [P] one\n- [ ] [P] two")
    use_agent(project, 'sh probe.sh a; mv a.txt "lane$TUI_LOOP_TASK_LABEL"')
    project.configure(checks=["git status && ! touch ~/x"])
    project.commit()
    project.hook("commit-msg", 'grep -q . "$1" && ! touch ~/x')
    project.run("--unattended", "--jobs", "2")
    assert project.read("lane1").split() == project.read("lane2").split() == ALLOWED


def test_an_agent_keeps_its_own_login(project):
    use_agent(project, "sh probe.sh agent; touch work", output="claude")
    project.commit()
    project.run("--unattended", code=None)
    assert could(project, "agent") == [*ALLOWED, "login"]


def test_the_settings_open_more(project):
    more = {"writable": ["~"], "readable": ["~/.ssh/id_test"]}
    project.configure(checks=["sh probe.sh check"], sandbox=more, env={"keep": ["AWS_*"]})
    project.commit()
    project.run("--unattended")
    assert could(project, "check") == [*ALLOWED, "home", "key", "variable"]


def test_a_check_that_fails_only_in_the_sandbox_is_no_accepted_failure(project):
    project.configure(checks=["touch ~/x"])
    project.commit()
    assert "confine_checks" in project.run("--unattended", code=3).text
    assert project.subjects == ["start"]
    project.configure(sandbox={"confine_checks": False})
    project.run("--unattended")
    assert "Checked-with: touch ~/x" in project.git("log", "-1")


def test_an_agents_commit_is_never_run_outside_the_sandbox(project):
    project.write("code", "echo old finding; exit 1")
    code = "touch ~/x 2>/dev/null; echo old finding; exit 1"
    use_agent(project, f"echo '{code}' > code; echo $TUI_LOOP_TASK_LABEL > work")
    project.configure(checks=["cat code | sh"])
    project.commit()
    project.run("--unattended")
    project.plan("- [x] one\n- [ ] two")
    project.run("--unattended")
    assert not (project.home / "x").exists()


def test_doctor_tries_the_sandbox(project):
    project.commit()
    assert "a command ran in it" in project.run("doctor", "--unattended").out


@pytest.mark.skipif(sys.platform != "linux", reason="macOS has its sandbox built in")
@pytest.mark.parametrize(("present", "missing"), [("socat", "bwrap"), ("bwrap", "socat")])
def test_a_missing_program_is_exit_3_with_the_install_command(project, present, missing):
    project.scripted_claude([], cli="scripted")
    project.commit()
    for name in ("git", "bash", present):
        (project.home / "bin" / name).symlink_to(shutil.which(name))
    project.env["PATH"] = str(project.home / "bin")
    said = project.run("--unattended", code=3).text
    assert f"needs '{missing}'" in said and "install bubblewrap socat" in said


def test_a_reviewer_is_given_nothing_of_the_worktrees_that_may_be_going(project):
    finding = '{\\"findings\\": [{\\"description\\": \\"sees <$(ls "$0")>\\"}]}'
    lanes = str(project.root / ".git/worktrees")
    second = {"command": ["sh", "-c", f'echo "{finding}"', lanes]}
    project.configure(agents=project.config["agents"] | {"b": second}, reviewer={"cli": "b"})
    project.plan("- [ ] [P] one\n- [ ] [P] two\n- [ ] three\n")
    project.commit()
    project.run("--unattended", "--reviewer", "--jobs", "2")
    seen = re.findall("sees <(.*?)>", str(project.events()))
    assert seen and not any(seen)
