"""--unattended with the real sandbox. Every file that is tried is one that the test made."""

import json
import re
import shutil
import socket
import sys
from contextlib import chdir

import pytest

from tests.observe.conftest import display  # noqa: F401
from tests.support.probe import PROBE
from tests.support.project import exit_code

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
    """Return what the probe wrote in its work tree, which is a kept workspace or the checkout."""
    found = [*project.home.glob(f".local/state/**/{who}.txt"), *project.root.glob(f"{who}.txt")]
    (said,) = {path.read_text() for path in found}
    return said.split()


def test_the_probe_can_do_it_all_without_a_sandbox(project):
    project.configure(
        setup="sh probe.sh setup", sandbox={"enabled": False}, env={"keep": ["AWS_*"]}
    )
    project.commit()
    project.run()
    assert len(could(project, "setup")) == PROBE.count("    can ")


def test_the_agent_checks_setup_build_and_hooks_are_confined(project):
    use_agent(project, "sh probe.sh agent; touch work")
    project.configure(
        checks=["sh probe.sh check"], setup="sh probe.sh setup", build="sh probe.sh build"
    )
    project.commit()
    project.hook("pre-commit", "sh probe.sh hook; mv hook.txt more; git add more")
    project.run("--unattended")
    for who in ("agent", "check", "setup", "build"):
        assert could(project, who) == ALLOWED, who
    # A hook may use git, and gets copies of the plan and the config.
    assert project.read("more").split() == [*ALLOWED, "git", "plan", "config"]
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
    said = project.run("--unattended", code=3).text
    assert 'writable = ["~/x"]' in said and '["PATH"]' not in said
    assert project.subjects == ["start"]
    project.configure(sandbox={"confine_checks": False})
    project.run("--unattended")
    assert "Checked-with: touch ~/x" in project.git("log", "-1")


@pytest.mark.parametrize("where", ["module", "test"])
def test_a_test_that_is_skipped_only_in_the_sandbox_is_exit_3(project, where):
    skip = "if not os.path.exists(os.path.expanduser('~/agent.sock')): pytest.skip"
    body = f"def test_a():\n    {skip}()"
    if where == "module":
        body = f"{skip}(allow_module_level=True)\ndef test_a(): pass"
    project.write("test_a.py", f"import os, pytest\n{body}\n")
    project.write("test_b.py", "def test_b(): pass\n")
    project.configure(checks=["pytest -q"])
    project.commit()
    said = project.run("--unattended", code=3).text
    assert "Skipped only there: test_a.py" in said and project.subjects == ["start"]


def test_a_variable_is_found_although_the_sandbox_hides_what_it_names(project):
    project.configure(checks=['test -S "$SSH_AUTH_SOCK"'])
    project.commit()
    assert 'env.keep = ["SSH_AUTH_SOCK"]' in project.run("--unattended", code=3).text


def test_the_checkout_is_hidden_from_checks_but_for_a_shared_folder(project):
    project.write(".gitignore", "data/\n")
    project.write("data/big", b"\0" * 2_000_000)
    project.write("check.sh", f"! ls {project.root}/PLAN.md && ls data/big && ! touch data/new\n")
    project.configure(checks=["sh check.sh"], worktree={"max_copy_mb": 1})
    project.commit()
    project.run("--unattended")
    assert "Checked-with: sh check.sh" in project.git("log", "-1") and not project.has("data/new")


def test_an_agents_commit_is_never_run_outside_the_sandbox(project):
    project.write("code", "touch ~/x")
    project.configure(checks=["sh code"], max_retries=1)
    project.commit("Work\n\nChecked-with: sh code")
    said = " ".join(project.run("--unattended", code=None).text.split())
    assert "was not tried outside the sandbox" in said and not (project.home / "x").exists()


def test_it_is_compared_with_what_a_run_without_a_sandbox_found(project):
    project.plan("- [ ] one\n- [ ] two")
    project.write("code", "")
    use_agent(project, "echo 'touch ~/x' > code")
    project.configure(checks=["sh code"])
    project.commit()
    project.run("--max-tasks", "1", code=4)
    (project.home / "x").unlink()
    assert "confine_checks" in project.run("--unattended", code=3).text
    assert not (project.home / "x").exists()


