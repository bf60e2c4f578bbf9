"""What becomes of a supervised task's branch."""

from pathlib import Path

import pytest

from tests.support.in_process import run_here
from tests.support.roles import Roles, finish, instruct, writes


@pytest.fixture
def project(project, capfd):
    return run_here(project, capfd)


@pytest.mark.slow
def test_a_branch_that_changed_after_done_is_checked_again_before_it_is_merged(project):
    roles = Roles(
        project,
        [instruct("Greet"), finish(), instruct("Fix it"), finish()],
        [writes("a.txt"), writes("a.txt")],
    )
    project.run("supervise", "Greet")
    worktree = Path(roles.calls()[0]["cwd"])
    (worktree / "a.txt").write_text("BROKEN\n")
    project.git("-C", str(worktree), "commit", "-qam", "Break it")

    project.run("supervise", "--resume", "--finish", "merge")

    assert "a.txt:1:BROKEN" in roles.prompts("planner")[2] and project.read("a.txt") == "fine\n"
    assert "Break it" in project.subjects and not worktree.exists()


@pytest.mark.slow
def test_a_merge_keeps_a_worktree_with_a_file_that_is_nowhere_else(project):
    roles = Roles(project, [instruct("Greet"), finish()], [writes("a.txt")])
    project.run("supervise", "Greet")
    worktree = Path(roles.calls()[0]["cwd"])
    (worktree / "scratch.md").touch()

    result = project.run("supervise", "--resume", "--finish", "merge")

    assert project.has("a.txt") and not project.has("scratch.md")
    assert (worktree / "scratch.md").exists() and "The worktree is kept" in result.out


def test_a_pull_request_that_cannot_be_opened_is_refused_before_any_turn(project):
    roles = Roles(project, [finish()])
    assert "request needs" in project.run("supervise", "Greet", "--finish", "pr", code=3).err
    assert not roles.calls()


def test_the_checks_that_accept_done_find_the_checkouts_node_modules(project):
    project.write(".gitignore", "node_modules\n")
    project.write("node_modules/left-pad", "")
    Roles(project, [finish()], checks=["test -f node_modules/left-pad"])
    assert "The task is done" in project.run("supervise", "Greet").out
