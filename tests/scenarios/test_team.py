"""Branches, pushes and pull requests, with a remote that other people use too."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from tests.modes.test_audit import buggy
from tests.support.attaching import HELD, ending, release
from tests.support.project import HONEST, exit_code, wait_for
from tests.support.team import Team, checkout_state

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
    for branch in ("main", "tui-loop/plan"):
        project.git("config", f"tui-loop.origin:{branch}.push", "true")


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


def test_a_protected_branch_names_a_fix_that_works(project, team):
    pushing(project)
    team.protect_main()
    assert "--pr" in project.run(code=3).err
    project.run("--pr")
    assert team.subjects(BRANCH) == ["start", "Complete: one", "Complete: two"]


@pytest.mark.parametrize("flags", [(), ("--accept-failures",)])
def test_a_failing_commit_of_the_persons_is_not_pushed(project, team, flags):
    project.plan("- [ ] one")
    project.agent("exit 1", push=True)
    project.write("app.txt", "broken\n")
    project.commit("mine")
    assert "are not pushed" in project.run("--max-retries", "1", *flags, code=1).text
    assert project.sessions == ["1/1"] and team.subjects() == ["start"]


def test_uncommitted_changes_are_not_pushed(project, team):
    pushing(project)
    project.write("app.txt", "mine\n")
    project.run()
    assert team.subjects()[-1] == "Complete: two" and team.git("show", "main:app.txt") == "app"
    assert project.dirty == [" M app.txt"]


def test_two_plans_run_at_once_and_one_branch_runs_once(project, team):
    project.write("docs/PLAN.md", "- [ ] other")
    project.agent(f'until [ -e "$OUT/go" ]; do sleep 0.05; done\n{HONEST}')
    first = project.start("--branch")
    wait_for(lambda: project.sessions)
    second = project.start("--branch", "--file", "docs/PLAN.md")
    wait_for(lambda: len(project.sessions) == 2)
    assert "Another tui-loop is running" in project.run("--branch", code=3).err
    for flags in (["--branch"], []):
        assert project.run("status", *flags, "--json").json()["run"]["pid"] == first.pid
    for said in (project.run("status").out, project.run("stop", code=2).err):
        assert "PLAN.md on tui-loop/docs-plan)" in said
    (project.outside / "go").touch()
    assert project.finish(first).code == project.finish(second).code == 0
    assert project.git("log", "-1", "--format=%s", "tui-loop/docs-plan") == "Complete: other"
    assert project.git("show", f"{BRANCH}:PLAN.md").count("[x]") == 2


def test_lanes_and_stages_run_on_the_branch_with_the_checkouts_tools(project, team):
    project.write(".gitignore", ".venv\n.env\n")
    project.write(".venv/bin/lint", "#!/bin/sh\ntest -e .env", executable=True)
    project.write(".env", "A=1\n")
    project.configure(checks=["lint"])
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
    buggy(project, {"audit": True}, worker="echo '# touched' >> calc.py")
    project.git("push")
    before = checkout_state(project)
    assert "The audit fixed 1 bug" in project.run("--pr").out
    assert "a + b" in team.git("show", f"{BRANCH}:calc.py") and not team.pulls[0].is_draft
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


def test_a_merge_waits_for_a_file_of_the_persons(project, team):
    project.plan("- [ ] one\n")
    project.write("task-1.txt", "mine\n")
    before = checkout_state(project)
    said = project.run("--branch", "--finish", "merge", code=4).text
    assert f"waits on {BRANCH}" in said and "your uncommitted task-1.txt" in said
    assert checkout_state(project) == before
    (project.root / "task-1.txt").unlink()
    project.run("--branch")
    assert project.read("PLAN.md") == "- [x] one\n" and project.dirty == []
    assert project.sessions == ["1/1"] and project.git("branch") == "* main"


def test_a_plan_that_is_edited_at_the_last_moment_keeps_the_edit_and_gets_its_marks(project, team):
    project.plan("- [ ] one\n- [ ] two\n")
    child = project.at_terminal("--branch", "--no-tui", "--no-push")
    child.expect(f"What should become of {BRANCH}")
    project.plan("- [ ] one\n- [ ] two\n- [ ] three\n")
    child.sendline("m")
    assert exit_code(child) == 0
    assert project.read("PLAN.md") == "- [x] one\n- [x] two\n- [ ] three\n"
    assert project.has("task-2.txt") and project.dirty == [" M PLAN.md"]


def test_a_merge_that_fails_the_checks_does_not_land(project, team):
    project.configure(checks=["! test -e mine.txt -a -e task-1.txt"])
    project.run("--branch")
    project.write("mine.txt", "mine\n")
    project.commit("mine")
    before = checkout_state(project)
    for _ in range(2):
        assert "Together with" in project.run("--branch", "--finish", "merge", code=1).text
    assert checkout_state(project) == before


def test_a_merge_goes_to_its_base_whatever_is_checked_out(project, team):
    project.run("--branch")
    project.git("switch", "-c", "other")
    before = checkout_state(project)
    project.run("--branch", "--finish", "merge")
    assert project.git("show", "main:PLAN.md").count("[x]") == 2
    assert checkout_state(project) == before


def test_setup_runs_in_the_checkout_after_a_merge_that_changes_a_manifest(project, team):
    project.write(".gitignore", "installed\n")
    project.agent("echo left-pad >> requirements.txt", setup="cat requirements.txt > installed")
    project.write("requirements.txt", "")
    project.commit()
    project.run("--branch")
    assert not project.has("installed")
    project.run("--branch", "--finish", "merge")
    assert project.read("installed") == "left-pad\nleft-pad\n"


@pytest.mark.parametrize("state", ["prepared", "committed"])
def test_a_killed_merge_is_finished_by_the_same_command(project, team, state):
    """git runs the hook once the files are written, before and after it moves the branch."""
    project.hook(
        "reference-transaction",
        f'[ "$1" = {state} ] && grep -q " refs/heads/main$" && cd {project.outside} && '
        'mv pid hit || exit 0; kill -9 "$(cat hit)"; exit 1',
    )
    project.plan("- [ ] one\n- [ ] two\n- [ ] three\n")
    run = project.start("--branch", "--finish", "merge")
    (project.outside / "pid").write_text(str(run.pid))
    assert project.finish(run).code == -signal.SIGKILL
    project.run("--branch", "--finish", "merge")
    assert project.read("PLAN.md").count("[x]") == 3 and project.dirty == []
    assert len(project.sessions) == 3 and project.git("branch") == "* main"


def test_two_plans_that_finish_together_both_merge(project, team):
    project.write("OTHER.md", "- [ ] other\n")
    project.plan("- [ ] one\n")
    project.agent('until [ -e "$OUT/go" ]; do sleep 0.05; done; echo > "$TUI_LOOP_TASK.txt"')
    flags = ("--branch", "--finish", "merge")
    runs = [project.start(*flags, "--file", name) for name in ("PLAN.md", "OTHER.md")]
    wait_for(lambda: len(project.sessions) == 2)
    (project.outside / "go").touch()
    assert [project.finish(run).code for run in runs] == [0, 0]
    assert project.has("one.txt") and project.has("other.txt")
    assert project.dirty == ["?? OTHER.md"] and "[x]" in project.read("OTHER.md")
    assert project.read("OTHER.md") == "- [x] other\n" and project.git("branch") == "* main"


def test_a_merge_waits_for_a_run_in_place(project, team):
    project.write("OTHER.md", "- [ ] other\n")
    project.plan("- [ ] one\n")
    hold = '[ "$TUI_LOOP_TASK" = other ] || until [ -e "$OUT/go" ]; do sleep 0.05; done'
    project.agent(f'{hold}; echo > "$TUI_LOOP_TASK.txt"')
    project.commit()
    in_place = project.start("--in-place")
    wait_for(lambda: project.sessions)
    child = project.at_terminal(
        "--file", "OTHER.md", "--branch", "--finish", "merge", "--no-tui", "--no-push"
    )
    child.expect("Waiting for another run")
    assert not project.has("other.txt")
    (project.outside / "go").touch()
    assert project.finish(in_place).code == exit_code(child) == 0
    assert project.has("one.txt") and project.has("other.txt") and project.dirty == []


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
    assert [request.is_draft for request in team.pulls] == [False]
    assert team.subjects(BRANCH)[-1] == "Complete: two"


def test_a_failed_task_keeps_the_draft_and_is_in_its_body(project, team):
    project.agent(f'[ "$TUI_LOOP_TASK" != two ] || echo broken > app.txt\n{HONEST}')
    project.run("--pr", "--max-retries", "1", code=1)
    (request,) = team.pulls
    assert request.is_draft and "1 failed" in request.body
    assert "add --retry" in project.run("status").out
    assert team.git("show", f"{BRANCH}:app.txt") == "app"


def test_a_fault_of_github_costs_no_task(project, team):
    team.forge.failing = ["GET .*/pulls"]
    assert "Bad Gateway" in project.run("--pr", code=3).err
    assert project.sessions == []
    team.forge.failing = ["POST .*/pulls"]
    assert "is not up to date" in project.run("--pr", code=3).err
    team.forge.failing = []
    project.run("--pr")
    assert project.sessions == ["1/1", "2/1", "describe/1", "describe/1"]
    assert not team.pulls[0].is_draft


def test_a_merged_pull_request_gets_no_more_commits(project, team):
    project.run("--pr")
    team.pulls[0].state = "merged"
    project.plan("- [ ] one\n- [ ] two\n- [ ] three")
    assert "--branch NEW-NAME" in project.run("--pr", code=3).err
    assert project.sessions == ["1/1", "2/1", "describe/1"]


def test_undo_reopens_a_task_of_a_plan_that_the_pull_request_leaves_alone(project, team):
    project.plan("- [ ] one\n- [ ] two\n- [ ] three")
    project.run("--pr")
    project.run("undo", "3")
    assert team.pulls[0].is_draft
    project.run("--pr")
    assert project.sessions.count("3/1") == 2 and project.sessions.count("1/1") == 1
    assert team.git("log", "--oneline", f"main..{BRANCH}", "--", "PLAN.md") == ""


def test_undo_and_redo_work_on_the_branch_and_reach_the_pull_request(project, team):
    project.run("--pr")
    before = checkout_state(project)
    project.run("undo", "2")
    assert "task-2.txt" not in team.git("ls-tree", "--name-only", BRANCH)
    assert "(undone)" in team.pulls[0].body and team.pulls[0].is_draft
    project.run("redo", "2", "-m", "Once more")
    assert not team.pulls[0].is_draft
    assert "task-2.txt" in team.git("ls-tree", "--name-only", BRANCH)
    assert checkout_state(project) == before and len(team.pulls) == 1


def test_a_pull_request_that_a_person_marked_ready_stays_ready(project, team):
    project.run("--pr", "--max-tasks", "1", code=4)
    team.pulls[0].is_draft = False
    project.run("undo", "1")
    assert not team.pulls[0].is_draft


@pytest.mark.parametrize(("later", "is_merged"), [((), True), (("--finish", "keep"), False)])
def test_finish_is_remembered_over_a_pause(project, team, later, is_merged):
    project.run("--branch", "--finish", "merge", "--max-tasks", "1", code=4)
    project.run("redo", "1")
    assert not project.has("task-1.txt")
    project.run("--branch", *later)
    assert project.has("task-2.txt") == is_merged
    project.plan(project.read("PLAN.md") + "\n- [ ] three")
    project.run("--branch")
    assert not project.has("task-3.txt")


def test_one_task_runs_on_the_plans_branch_and_a_plain_run_is_warned(project, team):
    project.run("--branch", "night", "--max-tasks", "1", code=4)
    project.plan("- [ ] one\n- [ ] two\n- [ ] three")
    before = checkout_state(project)
    project.run("--task", "3")
    assert project.git("show", "night:PLAN.md") == "- [x] one\n- [ ] two\n- [x] three"
    assert checkout_state(project) == before
    child = project.at_terminal("--no-tui")
    child.expect("in your checkout all the same")
    child.sendline("n")
    assert exit_code(child) == 4 and checkout_state(project) == before
    assert project.run("status", "--json").json()["plan"]["branch"] == "night"
    said = project.run("--max-tasks", "1", code=4).text
    assert "night has done 2 tasks" in said and "add --branch night" in said


@pytest.mark.parametrize("is_committed", [True, False])
def test_after_a_squash_the_same_command_starts_the_next_branch(project, team, is_committed):
    for number, branch in enumerate([BRANCH, f"{BRANCH}.2", f"{BRANCH}.3"]):
        project.plan(project.read("PLAN.md").strip() + f"\n- [ ] more {number}\n")
        if is_committed:
            project.commit("More to do")
            project.git("push", "origin", "main")
        project.run("--pr")
        assert team.pulls[0].branch == branch
        assert project.run("status", "--json").json()["plan"]["branch"] == branch
        team.pulls[0].state = "merged"
        project.git("merge", "--squash", branch)
        project.git("commit", "-m", "The pull request, squashed")
        project.git("push", "origin", "main")
        assert "branch" not in project.run("status", "--json").json()["plan"]
    assert len(project.sessions) == 5 + project.sessions.count("describe/1")


def test_a_plan_that_is_running_on_its_branch_is_not_started_in_the_checkout(project, team):
    project.agent(HELD)
    project.run("--branch", "--detach", "--no-push", "--finish", "keep")
    assert f"This plan is running on {BRANCH}" in project.run(code=3).err
    child = project.at_terminal()
    child.expect("Attach to it")
    child.sendline("y")
    child.expect("thinking of one")
    release(project)
    assert ending(project) == 0 and project.subjects == ["start"]


def test_undo_takes_the_reports_label_though_the_person_has_added_a_task(project, team):
    project.run("--branch")
    project.plan("- [ ] zero\n- [ ] one\n- [ ] two")
    project.run("undo", "2")
    project.run("--task", "1")
    assert project.git("show", f"{BRANCH}:PLAN.md") == "- [x] zero\n- [x] one\n- [ ] two"


@pytest.mark.parametrize(("is_pushed", "base"), [(True, "mine"), (False, "main")])
def test_the_base_of_a_pull_request_is_a_branch_that_the_remote_has(project, team, is_pushed, base):
    project.git("switch", "-c", "mine")
    if is_pushed:
        project.git("push", "origin", "mine")
    project.run("--pr")
    assert team.pulls[0].base == base


def test_redo_opens_the_pull_request_that_a_failed_first_task_did_not(project, team):
    project.agent("exit 1")
    project.run("--pr", "--max-retries", "1", code=1)
    assert team.pulls == []
    project.agent()
    project.run("redo", "1")
    assert "1 landed" in team.pulls[0].body and project.subjects == ["start"]


def test_every_command_of_the_guide_runs(project, team):
    team.forge.add_issue(3, "A crash", labels=["bug"])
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
