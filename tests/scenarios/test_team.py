"""Branches, pushes and pull requests, with a remote that other people use too."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from tests.modes.test_audit import buggy
from tests.support.project import HONEST, exit_code, wait_for
from tests.support.team import Team, checkout_state, issue

BRANCH = "tui-loop/plan"


@pytest.fixture
def team(project):
    project.plan("- [ ] one\n- [ ] two")
    project.write("app.txt", "app\n")
    project.agent(checks=["! grep -q broken app.txt"])
    project.commit()
    return Team(project)


def during_task_two(project, line):
    """The agent's script is outside the project, so this changes no file in it."""
    once = (
        f'[ "$TUI_LOOP_TASK_LABEL" != 2 ] || [ -e "$OUT/did" ] || {{ touch "$OUT/did"; {line}; }}'
    )
    project.agent(f"{once}\n{HONEST}")


def pushing(project):
    project.git("config", "tui-loop.push", "true")


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_remote_that_moved_is_merged_checked_and_pushed(project, team, jobs):
    project.plan("- [ ] [P] one\n- [ ] [P] two")
    pushing(project)
    project.hook("commit-msg", 'grep -qE "^(chore|Complete):" "$1"')
    during_task_two(project, f"{team.teammate} main theirs.txt hello")
    project.run("--jobs", jobs)
    assert team.git("rev-parse", "main") == project.git("rev-parse", "HEAD")
    assert project.has("theirs.txt") and project.read("PLAN.md").count("[x]") == 2


def test_a_teammates_new_task_beside_a_tick_is_no_conflict(project, team):
    pushing(project)
    during_task_two(project, f"{team.teammate} main PLAN.md '\n- [ ] three'")
    project.run()
    assert team.git("show", "main:PLAN.md").count("[x]") == 3


@pytest.mark.parametrize(
    ("theirs", "said"),
    [("task-2.txt other", "conflicts in task-2.txt"), ("app.txt broken", "Together with")],
)
def test_a_merge_that_conflicts_or_fails_is_taken_back(project, team, theirs, said):
    pushing(project)
    during_task_two(project, f"{team.teammate} main {theirs}")
    result = project.run(code=3)
    assert said in result.err and "--pr" in result.err
    assert project.subjects[-1] == "Complete: two" and project.dirty == []
    assert "Complete: two" not in team.subjects()


def test_a_protected_branch_names_a_cure_that_works(project, team):
    pushing(project)
    team.protect_main()
    assert "--pr" in project.run(code=3).err
    project.run("--pr")
    assert team.subjects(BRANCH) == ["start", "Complete: one", "Complete: two"]


@pytest.mark.parametrize("flags", [(), ("--accept-failures",)])
def test_failed_work_that_is_brought_back_is_not_pushed(project, team, flags):
    pushing(project)
    project.plan("- [ ] one")
    project.agent("echo broken > app.txt")
    project.run("--max-retries", "1", code=1)
    project.git("restore", "--source", project.kept[0], "--", "app.txt")
    assert "are not pushed" in project.run("--max-retries", "1", *flags, code=1).text
    assert "tui-loop: checkpoint" in project.subjects
    assert team.git("show", "main:app.txt") == "app"


def test_a_checkpoint_that_passes_is_pushed(project, team):
    pushing(project)
    project.plan("- [x] one")
    project.write("app.txt", "mine\n")
    project.run()
    assert team.git("show", "main:app.txt") == "mine"


def test_two_plans_run_at_once_and_one_branch_runs_once(project, team):
    project.write("docs/PLAN.md", "- [ ] other")
    project.agent(f'until [ -e "$OUT/go" ]; do sleep 0.05; done\n{HONEST}')
    first = project.start("--branch")
    wait_for(lambda: project.sessions)
    second = project.start("--branch", "--file", "docs/PLAN.md")
    wait_for(lambda: len(project.sessions) == 2)
    assert "Another tui-loop is running" in project.run("--branch", code=3).err
    status = project.run("status", "--branch", "--json").json()["run"]
    assert status["pid"] == first.pid
    (project.outside / "go").touch()
    assert project.finish(first).code == project.finish(second).code == 0
    assert project.git("show", "tui-loop/docs-plan:docs/PLAN.md") == "- [x] other"
    assert project.git("show", f"{BRANCH}:PLAN.md").count("[x]") == 2