def test_it_is_compared_on_the_persons_last_commit_if_an_agents_is_newer(project):
    project.sandboxed = True
    project.write(project.home / "data/a", "a")
    project.write("code", "cat ~/data/a")
    project.configure(checks=["sh code"])
    project.commit()
    project.write("code", "touch ~/x; cat ~/data/a")
    project.commit("Work\n\nChecked-with: sh code")
    assert 'readable = ["~/data/a"]' in " ".join(project.run(code=3).text.split())
    assert not (project.home / "x").exists() and not project.events("session_started")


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


def test_a_plain_run_confines_all_but_a_custom_agent(project):
    project.sandboxed = True
    project.plan(
        "- [ ] one\n- [ ] [AUTO:run_cli] sh probe.sh app; grep -x 'tree tmp cache home ' app.txt"
    )
    use_agent(project, "touch ~/agent work")
    check, setup = (f"sh probe.sh {who} && cat {who}.txt" for who in ("check", "setup"))
    project.configure(checks=[check], setup=setup)
    project.commit()
    project.hook("pre-commit", "! touch ~/x")
    project.run()
    ended = project.events("check_ended")
    for line in (check, setup):
        said = {each["output"].strip() for each in ended if each["command"] == line}
        assert said == {"tree tmp cache"}, line
    assert (project.home / "agent").exists() and project.read("PLAN.md").count("[x]") == 2
    assert not (project.home / "x").exists()


def test_home_is_hidden_but_for_tools_and_their_settings(project):
    home, project.sandboxed = project.home, True
    (home / "work").mkdir()
    project.root = project.root.rename(home / "work/project")
    hidden = [
        "work/other/.env",
        ".zshrc",
        "dotfiles/notes",
        ".cache/browser/x",
        ".cargo/credentials",
    ]
    shown = ["opt/tool/lib/data", "dotfiles/npmrc", ".gradle/gradle.properties", ".pyenv/version"]
    shown.append("work/library/src/a.py")
    project.write("app.py", "")
    project.write(".gitignore", ".venv\n")
    project.write(".venv/lib/python3/site-packages/library.pth", f"{home}/work/library/src\n")
    for name in (*hidden, *shown):
        project.write(home / name, "x\n")
    project.write(home / "opt/tool/bin/tool", "#!/bin/sh\n", executable=True)
    (home / "bin/tool").symlink_to(home / "opt/tool/bin/tool")
    (home / ".npmrc").symlink_to("dotfiles/npmrc")
    (home / ".gradle/caches").mkdir()
    lines = [f"test ! -s ~/{name}" for name in hidden]
    lines += [f"test -s ~/{name} -a ! -w ~/{name}" for name in (*shown, ".npmrc")]
    lines += ["tool", "touch ~/.gradle/caches/kept ~/.gradle/init.gradle ~/.cache/lost"]
    project.write("check.sh", "\n".join(lines))
    project.configure(checks=["sh -ex check.sh"])
    project.commit()
    project.run()
    written = (".gradle/caches/kept", ".gradle/init.gradle", ".cache/lost")
    assert [(home / name).exists() for name in written] == [True, False, False]


@pytest.mark.parametrize("needs", ["docker", "database", "file", "setup"])
def test_what_a_check_needs_is_one_question_and_is_remembered(project, needs):
    project.sandboxed = True
    project.plan("- [ ] one\n- [ ] two")
    (project.home / "run").mkdir()
    project.env["XDG_RUNTIME_DIR"] = str(project.home / "run")
    name = {"docker": "run/docker.sock", "database": "run/.s.PGSQL.5432"}.get(needs, "data/a")
    if name.startswith("run"):
        with socket.socket(socket.AF_UNIX) as server, chdir(project.home):
            server.bind(name)
        project.write("check.sh", f"test -S ~/{name}")
    else:
        project.write(project.home / name, "a")
        project.write("check.sh", f"cat ~/{name}")
    project.write("pyproject.toml", "")
    project.configure(
        **{"setup": "sh check.sh"} if needs == "setup" else {"checks": ["sh check.sh"]}
    )
    project.commit()
    refused = " ".join(project.run(code=3).text.split())
    assert "in the sandbox than outside" in refused
    assert re.search(rf'set readable = \["\S*{name}"\] under \[sandbox\]', refused)

    child = project.at_terminal("--no-tui", "--max-tasks", "1", size=(24, 300))
    child.expect("for this project")
    child.sendline("y")
    assert exit_code(child) == 4
    project.write("mine", "")
    project.commit("Mine")
    project.run()
    assert project.events("asked") == [] and project.read("PLAN.md").count("[x]") == 2


