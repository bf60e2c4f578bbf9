"""A supervised task that gets nowhere, is reopened, or meets a conflict."""

import json

import pytest

from tests.support.in_process import run_here
from tests.support.roles import Roles, branch_of, finish, instruct, writes


@pytest.fixture
def project(project, capfd):
    return run_here(project, capfd)


@pytest.mark.slow
def test_cycles_that_fail_the_same_check_pause_the_task(project):
    words = ["heron", "otter", "badger", "stoat"]
    roles = Roles(
        project,
        [*map(instruct, words), instruct("Fix it"), finish()],
        [
            *(writes(f"{word}.txt", "BROKEN") for word in words[:1]),
            *(writes(f"{w}.md") for w in words[1:]),
            writes("heron.txt"),
        ],
    )
    paused = project.run("supervise", "Greet", code=4)
    assert "cycles 1 to 4 failed in the same way. The check `! grep" in paused.text
    project.run("supervise", "--resume")
    assert "Try another way" in roles.prompts("planner")[4]


@pytest.mark.slow
def test_finish_and_yes_are_remembered_over_a_pause(project):
    plans = [instruct("Greet"), instruct("Wave"), finish()]
    Roles(project, plans, [writes("a.txt"), writes("b.txt")], approval="review")
    project.run("supervise", "Greet", "--yes", "--finish", "merge", "--max-tasks", "1", code=4)
    project.run("supervise", "--resume")
    assert project.has("a.txt") and project.has("b.txt")


@pytest.mark.slow
@pytest.mark.parametrize("by_hand", [False, True])
def test_a_follow_up_after_a_merge_starts_from_todays_code(project, by_hand):
    plans = [instruct("Greet"), finish(), instruct("Wave"), finish()]
    roles = Roles(project, plans, [writes("a.txt"), writes("a.txt", "waves\n")])
    project.run("supervise", "Greet", "--finish", "keep" if by_hand else "merge")
    project.git("merge", branch_of(project))
    project.write("a.txt", "the person's line\n")
    project.commit("Reword")

    project.run("supervise", "--resume", "--message", "Wave too")

    assert project.git("rev-parse", f"{branch_of(project)}^") == project.git("rev-parse", "main")
    assert "The code has changed" in roles.prompts("planner")[2]
    assert project.read("a.txt") == "the person's line\n"  # the old --finish is spent


def conflicting(project, *resolutions):
    """Leave a finished task whose a.txt conflicts with the person's."""
    work = {**writes("a.txt"), "write": {"a.txt": "the task's\n", "new.txt": "new\n"}}
    roles = Roles(project, [instruct("Greet"), finish()], [work])
    turns = [{"write": {"a.txt": text} if text else {}, "say": "Resolved."} for text in resolutions]
    (project.outside / "resolve.json").write_text(json.dumps(turns))
    project.run("supervise", "Greet")
    project.write("a.txt", "the person's\n")
    project.write("theirs.txt", "theirs\n")
    project.commit("Mine")
    return roles


@pytest.mark.slow
def test_a_conflict_offers_a_session_whose_work_must_pass(project):
    roles = conflicting(project, None, "BROKEN\n", "both\n")
    offer = project.run("supervise", "--resume", "--finish", "merge", code=1).text
    assert "conflicts in a.txt" in offer and "--approve" in offer and not roles.calls("resolve")

    project.run("supervise", "--resume", "--approve")

    first, second, third = roles.prompts("resolve")
    assert "- a.txt" in first and "markers are left" in second and "a.txt:1:BROKEN" in third
    assert [project.read(f"{n}.txt") for n in ("a", "new", "theirs")] == [
        "both\n",
        "new\n",
        "theirs\n",
    ]
    assert "Checked-with" in project.git("log", "-1", "--merges") and not project.dirty
    assert "Cycle 1: Greet" in project.subjects
    assert roles.calls("resolve")[0]["cwd"] != str(project.root)
    assert "resolving" not in project.git("branch")


@pytest.mark.slow
def test_a_failed_resolution_leaves_both_branches_as_they_were(project):
    conflicting(project, "BROKEN\n", "BROKEN too\n", "BROKEN still\n")
    before = project.git("for-each-ref", "refs/heads")
    result = project.run("supervise", "--resume", "--finish", "merge", "--yes", code=1)
    assert "was not resolved" in result.text and project.kept
    assert project.git("for-each-ref", "refs/heads") == before
