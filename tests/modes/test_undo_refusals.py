"""What `undo`, `redo`, `revise` and `accept` refuse. Their work is tested in tests/report."""

import pytest

from tests.support.in_process import run_here
from tests.support.project import HONEST, start
from tests.support.verdicts import say


@pytest.fixture
def project(project, capfd):
    return run_here(project, capfd)


@pytest.mark.slow
def test_undo_and_revise_refuse_what_they_cannot_do_and_change_nothing(project):
    project.write("old.txt", "old\n")
    start(project, "- [x] By hand\n- [ ] Remove it\n", "rm old.txt")
    project.run()
    project.write("old.txt", "mine\n")
    said = project.run("undo", "2", code=3).err
    assert "brings back old.txt, where you have a file of your own. Move it" in said
    assert "has no task or commit 'abcdef12'" in project.run("undo", "abcdef12", code=2).err
    assert "no task '9'" in project.run("undo", "9", code=2).err
    assert "Add a task that makes" in project.run("revise", "1", "-m", "Shorter", code=2).err

    # Earlier releases put the person's changes in a task's commit, with this trailer.
    message = project.git("log", "-1", "--format=%B") + "\nIncludes-checkpoint: 1234567"
    project.git("commit", "-q", "--amend", "-m", message)
    assert "also holds changes of yours" in project.run("undo", "2", code=1).text
    assert project.dirty == ["?? old.txt"] and project.read("old.txt") == "mine\n"
    assert project.subjects == ["start", "Complete: Remove it"]


@pytest.mark.slow
def test_accept_ticks_nothing_once_the_refused_work_is_gone(project):
    refuse = say(approved=False, problems=["It is empty."], reason="It is empty.")
    agent = f'if [ "$TUI_LOOP_ROLE" = judge ]; then {refuse}; else {HONEST}; fi'
    start(project, "- [ ] One\n", agent, judge="always", max_retries=1)
    project.run(code=1)
    for ref in project.kept:
        project.git("update-ref", "-d", ref)
    assert "No work on task 1 is kept" in project.run("accept", "1", code=2).err
    assert "[x]" not in project.read("PLAN.md")


@pytest.mark.slow
def test_a_task_that_is_taken_out_of_the_plan_while_it_runs_alone_is_not_called_done(project):
    edit = f"echo '- [ ] Two' > {project.root}/PLAN.md"
    start(project, "- [ ] One\n- [ ] Two\n", f"{edit}; {HONEST}")
    assert "the plan was changed meanwhile" in project.run("redo", "1", code=4).text
    assert project.read("PLAN.md") == "- [ ] Two\n"


@pytest.mark.slow
def test_undo_keeps_a_new_file_that_the_person_has_since_rewritten(project):
    start(project, "- [ ] One\n")
    project.run()
    project.write("task-1.txt", "mine\n")
    project.commit("Mine")
    said = project.run("undo", "1", code=1).text
    assert "task-1.txt" in said and "Nothing was undone" in said
    assert project.read("task-1.txt") == "mine\n" and project.read("PLAN.md") == "- [x] One\n"


@pytest.mark.slow
def test_a_task_that_runs_alone_and_needs_the_person_is_not_called_done(project):
    report = say(status="needs_person", reason="Only you have the key.")
    start(project, "- [ ] One\n", f'{report} > "$TUI_LOOP_REPORT"', keep_going=True)
    assert "Only you have the key" in project.run("redo", "1", code=4).text
    assert "[x]" not in project.read("PLAN.md")
