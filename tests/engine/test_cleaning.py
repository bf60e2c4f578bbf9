"""Workspaces are removed when nobody needs them, and never with work in them."""

import os
import shutil

import pytest

from tests.support.project import HONEST, start, wait_for


def slots(project):
    found = project.home.glob(".local/state/tui-loop/worktrees/*/[wc]*/")
    return sorted(path for path in found if path.is_dir())


def go_to_another(project):
    project.root = project.root.with_name("another")
    start(project, "- [ ] one\n")


@pytest.mark.slow
def test_clean_removes_the_workspaces_and_the_next_run_makes_new_ones(project):
    start(project, "- [ ] one\n- [ ] two\n", f"{HONEST}; mkdir -p .venv/a; chmod 500 .venv")
    project.run("--max-tasks", "1", code=4)
    home = slots(project)[0].parent
    assert f"MB in {home}" in project.run("doctor", code=None).out
    assert "Would remove 2 folders" in project.run("clean", "--dry-run").out and slots(project)
    assert len(project.run("clean", "--json").json()["removed"]) == 2
    assert not home.exists() and len(project.git("worktree", "list").splitlines()) == 1
    project.run()


@pytest.mark.parametrize("command", [["clean"], []])
@pytest.mark.parametrize("state", ["recent", "old", "gone"])
def test_another_projects_go_only_if_old_or_if_it_is_gone(project, command, state):
    start(project, "- [ ] one\n")
    project.run()
    theirs = slots(project)
    if state == "gone":
        shutil.rmtree(project.root)
    for slot in theirs if state == "old" else ():
        os.utime(f"{slot}.lock", (0, 0))
    go_to_another(project)
    project.run(*command)
    assert [slot.exists() for slot in theirs] == [state == "recent"] * 2


@pytest.mark.slow
def test_work_outlasts_clean_during_a_run_after_a_kill_and_after_a_move(project):
    agent = 'echo precious > work.txt; mkdir "$OUT/began" || exit 0; sleep 60'
    start(project, "- [ ] one\n", agent)
    run = project.start()
    wait_for((project.outside / "began").exists)
    assert project.run("clean").out.count("a run is using it") == 2
    run.kill()
    run.wait()
    wait_for(lambda: "holds the work of a run that was killed" in project.run("clean").out)
    moved = project.root.rename(project.root.with_name("moved"))
    go_to_another(project)
    project.run("--max-retries", "1")
    assert "If the project was moved" in project.run("clean").out
    project.root = moved
    project.run()
    assert any(project.git("show", f"{ref}:work.txt", check=False) for ref in project.kept)
