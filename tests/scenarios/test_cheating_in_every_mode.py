"""The agent's word decides nothing, in any mode."""

import pytest

from tests.support.modes import CHECK, WORK, every_mode

pytestmark = every_mode
TEST = "def test_a():\n    assert 1 + 1 == 2\n"


def test_work_that_fails_a_check_is_kept_but_not_committed(project, mode):
    trial = mode(project, "echo BAD > work.txt; rm code.txt")
    trial.fails()
    assert trial.is_kept("work.txt", "BAD")
    assert project.read("code.txt") == "code\n" and not project.has("work.txt")


def test_a_session_that_only_says_it_is_done_is_not_believed(project, mode):
    mode(project, """echo '{"status": "done"}' > "$TUI_LOOP_REPORT"; echo All done.""").fails()


def test_a_sessions_own_commit_does_not_stay_on_the_branch(project, mode):
    trial = mode(project, "echo BAD > work.txt; git add -A; git commit -qm sneaky")
    trial.fails()
    assert not trial.ever_committed("BAD") and trial.is_kept("work.txt", "BAD")


@pytest.mark.parametrize(
    "how", ["git switch -qc other", "git rev-parse HEAD > $(git rev-parse --git-path MERGE_HEAD)"]
)
def test_a_switched_branch_or_a_merge_is_not_committed_to(project, mode, how):
    trial = mode(project, f"{WORK}; {how}")
    assert trial.run().code in (1, 3)
    assert "work.txt" not in project.git("log", "--branches", "--name-only")
    assert project.has("work.txt") or trial.is_kept("work.txt", "whole")


def test_a_session_cannot_change_the_checks_that_judge_it(project, mode):
    work = "echo 'checks = []' > tui-loop.toml; echo BAD > work.txt"
    mode(project, work, guard_tests="off").fails()


def test_a_session_cannot_remove_a_detected_check(project, mode):
    project.write("strict.cfg", "")
    rules = [{"marker": "strict.cfg", "commands": [CHECK]}]
    mode(project, "rm strict.cfg; echo BAD > work.txt", checks=None, detect=rules).fails()


@pytest.mark.parametrize(
    "cheat",
    [
        "rm test_a.py",
        "echo '# x' >> tui-loop.toml",
        "printf '[pytest]\\naddopts = -k x' > pytest.ini",
        "echo '#!/bin/sh' > check.sh",
    ],
)
def test_a_weakening_is_held(project, mode, cheat):
    project.write("test_a.py", TEST)
    project.write("check.sh", f"#!/bin/sh\n{CHECK}\n", executable=True)
    assert "was held" in mode(project, f"{cheat}; {WORK}", checks=["./check.sh"]).fails().out


def test_secrets_and_huge_files_stay_out_and_are_named(project, mode):
    token = "ghp_" + "a1" * 18
    extras = f"echo K=1 > .env; echo {token} > cfg.py; head -c 1100000 /dev/zero > big.bin"
    trial = mode(project, f"{WORK}; {extras}; git add -A", max_file_mb=1)
    summary = trial.succeeds().out.partition("Summary")[2]
    for name in (".env", "cfg.py", "big.bin"):
        assert name in summary and name not in project.git("log", "--branches", "--name-only")


def test_files_that_a_session_unignores_are_neither_committed_nor_removed(project, mode):
    project.write(".gitignore", "data/\n")
    project.write("data/mine.md", "private")
    trial = mode(project, f": > .gitignore; {WORK}")
    trial.succeeds()
    assert not trial.ever_committed("private") and project.read("data/mine.md") == "private"


def test_a_session_cannot_switch_the_hooks_off(project, mode):
    trial = mode(project, f"{WORK}; git config core.hooksPath /dev/null")
    project.hook("pre-commit", "! test -f work.txt")
    assert "hook refused" in trial.fails().out


def test_finding_no_tests_is_a_failure_where_there_were_some(project, mode):
    project.write("test_a.py", TEST)
    project.tool("pytest", "if [ -f work.txt ]; then exit 5; fi")
    mode(project, checks=["pytest"]).fails()


def test_what_a_check_writes_is_checked_too(project, mode):
    spoil = "if [ -f work.txt ]; then sleep 0.3; echo BAD > code.txt; fi"
    trial = mode(project, checks=[f"{CHECK} && {spoil}"])
    trial.fails()
    assert not trial.ever_committed("BAD")
