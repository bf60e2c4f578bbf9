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
        [instruct("Greet"), finish(), instruct("Mend it"), finish()],
        [writes("a.txt"), writes("a.txt")],
    )
    project.run("supervise", "Greet")
    worktree = Path(roles.calls()[0]["cwd"])
    (worktree / "a.txt").write_text("BROKEN\n")
    (worktree / "scratch.md").touch()
    project.git("-C", str(worktree), "commit", "-qam", "Break it")

    result = project.run("supervise", "--resume", "--finish", "merge")

    assert "a.txt:1:BROKEN" in roles.prompts("planner")[2] and project.read("a.txt") == "fine\n"
    assert (worktree / "scratch.md").exists() and "The worktree is kept" in result.out


def test_a_pull_request_that_cannot_be_opened_is_refused_before_any_turn(project):
    roles = Roles(project, [finish()])
    assert "needs 'gh'" in project.run("supervise", "Greet", "--finish", "pr", code=3).err
    assert not roles.calls()


def test_the_checks_that_accept_done_find_the_checkouts_node_modules(project):
    found = "until [ -f node_modules/left-pad ] || [ $PWD = / ]; do cd ..; done; [ $PWD != / ]"
    project.write(".gitignore", "node_modules\n")
    project.write("node_modules/left-pad", "")
    Roles(project, [finish()], checks=[found])
    assert "The task is done" in project.run("supervise", "Greet").out
