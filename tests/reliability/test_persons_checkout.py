"""The checkout is the person's. Work reaches it only by a fast-forward that overwrites nothing."""

import subprocess

import pytest

from tests.support.modes import WORK, Plan, outside
from tests.support.project import COMMAND, HONEST, wait_for

WAITING = "tui-loop/waiting/main"
EDIT = f"{HONEST}; echo $TUI_LOOP_TASK >> guide.md"
TWO = "- [ ] one\n- [ ] two\n"


def start(project, agent=HONEST, plan="- [ ] one\n", **settings):
    project.plan(plan)
    project.write("guide.md", "old\n")
    project.write("other.md", "old\n")
    project.agent(agent, **{"max_retries": 1} | settings)
    project.commit()


def person(project, script, name="acted"):
    """Return a shell line by which the person, once, does this in their checkout."""
    clear = "unset $(git rev-parse --local-env-vars)"  # a hook has these
    path = project.write(project.outside / f"{name}.sh", f"{clear}; cd {project.root}\n{script}\n")
    return f"{{ ! mkdir {outside(project, name)} 2>/dev/null || bash {path}; }}"


def in_task(label, line):
    return f'[ "$TUI_LOOP_TASK_LABEL" != {label} ] || {line}'


def in_shell(project, line):
    script = f'set -o pipefail; tui() {{ {COMMAND[0]} "$@"; }}; {line}'
    options = {"cwd": project.root, "env": project.env, "stdin": subprocess.DEVNULL}
    return subprocess.run(["bash", "-c", script], timeout=120, **options).returncode


def summary(project):
    return "\n".join(event["text"] for event in project.events("notice") if event["summary"])


@pytest.mark.slow
@pytest.mark.parametrize("line", ["tui > run.log 2>&1", "tui 2>&1 | cat | tee run.log"])
def test_our_own_output_is_not_work(project, line):
    start(project, "echo I gave it up")
    assert in_shell(project, line) == 1
    assert project.subjects == ["start"] and not project.kept
    wait_for(lambda: "The session changed nothing" in project.read("run.log"))


def test_uncommitted_changes_are_neither_seen_nor_taken(project):
    start(project, f'{HONEST}; cat guide.md idea.txt > "$OUT/saw"; true')
    project.write("guide.md", "staged\n")
    project.git("add", "guide.md")
    project.write("guide.md", "later\n")
    project.write("idea.txt", "mine\n")
    assert "does not see your uncommitted changes to guide.md, idea.txt" in project.run().out
    assert (project.outside / "saw").read_text() == "old\n"
    assert project.subjects[1:] == ["Complete: one"]
    assert project.files_in() == ["PLAN.md", "task-1.txt"]
    assert (project.git("show", ":guide.md"), project.read("guide.md")) == ("staged", "later\n")


def test_work_goes_on_top_of_the_persons_commit_and_is_checked_there(project):
    commits = person(project, "echo mine > other.md; git commit -qam Mine")
    start(project, f"{commits}; {HONEST}", checks=["! { test -f task-1.txt && grep mine *.md; }"])
    assert "grep mine" in project.run(code=1).out
    assert project.subjects == ["start", "Mine"] and project.read("PLAN.md") == "- [!] one\n"


@pytest.mark.slow
def test_work_waits_for_an_edit_and_the_next_run_lands_it_with_no_session(project):
    start(project, EDIT, TWO)
    project.write("guide.md", "mine\n")
    assert "2 checked commits for main" in project.run(code=4).text
    assert project.subjects == ["start"] and project.read("guide.md") == "mine\n"
    assert project.read("PLAN.md") == "- [x] one\n- [x] two\n"
    project.git("switch", "-qc", "other")  # the ticks come along, and the work does not
    assert f"work that is only on {WAITING}: 1 one" in project.run(code=3).text
    project.git("switch", "-q", "main")
    project.git("checkout", "guide.md")
    project.run()
    assert project.sessions == ["1/1", "2/1"] and project.read("guide.md") == "old\none\ntwo\n"
    assert not project.dirty and not project.git("branch", "--list", WAITING)


def test_waiting_work_lands_in_the_same_run_after_a_stash(project):
    start(project, f"{EDIT}; {in_task(2, person(project, 'git stash -q'))}", TWO)
    project.write("guide.md", "mine\n")
    project.run()
    assert project.sessions == ["1/1", "2/1"] and not project.dirty
    assert project.git("show", "HEAD:PLAN.md") == "- [x] one\n- [x] two"
    assert project.git("show", "stash:guide.md") == "mine"


def test_work_that_a_check_undoes_is_kept_and_not_ticked(project):
    undo = "[ ! -f work.txt ] || git rm -qf work.txt"
    trial = Plan(project, f"{WORK}; echo note > NOTES.md", checks=[undo])
    trial.fails("Nothing is left of the work")
    assert "[x]" not in project.read("PLAN.md") and trial.is_kept("work.txt", "whole")


def test_what_the_person_does_to_the_plan_during_a_session_stands(project):
    edit = person(project, r"printf -- '- [ ] new\n- [ ] one\n- [x] two\n' > PLAN.md")
    start(project, f"{edit}; echo $TUI_LOOP_TASK >> done.txt", f"{TWO}- [ ] three\n")
    project.run()
    assert project.read("done.txt") == "one\nnew\n" and not project.dirty
    assert project.git("show", "HEAD~:PLAN.md") == "- [ ] new\n- [x] one\n- [x] two"
