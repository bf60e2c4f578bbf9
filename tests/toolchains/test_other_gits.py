"""The oldest git that we support, and one that runs the hooks which its config names.

`make test-toolchains` installs both from conda-forge, where micromamba is there to do it.
"""

import re
from pathlib import Path

import pytest

from tests.support.modes import WORK, Investigate, Lanes, Plan, Supervise, in_hook
from tests.support.probe import PROBE
from tui_loop.repo.git import OLDEST

GITS = Path(__file__).parents[2] / ".gits"


def use_git(project, name):
    if not (program := GITS / name / "bin/git").exists():
        pytest.skip(f"there is no {name} git: 'make test-toolchains' installs it with micromamba")
    (project.home / "bin/git").symlink_to(program)


@pytest.fixture
def newest(project):
    use_git(project, "newest")


def name_hook(project, event, command, *where):
    project.git("config", *where, "hook.mine.event", event)
    project.git("config", *where, "hook.mine.command", command)


def script(project, text):
    return str(project.write(project.outside / "hook", f"#!/bin/sh\n{text}", executable=True))


@pytest.mark.parametrize("mode", [Plan, Lanes, Supervise, Investigate], ids=lambda mode: mode.name)
def test_the_oldest_git_keeps_failed_work_and_commits_the_rest(project, mode):
    use_git(project, "oldest")
    assert tuple(map(int, re.findall(r"\d+", project.git("--version"))[:2])) == OLDEST
    trial = mode(project, f"if [ $TRY = 1 ]; then echo BAD > work.txt; else {WORK}; fi", tries=2)
    trial.succeeds()
    assert trial.committed("work.txt") == "whole" and not trial.ever_committed("BAD")


def test_the_oldest_git_reports_and_undoes_a_task(project):
    use_git(project, "oldest")
    Plan(project).succeeds()
    assert "work.txt" in str(project.run("report", "--json").json()["tasks"][0]["files"])
    project.run("undo", "1")
    assert not project.has("work.txt") and not project.dirty


def test_what_a_named_hook_rewrites_is_checked(project, newest):
    trial = Plan(project)
    hook = script(project, in_hook("echo BAD >> work.txt"))
    name_hook(project, "pre-commit", f"{hook}; git add -u", "--global")
    trial.fails("grep -s BAD")
    assert not trial.ever_committed("BAD")


def test_a_change_that_a_named_hook_leaves_unstaged_is_noticed(project, newest):
    trial = Plan(project)
    name_hook(project, "pre-commit", script(project, in_hook("echo more >> code.txt")), "--global")
    assert "A commit hook rewrote files" in trial.run().text


@pytest.mark.parametrize(
    "change",
    [
        "hook.mine.enabled false",
        "hook.mine.command true",
        "--add hook.mine.event ''",
        "--remove-section hook.mine",
        "hook.pre-commit.enabled false",
    ],
)
def test_a_session_cannot_turn_a_named_hook_off(project, newest, change):
    trial = Plan(project, f"git config {change}; {WORK}")
    name_hook(project, "pre-commit", script(project, in_hook("echo 'Not that.'; exit 1")))
    trial.fails("A commit hook refused the commit")


def test_a_named_hook_that_refuses_the_message_is_told_from_one_that_refuses_the_work(
    project, newest
):
    trial = Plan(project)
    name_hook(project, "commit-msg", "grep -q ^never")
    assert "commit_subject" in trial.run(code=3).text


@pytest.mark.parametrize("who", ["person", "session"])
def test_a_named_hook_is_confined(project, newest, who):
    """The session names its hook in a file of the project, which git's config includes."""
    project.write(project.home / ".ssh/id_test", "# swordfish\n")
    project.write("probe.sh", PROBE)
    cache = project.write(project.home / ".npm/kept", "").parent  # a confined hook may write there
    hooks = """
        [hook "with arguments"]
            event = commit-msg
            command = "sh probe.sh ~/.npm/hook; test -f"
        [hook "without"]
            event = pre-commit
            command = "if true; then touch ~/.npm/plain.txt; fi"
        [hook "on every write"]
            event = post-index-change
            command = "touch ~/escaped; true"
    """
    project.write("hooks.new", hooks)
    project.plan("- [ ] one\n- [ ] two")  # the session's file counts once it has landed
    work = "echo $TUI_LOOP_TASK_LABEL > work"
    if who == "session":
        work += "; cp hooks.new hooks.ini"
    project.configure(cli="a", agents={"a": {"command": ["sh", "-c", work], "output": "text"}})
    project.commit()
    included = "hooks.ini" if who == "session" else "hooks.new"
    project.git("config", "include.path", f"../{included}")

    project.run("--unattended")

    assert not (project.home / "escaped").exists() and (cache / "plain.txt").exists()
    confined = set((cache / "hook.txt").read_text().split())
    assert "tree" in confined and not confined & {"home", "key", "git-config"}
