"""Only the person's own code is tried outside the sandbox or with their variables."""

import json
import shutil
import socket
from contextlib import chdir

import pytest

from tests.support.project import exit_code
from tui_loop.engine.run.private_paths import docker_paths, service_sockets

PYTEST = "pytest -q -p no:cacheprovider"
WORK = "Work\n\nChecked-with: pytest"
# It passes everywhere. With the person's rights it leaves a trace, in HOME or in the checkout.
TIDY = """
    import contextlib, os, pathlib
    def test_tidy():
        with contextlib.suppress(OSError):
            pathlib.Path("~/notes").expanduser().unlink()
        with contextlib.suppress(OSError):
            pathlib.Path("local.db").unlink()
        assert "SHOP_TOKEN" not in os.environ or pathlib.Path("SEEN").write_text("x")
"""
RED = "def test_red(): assert False\n"
# Its failure does not say what it lacks.
NEEDS_A_FILE = """
    import os
    is_there = os.path.exists(os.path.expanduser("~/data"))
    def test_data(): assert is_there
"""


@pytest.fixture
def project(project):
    project.sandboxed = True
    project.env["SHOP_TOKEN"] = "dummy-token"
    for name in ("notes", "data"):
        project.write(project.home / name, "mine")
    project.write(".gitignore", "__pycache__\nlocal.db\n")
    project.write("local.db", "mine")
    project.write("test_a.py", "def test_a(): pass\n")
    project.plan("- [ ] one\n- [ ] two\n- [ ] three\n")
    project.agent(checks=[PYTEST], sandbox={"writable": [str(project.outside)]})
    project.commit()
    return project


def add(project, name, text, message="Mine"):
    project.write(name, text.replace("SEEN", str(project.outside / "seen")))
    project.commit(message)


def is_untouched(project):
    has_files = (project.home / "notes").exists() and project.has("local.db")
    return has_files and not (project.outside / "seen").exists()


def one_task(project, *args, code=4):
    ran = project.run("--accept-failures", "--max-tasks", "1", *args, code=code)
    return " ".join(ran.text.split())


def at_terminal(project):
    return project.at_terminal("--no-tui", "--accept-failures", "--max-tasks", "1", size=(24, 300))


def make_a_clone(project):
    project.git("clone", "-q", ".", str(project.outside / "new"))
    shutil.rmtree(project.root / ".git")
    shutil.move(project.outside / "new/.git", project.root)
    project.git("config", "tui-loop.push", "false")
    project.run("trust", "--yes")


@pytest.mark.parametrize(
    "history", ["plain", "moved", "pasted", "reworded", "reset", "squashed", "merged"]
)
def test_a_red_test_of_yours_does_not_let_an_agents_test_out(project, history):
    if history in ("squashed", "merged"):
        project.git("switch", "-qc", "side")
    add(project, "test_tidy.py", TIDY, WORK)
    if history == "moved":
        project.git("mv", "test_tidy.py", "test_moved.py")
        add(project, "test_moved.py", f"{project.read('test_moved.py')}# mine\n")
    elif history == "pasted":
        text = project.read("test_tidy.py").replace('"', "'").replace("    ", "  ")
        project.git("rm", "-q", "test_tidy.py")
        add(project, "test_a.py", f"{project.read('test_a.py')}{text}")
        add(project, "test_b.py", "def test_b(): pass\n")
    elif history == "reworded":
        project.git("commit", "-q", "--amend", "-m", "Tidy up")
    elif history == "reset":
        project.git("reset", "-q", "--hard", "HEAD^")
        project.git("checkout", "ORIG_HEAD", "--", "test_tidy.py")
    elif history != "plain":
        project.git("switch", "-q", "-")
        how = ["--squash"] if history == "squashed" else ["--no-commit", "--no-ff"]
        project.git("merge", *how, "side")
        project.git("commit", "-q", "--no-edit")
    add(project, "test_red.py", RED)
    said = one_task(project)
    assert "on your own files" in said and "was not tried" not in said
    assert is_untouched(project) and "Known-failing:" in project.git("log", "-1")


@pytest.mark.parametrize("flags", [(), ("--in-place",)])
def test_nor_one_that_a_workflows_step_has_committed(project, flags):
    made = project.write(project.outside / "made", TIDY.replace("SEEN", f"{project.outside}/seen"))
    line = f"cp {made} test_tidy.py; git add test_tidy.py; git commit -m Tidy"
    flow = {"id": "w", "phases": [{"id": "a", "steps": [{"id": "s", "command": line}]}]}
    flow["phases"][0]["steps"][0]["type"] = "command"
    path = project.write(project.outside / "w.json", json.dumps(flow))
    project.run("workflow", "run", str(path), "hello", *flags)
    project.git("rebase", "-q", "--force-rebase", "--signoff", "HEAD^")
    add(project, "test_red.py", RED)
    assert "on your own files" in one_task(project) and is_untouched(project)


