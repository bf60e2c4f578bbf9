"""What a workflow says at its end, and the flags that it shares with the other modes."""

import pytest

from tests.support.workflows import command, llm, phase, visits, write_workflow

UNCHANGED = "It changed nothing"


def test_the_last_output_is_printed_and_a_long_one_names_its_file(project):
    first = phase("look", command("a", "echo 'line 7 [/bold] leaks'"), then="count")
    write_workflow(
        project, first, phase("count", command("b", "seq 9000"), then="end"), phase("end")
    )
    assert "line 7 [/bold] leaks" in project.run("workflow", "run", "flow", "--until", "look").out
    out = project.run("workflow", "resume", "--quiet").out
    assert "\n9000\n" in out and "count/output.md" in out and "leaks" not in out


@pytest.mark.parametrize("in_git", [True, False])
@pytest.mark.parametrize(
    ("work", "changed"),
    [("mkdir -p __pycache__; touch __pycache__/a.pyc", False), ("echo fixed > app.txt", True)],
)
def test_a_fix_that_changed_nothing_says_so(project, in_git, work, changed):
    project.agent(f"{work}; echo 'I fixed it.'")
    project.write("app.txt", "old")
    if in_git:
        project.commit()
    project.write("app.txt", "the person's edit")
    project.run("workflow", "run", "fix", "It breaks", "--until", "implement")
    assert (UNCHANGED not in project.run("workflow", "resume").out) == changed


def test_the_persons_edit_is_no_change_and_a_commit_is_one(project):
    project.configure()
    write_workflow(project, phase("p", command("a", "$TUI_LOOP_INPUT"), commit=True))
    project.write("app.txt", "old")
    project.commit()
    project.write("app.txt", "the person's edit")
    assert UNCHANGED in project.run("workflow", "run", "flow", "true").out
    assert UNCHANGED not in project.run("workflow", "run", "flow", "touch new.txt").out


def three_approvals(project):
    routes = {"a": "b", "b": "c", "c": None}
    phases = (
        phase(n, command("s", f"echo of-{n}"), then=to, approve=True) for n, to in routes.items()
    )
    write_workflow(project, *phases)


@pytest.mark.parametrize("resume", [["resume"], ["--resume"], ["run", "flow", "--resume"]])
def test_approve_passes_only_the_phase_that_waits(project, resume):
    three_approvals(project)
    paused = project.run("workflow", "run", "flow", code=4)
    assert "of-a" in paused.out and "--approve" in paused.text
    assert "'b' needs your approval" in project.run("workflow", *resume, "--approve", code=4).text
    assert "'b' needs your approval" in project.run("workflow", *resume, code=4).text
    assert len(visits(project)) == 2


def test_yes_is_remembered_over_a_pause(project):
    three_approvals(project)
    assert "--resume" in project.run("workflow", "run", "flow", "--approve", code=2).err
    project.run("workflow", "run", "flow", "--yes", "--max-tasks", "1", code=4)
    assert "reached its end" in project.run("workflow", "resume").out


@pytest.mark.parametrize("level", ["workflow", "phase"])
def test_an_absent_cursor_suggests_a_flag_that_works(project, level):
    project.agent("echo done")
    agents = {level: {"engine": "cursor", "model": "composer-1"}}
    only = phase("p", llm("s"), agent=agents.get("phase"))
    write_workflow(project, only, agent=agents.get("workflow"))
    assert "--cli mine" in project.run("workflow", "run", "flow", code=3).err
    project.run("workflow", "run", "flow", "--cli", "mine")
    assert len(project.sessions) == 1