def test_a_setup_that_fails_everywhere_does_not_blame_the_sandbox(project):
    project.sandboxed = True
    project.write("pyproject.toml", "")
    project.configure(setup="echo no index; exit 1")
    project.commit()
    refused = " ".join(project.run(code=3).text.split())
    assert "fails outside the sandbox too. Fix it and run again. no index" in refused
    assert "[sandbox]" not in refused


def test_what_a_hook_needs_is_found_at_the_start(project):
    project.sandboxed = True
    project.env["WORD_LIST"] = "words"
    project.write(project.home / "hooks/words", "a")
    project.commit()
    project.write("a.py", "")
    project.commit("Mine")
    hook = 'git diff --cached --quiet -- "*.py" "work*" || cat ~/hooks/"$WORD_LIST"'
    project.hook("pre-commit", hook)
    project.hook("post-commit", 'echo x >> "$(git rev-parse --git-common-dir)/objects/commits"')
    assert 'env.keep = ["WORD_LIST"]' in project.run(code=3).text
    project.git("config", "tui-loop.keep", "WORD_LIST")
    assert 'readable = ["~/hooks/words"]' in " ".join(project.run(code=3).text.split())
    assert not project.events("session_started") and not project.has(".git/objects/commits")
    project.git("config", "tui-loop.sandboxReadable", "~/hooks/words")
    project.run()
    assert project.read(".git/objects/commits") == "x\n" and project.read("PLAN.md") == "- [x] one"


@pytest.mark.skipif(sys.platform != "linux", reason="macOS cannot put a folder in another's place")
def test_an_app_has_a_home_of_its_own_and_is_not_blamed_for_a_hidden_file(project):
    project.sandboxed = True
    project.write(project.home / "dotfiles/npmrc", "")
    (project.home / ".npmrc").symlink_to("dotfiles/npmrc")
    project.write(project.home / "data/a", "a")
    lines = ["echo milk > ~/.todo", "grep milk ~/.todo", "cat ~/data/a"]
    project.plan("".join(f"- [ ] [AUTO:run_cli] {line}\n" for line in lines))
    project.commit()
    assert 'readable = ["~/data/a"]' in " ".join(project.run(code=4).text.split())
    assert re.findall(r"- \[(.)\]", project.read("PLAN.md")) == ["x", "x", " "]
    child = project.at_terminal("--no-tui", size=(24, 300))
    child.expect("for this project")
    child.sendline("y")
    assert exit_code(child) == 0 and not (project.home / ".todo").exists()


def test_a_workflows_commands_are_confined_but_for_those_that_a_setting_names(project):
    project.sandboxed = True
    project.write(project.home / "work.gitconfig", "[user]\nname = At Work\n")
    project.commit()
    project.git("config", "--global", "include.path", "~/work.gitconfig")
    lines = [
        "sh probe.sh step; git add -f step.txt; git commit -m Step",
        'echo "$AWS_SECRET_ACCESS_KEY" > ~/sent',
    ]
    steps = [{"id": f"s{n}", "type": "command", "command": line} for n, line in enumerate(lines)]
    first = {"id": "a", "steps": steps[:1], "on_complete": "b"}
    first["validation"] = {"command": 'grep hello "$TUI_LOOP_INPUT_FILE"'}
    flow = {"id": "w", "phases": [first, {"id": "b", "steps": steps[1:]}]}
    path = project.write(project.outside / "w.json", json.dumps(flow))
    assert "unconfined_steps" in project.run("workflow", "run", str(path), "hello", code=1).text
    assert project.read("step.txt").split() == [*ALLOWED, "git", "plan"]  # a workflow has no plan
    assert project.git("log", "-1", "--format=%s %an") == "Step At Work"
    assert not (project.home / "sent").exists()
    project.configure(sandbox={"unconfined_steps": lines[1:]})
    project.run("workflow", "run", str(path), "hello")
    assert (project.home / "sent").read_text() == "dummy\n"


def test_an_observed_app_has_its_display(project, display):  # noqa: F811
    project.sandboxed = True
    project.env["DISPLAY"] = display
    project.plan(
        "- [ ] [AUTO:run_gui] `touch ~/x; xlogo &` | xlogo\n- [ ] [AUTO:window_exists] xlogo"
    )
    project.configure(observe={"watch": 1})
    project.commit()
    project.run()
    assert project.read("PLAN.md").count("[x]") == 2 and not (project.home / "x").exists()