def test_lanes_and_stages_run_on_the_branch_with_the_checkouts_tools(project, team):
    project.write(".gitignore", ".venv\n.env\n")
    project.write(".venv/bin/lint", "#!/bin/sh\ntest -e .env", executable=True)
    project.write(".env", "A=1\n")
    project.configure(checks=["lint"], worktree={"copy": [".env"]})
    project.commit()
    project.plan("## Stage 1\n- [ ] [P] one\n- [ ] [P] two\n## Stage 2\n- [ ] three")
    before = checkout_state(project)
    assert "Run again for Stage 2" in project.run("--branch", "night", "--jobs", "2").text
    project.run("--branch", "night", "--jobs", "2")
    assert project.git("show", "night:PLAN.md").count("[x]") == 3
    assert checkout_state(project) == before


def test_hooks_in_a_folder_that_git_ignores_run_on_the_branch(project, team):
    project.write(".husky/_/.gitignore", "*\n")
    project.write(".husky/_/commit-msg", '#!/bin/sh\necho "Seen: yes" >> "$1"', executable=True)
    project.git("config", "core.hooksPath", ".husky/_")
    project.run("--branch", "--finish", "merge")
    assert project.git("log", "--format=%B").count("Seen: yes") == 2


def test_the_audit_fixes_bugs_on_the_branch_before_the_pull_request_is_ready(project, team):
    buggy(project, {"audit": True})
    before = checkout_state(project)
    assert "The audit fixed 1 bug" in project.run("--pr").out
    assert "a + b" in team.git("show", f"{BRANCH}:calc.py") and not team["pulls"][0]["isDraft"]
    assert checkout_state(project) == before


def test_a_killed_run_goes_on_and_takes_up_new_tasks(project, team):
    during_task_two(project, "echo half > half.txt; sleep 60")
    run = project.start("--branch")
    wait_for(lambda: (project.outside / "did").exists())
    os.kill(run.pid, signal.SIGKILL)
    run.communicate()
    project.plan("- [ ] one\n- [ ] two\n- [ ] three")
    project.run("--branch")
    assert project.git("show", f"{BRANCH}:PLAN.md").count("[x]") == 3
    assert project.dirty == [" M PLAN.md"]


def test_a_stash_or_another_branch_repeats_no_task(project, team):
    project.plan("- [ ] one\n- [ ] two\n- [ ] three\n")
    project.run("--branch")
    for step in ("stash", "switch -c other", "stash pop"):
        project.git(*step.split())
        project.run("--branch")
    project.git("switch", "main")
    project.git("stash")
    project.run("--branch")
    project.git("stash", "pop")
    project.run("--branch")
    assert project.sessions == ["1/1", "2/1", "3/1"]


def test_the_merge_is_offered_and_meets_newer_commits(project, team):
    project.plan("- [ ] one\n- [ ] two\n- [ ] three\n")
    project.run("--branch", "--max-tasks", "1", code=4)
    project.write("mine.txt", "mine\n")
    project.commit("mine, with the plan")
    child = project.at_terminal("--branch", "--no-tui", "--no-push")
    child.expect(f"What should become of {BRANCH}")
    child.sendline("m")
    assert exit_code(child) == 0
    assert project.read("PLAN.md") == "- [x] one\n- [x] two\n- [x] three\n"
    assert project.has("mine.txt") and project.dirty == []


