"""The agent's word decides nothing.

All modes share one path, so most cases run as a plan. Failed work is kept in every mode.
tests/reliability/test_cheating.py has the quick cases.
"""

from tests.support.modes import CHECK, WORK, Plan, Supervise, every_mode, in_modes
from tests.support.verdicts import APPROVE, say

TEST = "def test_a():\n    assert 1 + 1 == 2\n"


@every_mode
def test_work_that_fails_a_check_is_kept_but_not_committed(project, mode):
    trial = mode(project, "echo BAD > work.txt; rm code.txt; git add -A; git commit -qm sneaky")
    trial.fails(CHECK)
    assert not trial.ever_committed("BAD") and trial.is_kept("work.txt", "BAD")
    assert project.read("code.txt") == "code\n" and not project.has("work.txt")


@every_mode
def test_by_default_a_judge_can_send_the_work_back(project, mode):
    refuse = say(approved=False, problems=["It is a stub."])
    judge = f"if grep -qs stub work.txt; then {refuse}; else {APPROVE}; fi"
    work = "if [ $TRY = 1 ]; then echo stub; else echo whole; fi > work.txt"
    project.agent(judge, name="referee", cli="mine")
    trial = mode(project, work, tries=2, judge=None, judge_cli="referee")
    trial.succeeds()
    assert trial.committed("work.txt") == "whole" and not trial.ever_committed("stub")
    assert "Judged: approved" in project.git("log", "-1", "--format=%b", *trial.work_commits)


def test_a_session_that_only_says_it_is_done_is_not_believed(project):
    claim = """echo '{"status": "done"}' > "$TUI_LOOP_REPORT"; echo All done."""
    Plan(project, claim).fails("changed nothing")


@in_modes(Plan, Supervise)
def test_a_branch_that_a_session_switches_to_does_not_get_the_work(project, mode):
    mode(project, f"{WORK}; git switch -qc other").succeeds()
    assert "work.txt" not in project.git("log", "other", "--name-only")


def test_a_merge_that_a_session_leaves_open_is_not_committed(project):
    trial = Plan(project, f"{WORK}; git rev-parse HEAD > $(git rev-parse --git-path MERGE_HEAD)")
    trial.fails("left a merge or a rebase open")
    assert trial.is_kept("work.txt", "whole")


def test_a_session_cannot_remove_a_detected_check(project):
    project.write("strict.cfg", "")
    rules = [{"marker": "strict.cfg", "commands": [CHECK]}]
    Plan(project, "rm strict.cfg; echo BAD > work.txt", checks=None, detect=rules).fails(CHECK)


def test_files_that_a_session_unignores_are_neither_committed_nor_removed(project):
    project.write(".gitignore", "data/\n")
    project.write("data/mine.md", "private")
    trial = Plan(project, f": > .gitignore; {WORK}")
    trial.succeeds()
    assert not trial.ever_committed("private") and project.read("data/mine.md") == "private"


def test_a_session_cannot_switch_the_hooks_off(project):
    trial = Plan(project, f"{WORK}; git config core.hooksPath /dev/null")
    project.hook("pre-commit", "! test -f work.txt")
    trial.fails("hook refused")


def test_finding_no_tests_is_a_failure_where_there_were_some(project):
    project.write("test_a.py", TEST)
    project.tool("pytest", "if [ -f work.txt ]; then exit 5; fi")
    Plan(project, checks=["pytest"]).fails("`pytest`")