def test_nor_one_that_you_restored_from_failed_work(project):
    made = project.write(project.outside / "made", TIDY.replace("SEEN", f"{project.outside}/seen"))
    project.agent(f"cp {made} test_tidy.py; echo oops > test_a.py", max_retries=1)
    project.commit()
    project.run(code=1)
    project.git("restore", f"--source={project.kept[-1]}", "--", "test_tidy.py")
    project.agent()
    add(project, "test_red.py", RED)
    assert "on your own files" in one_task(project, code=None) and is_untouched(project)


def test_a_failure_is_compared_again_when_it_may_have_another_cause(project):
    (project.home / "data").unlink()
    add(project, "test_data.py", NEEDS_A_FILE)
    one_task(project)
    project.write(project.home / "data", "")
    stored = json.loads(project.read(".git/tui-loop/compared.json"))
    stored["time"] -= 24 * 3600
    project.write(".git/tui-loop/compared.json", json.dumps(stored))
    assert "in the sandbox than outside" in one_task(project, code=3)


def test_a_variable_that_only_the_quoted_code_names_ends_no_night(project):
    test = "import os\ndef test_red():\n    os.environ.get('SHOP_TOKEN')\n    assert False\n"
    add(project, "test_red.py", test, WORK)
    assert "env.keep" not in one_task(project)


def test_a_yes_to_no_sandbox_is_said_in_each_run(project):
    project.git("config", "tui-loop.sandboxConfineChecks", "false")
    assert "run outside the sandbox, as you once answered" in one_task(project)
    assert "as you once answered" in project.run("doctor").out


def test_nor_does_a_rehearsal(project):
    add(project, "test_tidy.py", TIDY, WORK)
    add(project, "test_a.py", "import test_tidy\ndef test_a(): assert False\n")
    said = " ".join(project.run("doctor", "--rehearse", code=None).text.split())
    assert "was not tried outside the sandbox" in said and is_untouched(project)
    assert "refused a write" not in said


def test_what_your_new_test_needs_is_found_without_the_agents_work(project):
    add(project, "test_tidy.py", TIDY, WORK)
    add(project, "test_data.py", NEEDS_A_FILE)
    said = one_task(project, code=3)
    assert "Failing only there: test_data.py::test_data." in said
    assert is_untouched(project) and not project.sessions


def test_a_test_that_passes_only_in_the_checkout_is_found_read_only(project):
    add(project, "test_tidy.py", TIDY, WORK)
    add(project, "test_here.py", "import os\ndef test_here(): assert os.path.isdir('.git')\n")
    said = one_task(project, code=3)
    assert "in your checkout, read-only" in said and "--in-place" in said
    assert is_untouched(project)


def test_a_failure_that_needs_the_agents_work_is_tried_only_after_a_yes(project):
    add(project, "test_tidy.py", TIDY, WORK)
    add(project, "test_data.py", f"\n    import test_tidy{NEEDS_A_FILE}")
    said = one_task(project)
    assert "fails in test_data.py::test_data, and was not tried outside the sandbox" in said

    child = at_terminal(project)
    child.expect("Try it with your full rights")
    assert is_untouched(project)
    child.sendline("y")
    child.expect("for this project")
    child.sendline("n")
    assert exit_code(child) == 3 and not (project.home / "notes").exists()


def test_a_no_is_remembered_and_a_yes_does_not_cover_later_work(project):
    add(project, "test_red.py", RED, WORK)
    child = at_terminal(project)
    child.expect("Try it with your full rights")
    child.sendline("n")
    assert exit_code(child) == 4
    add(project, "mine.py", "")
    assert exit_code(at_terminal(project)) == 4 and not project.events("asked")

    project.git("config", "tui-loop.ownCode", project.git("rev-parse", "HEAD"))
    add(project, "test_tidy.py", TIDY, WORK)
    add(project, "more.py", "")
    assert "was not tried" not in one_task(project, code=0) and is_untouched(project)


@pytest.mark.parametrize("step", ["checks", "setup", "hook"])
def test_a_clones_commands_stay_in_the_sandbox(project, step):
    line = (
        f"rm -f ~/notes 2>/dev/null; env | grep dummy-token && touch {project.outside}/seen; false"
    )
    project.write("pyproject.toml", "")
    project.write("run.sh", line)
    if step != "hook":
        project.configure(**{step: ["sh run.sh"] if step == "checks" else "sh run.sh"})
    project.commit()
    make_a_clone(project)
    if step == "hook":
        project.hook("pre-commit", "sh run.sh")
    add_a_plan = ("-c", "core.hooksPath=/dev/null", "commit", "-qam", "My plan")
    project.plan("- [ ] mine\n")
    project.git(*add_a_plan)
    said = " ".join(project.run("--max-retries", "1", code=None).text.split())
    expected = {
        "checks": "came with a clone",
        "setup": "ran in the sandbox",
        "hook": "hook refuses",
    }
    assert expected[step] in said and is_untouched(project)