def test_a_refused_merge_leaves_the_uncommitted_plan(project, team):
    project.plan("- [ ] one\n")
    project.write("task-1.txt", "mine\n")
    before = checkout_state(project)
    assert "Nothing was merged" in project.run("--branch", "--finish", "merge", code=1).text
    assert checkout_state(project) == before


def test_a_plan_that_git_ignores_comes_back_ticked(project, team):
    project.write(".gitignore", "todo.md\n")
    project.commit()
    project.write("todo.md", "- [ ] one\n")
    project.run("--file", "todo.md", "--branch", "--finish", "merge")
    assert project.read("todo.md") == "- [x] one\n" and project.has("task-1.txt")


def test_after_a_merge_by_hand_the_branch_goes_on_from_there(project, team):
    project.run("--branch")
    project.git("merge", BRANCH)
    project.write("mine.txt", "mine\n")
    project.commit("mine")
    project.plan(project.read("PLAN.md") + "\n- [ ] three\n")
    project.run("--branch")
    assert project.git("log", "--format=%s", f"{BRANCH}..main") == ""
    assert project.sessions == ["1/1", "2/1", "3/1"]


def test_finish_pr_opens_one_that_is_ready(project, team):
    for _ in range(2):
        project.run("--branch", "--finish", "pr")
    assert [request["isDraft"] for request in team["pulls"]] == [False]
    assert team.subjects(BRANCH)[-1] == "Complete: two"


def test_a_failed_task_keeps_the_draft_and_is_in_its_body(project, team):
    project.agent(f'[ "$TUI_LOOP_TASK" != two ] || echo broken > app.txt\n{HONEST}')
    project.run("--pr", "--max-retries", "1", code=1)
    (request,) = team["pulls"]
    assert request["isDraft"] and "1 failed" in request["body"]
    assert team.git("show", f"{BRANCH}:app.txt") == "app"


def test_a_fault_of_github_costs_no_task(project, team):
    team["failing"] = ["pr list"]
    assert "gh auth status" in project.run("--pr", code=3).err
    assert project.sessions == []
    team["failing"] = ["pr create"]
    assert "is not up to date" in project.run("--pr", code=3).err
    team["failing"] = []
    project.run("--pr")
    assert project.sessions == ["1/1", "2/1"] and not team["pulls"][0]["isDraft"]


def test_a_merged_pull_request_gets_no_more_commits(project, team):
    project.run("--pr")
    team["pulls"] = [team["pulls"][0] | {"state": "MERGED"}]
    project.plan("- [ ] one\n- [ ] two\n- [ ] three")
    assert "--branch NEW-NAME" in project.run("--pr", code=3).err
    assert len(project.sessions) == 2


def test_undo_and_redo_work_on_the_branch_and_reach_the_pull_request(project, team):
    project.run("--pr")
    before = checkout_state(project)
    project.run("undo", "2")
    assert "task-2.txt" not in team.git("ls-tree", "--name-only", BRANCH)
    assert "(undone)" in team["pulls"][0]["body"]
    project.run("redo", "2", "-m", "Once more")
    assert "task-2.txt" in team.git("ls-tree", "--name-only", BRANCH)
    assert checkout_state(project) == before and len(team["pulls"]) == 1


def test_every_command_of_the_guide_runs(project, team):
    team["issues"] = [issue(3, "A crash", labels=["bug"])]
    project.write("docs/search.md", "- [ ] search")
    project.agent('echo "$TUI_LOOP_TASK" > "$(echo "$TUI_LOOP_TASK" | tr -cd a-z).txt"')
    guide = (Path(__file__).parents[2] / "docs/team.md").read_text()
    lines = "".join(re.findall(r"```sh\n(.*?)```", guide, re.DOTALL)).splitlines()
    assert len(lines) > 5
    for line in lines:
        done = subprocess.run(
            line, shell=True, cwd=project.root, env=project.env, capture_output=True, input=b""
        )
        assert done.returncode == 0, (line, done.stdout, done.stderr)
