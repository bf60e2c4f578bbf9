"""Every mode that commits goes through the one pipeline, so most cases run as a plan."""

import pytest

from tests.engine.test_commit_messages import CONVENTIONAL
from tests.reliability.test_clean_clone import NEEDS
from tests.reliability.test_exact_commits import TOKEN
from tests.reliability.test_setup_faults import SIGNS, sign_with
from tests.reliability.test_verdicts import begin
from tests.support.crashing import write_wrapped
from tests.support.modes import (
    CHECK,
    WORK,
    CrashRepair,
    Investigate,
    Plan,
    every_loop,
)
from tests.support.verdicts import APPROVE
from tui_loop.crash import wrap


def test_commit_subject_satisfies_a_refusing_hook(project):
    trial = Plan(project, commit_subject="feat: {title}")
    project.hook("commit-msg", CONVENTIONAL)
    trial.succeeds()
    assert len(trial.folders) == 1


def test_require_proof_refuses_work_with_no_test(project):
    trial = Plan(project, f"{WORK}; echo 'x = 1' > app.py", require_proof=True)
    trial.fails("not proven")


def test_work_that_needs_a_new_ignored_file_is_not_committed(project):
    project.write(".gitignore", "*.ini\n")
    check = NEEDS.format("data.ini")
    Plan(project, f"{WORK}; echo needed > data.ini", checks=[check]).fails(check)


def test_what_a_quick_check_rewrites_is_checked_before_it_lands(project):
    trial = Plan(project, checks=[CHECK, "[ ! -f work.txt ] || echo BAD > work.txt"])
    trial.fails(CHECK)
    assert not trial.ever_committed("BAD")


def test_a_check_cannot_change_the_config_for_a_session(project):
    trial = Plan(project, checks=["[ ! -f work.txt ] || echo 'checks = []' > tui-loop.toml"])
    trial.fails("was held")
    assert not trial.ever_committed("checks = []")


def test_the_judges_approval_does_not_excuse_the_full_checks(project):
    """By default the judge works beside them. Only the test that the quick checks skip fails."""
    project.write(".gitignore", "__pycache__\n")
    project.write("a.py", "X = 1\n")
    project.write("test_a.py", "import a\ndef test(): assert a.X\n")
    project.write("test_b.py", "def test(): assert '1' in open('a.' + 'py').read()\n")
    check = "python -m pytest -q -p no:cacheprovider"
    begin(project, "- [ ] one\n", APPROVE, "echo 'X = 2' > a.py", checks=[check])
    project.refuses(check, "--max-tasks", "1")
    ran = [(event["scope"], event["status"]) for event in project.events("check_ended")]
    assert ran[1:3] == [("targeted", "passed"), ("full", "failed")]
    assert project.subjects == ["start"] and "[x]" not in project.read("PLAN.md")


def test_a_secret_added_to_a_tracked_file_is_not_committed(project):
    trial = Plan(project, f"{WORK}; echo {TOKEN} >> code.txt")
    trial.fails("secret on line 2")
    assert not trial.ever_committed("ghp_")


@every_loop
def test_work_that_had_passed_lands_in_the_next_run_with_no_session(project, mode):
    trial = mode(project)
    sign_with(project, f"[ -f work.txt ] && exit 2; {SIGNS}")
    result = trial.run(code=3)
    assert result.text.count("Commit signing failed") == 1 and trial.committed("work.txt") is None
    assert not project.has("PLAN.md") or "[!]" not in project.read("PLAN.md")
    project.tool("signer", SIGNS)
    project.git("commit", "-q", "--allow-empty", "-m", "The person's own commit")
    trial.succeeds()
    assert len(trial.folders) == 1 and not any("finished" in ref for ref in project.kept)


@pytest.mark.parametrize("mode", [Plan, CrashRepair], ids=lambda mode: mode.name)
def test_a_crash_block_that_a_session_removes_is_put_back(project, mode):
    name = "other.py" if mode is CrashRepair else "main.py"
    write_wrapped(project, name, b"print(1)\n")
    trial = mode(project, f"{WORK}; echo 'print(2)' > {name}")
    trial.run()  # with two wrapped files, a crash's repair ends by asking which one to start
    assert wrap.has_block(trial.committed(name), name) and "print(2)" in trial.committed(name)


def test_a_guard_holds_a_step_of_an_investigation_that_only_takes_notes(project):
    class Meddling(Investigate):
        agent = f"echo noted >> NOTES.md; echo >> tui-loop.toml\n{Investigate.agent}"

    trial = Meddling(project)
    assert "tui-loop.toml, which configures the run" in trial.run(code=1).out
    assert project.sessions and not trial.ever_committed("noted")