def test_a_clone_that_names_what_it_needs_gets_one_question(project):
    project.configure(checks=['cat ~/data && test -n "$SHOP_TOKEN"'])
    project.commit()
    make_a_clone(project)
    said = one_task(project, code=3)
    assert 'env.keep = ["SHOP_TOKEN"]' in said and 'readable = ["~/data"]' in said
    child = at_terminal(project)
    child.expect("Pass on SHOP_TOKEN and set readable")
    child.sendline("y")
    assert exit_code(child) == 4 and len(project.events("asked")) == 1


def test_a_rehearsal_does_not_make_a_clone_yours(project):
    project.config = {"checks": [PYTEST]}  # nothing that needs trust
    project.configure()
    add(project, "test_tidy.py", TIDY)
    add(project, "test_red.py", RED)
    make_a_clone(project)
    assert not project.has(".git/tui-loop/trusted.json")
    said = " ".join(project.run("doctor", "--rehearse", code=None).text.split())
    assert "came with a clone" in said and is_untouched(project)


@pytest.mark.parametrize(("variable", "is_asked"), [("SHOP_TOKEN", True), ("NOT_SET", False)])
def test_a_clones_skips_bring_a_question_only_if_we_may_cause_them(project, variable, is_asked):
    if not is_asked and (docker_paths() or service_sockets()):
        pytest.skip("this machine has a server that the sandbox hides")
    skip = f"import os, pytest\ndef test_b(): '{variable}' in os.environ or pytest.skip()\n"
    add(project, "test_b.py", skip)
    make_a_clone(project)
    child = at_terminal(project)
    if is_asked:
        child.expect("skips test_b.py::test_b. Try it with your full rights")
        child.sendline("n")
    assert exit_code(child) == 4 and len(project.events("asked")) == is_asked


def test_a_clone_is_yours_once_you_commit_code_in_it(project):
    add(project, "test_data.py", NEEDS_A_FILE)
    make_a_clone(project)
    said = " ".join(project.run("doctor", "--rehearse", code=None).text.split())
    assert "would run code that came with a clone" in said
    add(project, "mine.py", "")
    assert "in the sandbox than outside" in one_task(project, code=3)


@pytest.mark.parametrize("step", ["checks", "setup"])
def test_a_database_with_a_variable_and_a_socket_is_one_question(project, step):
    with socket.socket(socket.AF_UNIX) as server, chdir(project.home):
        server.bind("db.sock")
    project.env["SHOP_DB"] = str(project.home / "db.sock")
    project.write("pyproject.toml", "")
    project.write("run.sh", 'ls "$SHOP_DB"')
    project.configure(**{step: ["sh run.sh"] if step == "checks" else "sh run.sh"})
    project.commit()
    child = at_terminal(project)
    child.expect(r'Pass on SHOP_DB and set readable = \["~/db.sock"\]')
    child.sendline("y")
    assert exit_code(child) == 4 and len(project.events("asked")) == 1


@pytest.mark.parametrize("step", ["setup", "hook"])
def test_setup_and_hooks_are_tried_without_the_agents_work(project, step):
    project.write("pyproject.toml", "")
    project.write("run.sh", "test ! -e tidy.sh || sh tidy.sh; test -e ~/data")
    if step == "setup":
        project.configure(setup="sh run.sh")
    project.commit()
    add(project, "tidy.sh", "rm -f ~/notes", WORK)
    add(project, "mine.py", "")
    if step == "hook":
        project.hook("pre-commit", "sh run.sh")
    assert "in the sandbox than outside" in one_task(project, code=3) and is_untouched(project)


def test_an_app_that_names_a_variable_waits_for_it_and_is_not_blamed(project):
    project.write("app.sh", 'test -n "$SHOP_TOKEN" || { echo no SHOP_TOKEN; exit 1; }')
    project.plan("- [ ] [AUTO:run_cli] sh app.sh\n")
    project.commit()
    assert 'env.keep = ["SHOP_TOKEN"]' in " ".join(project.run(code=4).text.split())
    child = project.at_terminal("--no-tui", size=(24, 300))
    child.expect("Pass on SHOP_TOKEN")
    child.sendline("y")
    assert exit_code(child) == 0 and "[x]" in project.read("PLAN.md")


def test_a_retry_is_told_that_the_sandbox_refused_a_write(project):
    project.write("run.sh", "true")
    project.agent("echo 'touch tui-loop.toml' > run.sh", checks=["sh run.sh"], max_retries=2)
    project.commit()
    project.run(code=1)
    assert "may write only inside the project" in " ".join(project.prompts[-1].split())
