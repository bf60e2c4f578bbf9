"""Undo at a real terminal, and when it is interrupted."""

import signal

import pytest

from tests.support.kills import kill_at, leftovers
from tests.support.project import HONEST, exit_code, start, wait_for


def test_marking_and_undoing_at_a_real_terminal(project):
    project.plan("- [ ] One\n- [ ] Two\n")
    project.agent(HONEST)
    project.commit()
    project.run()
    child = project.at_terminal("report")
    child.expect_exact("task-1.txt")
    child.send(" ")
    child.expect_exact("task-2.txt")
    child.send("u")
    child.expect_exact("Undo this task?")
    child.send("y")
    child.expect_exact("1 undone")
    child.send("q")
    assert exit_code(child) == 0
    tasks = project.run("report", "--json").json()["tasks"]
    assert [(t["state"], t["reviewed"]) for t in tasks] == [("undone", False), ("done", True)]


def test_an_interrupted_undo_leaves_the_task_done(project):
    project.plan("- [ ] One\n")
    project.agent()
    project.commit()
    project.run()
    project.hook("pre-commit", f"touch {project.outside}/hook; sleep 60")
    process = project.start("undo", "1")
    wait_for((project.outside / "hook").exists)
    process.send_signal(signal.SIGTERM)
    project.finish(process)
    assert "[x]" in project.read("PLAN.md") and project.has("task-1.txt") and not project.dirty


@pytest.mark.parametrize(
    ("hook", "in_place"),
    [
        *((hook, False) for hook in ("pre-commit", "post-commit", "post-merge", "pre-push")),
        *((hook, True) for hook in ("pre-commit", "post-commit")),
    ],
)
def test_a_killed_undo_is_finished_by_the_same_command(project, hook, in_place):
    start(project, "- [ ] One\n", push=True, in_place=in_place)
    project.git("clone", "-q", "--bare", ".", str(project.outside / "remote"))
    project.git("remote", "add", "origin", str(project.outside / "remote"))
    project.run()
    hangs = f"rm $0; touch {project.outside}/hooked; sleep 300"
    project.hook(hook, f"[ -f task-1.txt ] && exit 0; {hangs}")
    kill_at(project, "hooked", "undo", "1")
    assert "Task 1 is undone" in project.run("undo", "1").out
    assert project.subjects[1:] == ["Complete: One", 'Revert "Complete: One"']
    assert project.read("PLAN.md") == "- [ ] One\n" and not project.has("task-1.txt")
    assert project.git("rev-parse", "origin/main") == project.git("rev-parse", "HEAD")
    assert not (project.dirty or project.kept or leftovers(project))
    assert "has not landed" in project.run("undo", "1", code=2).err


def test_history_asks_for_the_person_until_every_failed_task_is_redone(project):
    def needs_you():
        rows = project.run("history", "--json").json()["runs"]
        return [row["mode"] for row in rows if row["needs_you"]]

    project.plan("- [ ] One\n- [ ] Two\n")
    project.agent("exit 1", max_retries=1)
    project.commit()
    project.run("--keep-going", code=1)
    project.run("redo", "1", code=1)
    assert needs_you() == ["redo", "plan"]
    project.agent()
    project.run("--task", "1")
    assert needs_you() == ["plan"]
    project.run("redo", "2")
    assert needs_you() == []
