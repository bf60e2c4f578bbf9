"""A conflict at the end of an investigation or of a plan's branch, and the session for it."""

import re
import shlex

import pytest

from tests.support.modes import Investigate
from tests.support.project import exit_code
from tests.support.team import branches_in_worktrees


def resolver(project, script, work):
    project.agent(f'if [ "$TUI_LOOP_ROLE" = resolve ]; then {script}; else {work}; fi')


def commit_theirs(project):
    project.write("work.txt", "theirs\n")
    project.commit("Mine")


def offered_command(result):
    return shlex.split(re.findall("To have a session resolve it: tui-loop (.*)", result.text)[0])


def investigated(project, resolution, *flags, code=0):
    """Leave an investigation whose work.txt conflicts with the person's."""
    Investigate(project)
    work = Investigate.agent.replace("work ;;", "echo whole >> work.txt ;;").strip()
    resolver(project, resolution, work)
    project.commit()
    project.run("investigate", "missing", "--repro", "grep -s whole work.txt", *flags, code=code)
    commit_theirs(project)


def test_an_investigation_offers_a_session_and_ends_with_one_commit(project):
    investigated(project, "echo 'theirs, whole' > work.txt")
    refused = project.run("investigate", "--resume", "--finish", "merge", code=1)
    assert project.read("work.txt") == "theirs\n"

    assert "The fix is merged" in project.run(*offered_command(refused)).out

    assert project.read("work.txt") == "theirs, whole\n" and not project.dirty
    assert project.subjects[-2] == "Mine" and project.files_in() == ["work.txt"]
    assert branches_in_worktrees(project) == ["main"]


def test_yes_is_remembered_and_a_resolution_that_loses_the_fix_is_not_merged(project):
    investigated(project, "echo lost > work.txt", "--yes", "--max-tasks=1", code=4)
    said = project.run("investigate", "--resume", "--finish", "merge").out
    assert "A session resolved the conflict" in said
    assert project.read("work.txt") == "lost\nwhole\n", "another round made the fix again"


def planned(project, resolution, *flags):
    project.plan("- [ ] One\n")
    resolver(project, resolution, 'echo "$TUI_LOOP_TASK" >> work.txt')
    project.commit()
    project.run("--branch", *flags)


def test_a_branch_offers_a_session_which_cannot_change_the_plan(project):
    planned(project, "echo both > work.txt; echo '- [x] Invented' >> PLAN.md")
    project.plan("- [ ] One\n- [ ] Two\n")
    commit_theirs(project)
    refused = project.run("--branch", "--finish", "merge", code=1)

    project.run(*offered_command(refused))

    assert project.read("work.txt") == "both\n" and not project.dirty
    assert project.read("PLAN.md") == "- [x] One\n- [x] Two\n"
    assert project.git("branch") == "* main" and "Complete: One" in project.subjects


@pytest.mark.parametrize(
    ("flag", "code", "merged"), [("--yes", 0, "both\n"), ("--approve", 1, "theirs\n")]
)
def test_a_branch_remembers_yes_over_a_pause_but_not_approve(project, flag, code, merged):
    project.plan("- [ ] One\n- [ ] Two\n")
    resolver(project, "echo both > work.txt", 'echo "$TUI_LOOP_TASK" >> work.txt')
    project.commit()
    project.run("--branch", "--finish", "merge", flag, "--max-tasks=1", code=4)
    commit_theirs(project)

    project.run("--branch", code=code)

    assert project.read("work.txt") == merged and not project.dirty


def test_yes_is_forgotten_once_finish_is_carried_out(project):
    planned(project, "echo both > work.txt", "--finish", "keep", "--yes")
    commit_theirs(project)
    assert offered_command(project.run("--branch", "--finish", "merge", code=1))
    assert project.read("work.txt") == "theirs\n"


def test_no_session_resolves_a_conflict_in_the_plan(project):
    planned(project, "echo both > work.txt")
    before = project.git("rev-parse", "tui-loop/plan:work.txt")
    project.git("rm", "-q", "PLAN.md")
    commit_theirs(project)
    result = project.run("--branch", "--finish", "merge", "--approve", code=1)
    assert "no session may change the plan" in result.text and len(project.sessions) == 1
    assert "[!] marks" not in result.text
    assert project.git("rev-parse", "tui-loop/plan:work.txt") == before and not project.dirty


def test_the_person_sees_the_resolved_branch_before_it_is_merged(project):
    planned(project, "echo both > work.txt")
    commit_theirs(project)
    child = project.at_terminal("--branch", "--no-tui")
    for expected, typed in (("Keep the branch", "m"), ("Start a session", "y"), (r"\+both", "k")):
        child.expect(expected)
        child.sendline(typed)
    assert exit_code(child) == 0 and project.read("work.txt") == "theirs\n"
    assert project.git("show", "tui-loop/plan:work.txt") == "both"


@pytest.mark.parametrize("flag", ["--approve", "--yes"])
def test_an_approval_needs_a_branch_or_a_command_that_takes_it(project, flag):
    assert f"{flag} is for the merge of a branch" in project.run(flag, code=2).err
    assert f"{flag} does not apply to status" in project.run(flag, "status", code=2).err
