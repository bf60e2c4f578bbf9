"""`--branch` and `--pr`. Longer stories are in tests/scenarios/test_team.py."""

import pytest

from tests.support.project import HONEST
from tests.support.team import Team, branches_in_worktrees, checkout_state

BRANCH = "tui-loop/plan"


@pytest.fixture
def project(project):
    project.write("app.txt", "app\n")
    project.agent()
    project.commit()
    project.plan("# Shop\n\n- [ ] one\n- [ ] two\n")
    return project


@pytest.mark.slow
def test_the_checkout_is_left_alone_and_the_same_command_goes_on(project):
    project.write("app.txt", "staged\n")
    project.git("add", "app.txt")
    project.write("app.txt", "edited\n")
    before = checkout_state(project)
    assert "without app.txt" in project.run("--branch", "--max-tasks", "1", code=4).text
    assert checkout_state(project) == before
    plan = project.run("status", "--json").json()["plan"]
    assert (plan["branch"], plan["done"], plan["open"]) == (BRANCH, 1, 1)

    project.plan("# Shop\n\n- [ ] one\n- [ ] two\n- [ ] three\n")
    assert f"git merge {BRANCH}" in project.run("--branch").out
    assert project.sessions == ["1/1", "2/1", "3/1"]
    assert "PLAN.md" not in project.git("ls-tree", "--name-only", BRANCH)
    assert project.git("show", f"{BRANCH}:app.txt") == "app"
    assert [task["state"] for task in project.run("report", "--json").json()["tasks"]] == [
        "done"
    ] * 3
    assert "All tasks are done" in project.run("attach").text


@pytest.mark.slow
def test_a_task_added_during_the_run_is_done_and_merged_over_the_uncommitted_plan(project):
    add = f'[ "$TUI_LOOP_TASK" != one ] || echo "- [ ] three" >> {project.root}/PLAN.md'
    project.agent(f"{add}\n{HONEST}")
    project.commit()
    project.run("--branch", "--finish", "merge")
    assert project.read("PLAN.md").count("[x]") == 3 and project.dirty == []
    assert project.git("branch", "--format=%(refname:short)") == "main"
    assert branches_in_worktrees(project) == ["main"]
    assert len(project.git("worktree", "list").splitlines()) == 3, "two folders did it all"


def test_a_dry_run_shows_the_tasks_that_the_run_will_take(project):
    project.run("--branch", "--max-tasks", "1", code=4)
    project.plan("# Shop\n\n- [ ] one\n- [ ] two\n- [ ] three\n")
    assert project.run("--branch", "--dry-run", "--json").json()["sessions"] == [["2"], ["3"]]
    assert project.run("status", "--json").json()["plan"]["open"] == 1, "nothing was written"


@pytest.mark.slow
def test_one_pull_request_is_a_draft_until_the_plan_is_done(project):
    team = Team(project)
    team.protect_main()
    project.run("--pr", "--max-tasks", "1", code=4)
    (request,) = team.pulls
    assert (request.is_draft, request.title, request.base) == (True, "Complete: one", "main")
    assert f"/pull/{request.number}" in project.run("--pr").out
    (request,) = team.pulls
    assert not request.is_draft and request.body.count("| checked ") == 2
    report = project.run("report").out
    assert report.partition("## Commits")[2].strip() in request.body
    assert team.subjects(BRANCH)[-1] == "Complete: two" and team.subjects() == ["start"]


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        ("--finish merge", 2, "Add --branch"),
        ("--pr --finish merge", 2, "Leave --finish out"),
        ("--pr --no-push", 2, "--no-push forbids"),
        ("--branch --in-place", 2, "--branch leaves your checkout alone"),
        ("--pr --in-place", 2, "--pr leaves your checkout alone"),
        ("--branch a..b", 2, "no branch named"),
        ("--branch main", 2, "is checked out in"),
        ("--branch status", 2, "Put the command first"),
        ("audit --branch", 2, "does not apply"),
        ("status --branch other", 2, "No plan is under way"),
        ("--pr", 3, "A pull request needs"),
    ],
)
def test_a_wrong_request_makes_nothing(project, words, code, said):
    assert said in project.run(*words.split(), code=code).err
    assert project.git("branch", "--format=%(refname:short)") == "main"


@pytest.mark.slow
def test_a_merge_that_cannot_be_made_says_why_and_is_made_later(project):
    project.plan("- [ ] one\n")
    project.run("--branch")
    project.git("commit", "-q", "--allow-empty", "-m", "Mine")
    project.git("branch", "-m", "trunk")
    merge = ("--branch", "--finish", "merge")
    said = project.run(*merge, code=1).text
    assert "the branch main, which is gone" in said and f"git merge {BRANCH}" in said

    project.git("branch", "-m", "main")
    project.hook("commit-msg", "echo Merges are frozen; exit 1")
    said = project.run(*merge, code=1).text
    assert "Merges are frozen" in said and "Nothing was merged" in said
    assert "git commit" not in said, "no merge is left for the person to complete"
    assert project.subjects == ["start", "Mine"]

    project.hook("commit-msg", "true")
    project.run(*merge)
    assert project.has("task-1.txt") and project.sessions == ["1/1"]


@pytest.mark.slow
def test_a_half_written_plan_is_not_merged_and_a_failed_build_keeps_the_work(project):
    project.plan("- [ ] one\n")
    half = f"echo '- [ ] two @deps T9' >> {project.root}/PLAN.md"
    project.agent(f"{half}; {HONEST}", build="echo No linker; false")
    project.git("commit", "-qam", "The build")
    said = project.run("--branch", code=1).text
    assert "Your edits are not merged yet. Fix the dependencies" in said and "No linker" in said
    assert project.read("PLAN.md") == "- [ ] one\n- [ ] two @deps T9\n"
    assert project.git("show", f"{BRANCH}:task-1.txt") == "one" and project.sessions == ["1/1"]


@pytest.mark.slow
def test_a_conflict_that_is_resolved_as_ours_stops_at_a_hook_that_refuses_merges(project):
    project.plan("- [ ] one\n")
    mine = f"echo mine > {project.root}/app.txt; git -C {project.root} commit -qam Mine"
    resolve = "echo mine > app.txt"
    work = f"echo theirs > app.txt; {mine}"
    project.agent(f'if [ "$TUI_LOOP_ROLE" = resolve ]; then {resolve}; else {work}; fi')
    project.git("commit", "-qam", "The agent", "--allow-empty")
    project.hook("pre-merge-commit", "echo Merges are frozen; exit 1")
    said = project.run("--branch", "--finish", "merge", "--yes", code=1).text
    assert "git refused the merge" in said and "Merges are frozen" in said
    assert "git commit" not in said, "no merge is left for the person to complete"
    assert project.read("app.txt") == "mine\n" and project.subjects[-1] == "Mine"
    assert project.git("show", f"{BRANCH}:app.txt") == "theirs"
