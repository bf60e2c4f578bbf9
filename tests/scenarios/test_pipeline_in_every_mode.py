"""Every mode that commits goes through the one pipeline."""

import os

import pytest

from tests.engine.test_commit_messages import CONVENTIONAL
from tests.reliability.test_clean_clone import NEEDS
from tests.reliability.test_exact_commits import TOKEN
from tests.reliability.test_setup_faults import SIGNS, sign_with
from tests.support.modes import (
    CHECK,
    WORK,
    Audit,
    CrashRepair,
    Investigate,
    Lanes,
    Workflow,
    every_mode,
)
from tui_loop.crash import wrap


@every_mode
def test_commit_subject_cures_a_refusing_hook(project, mode):
    trial = mode(project, commit_subject="feat: {title}")
    project.hook("commit-msg", CONVENTIONAL)
    trial.succeeds()
    assert len(trial.folders) == 1


@every_mode
def test_require_proof_holds_in_every_mode(project, mode):
    trial = mode(project, f"{WORK}; echo 'x = 1' > app.py", require_proof=True)
    assert "not proven" in trial.fails().out


@every_mode
def test_no_mode_commits_work_that_needs_an_ignored_file(project, mode):
    project.write(".gitignore", "*.ini\n")
    mode(project, f"{WORK}; echo needed > data.ini", checks=[NEEDS.format("data.ini")]).fails()


@every_mode
def test_what_a_quick_check_rewrites_is_checked_before_it_lands(project, mode):
    trial = mode(project, checks=[CHECK, "[ ! -f work.txt ] || echo BAD > work.txt"])
    trial.fails()
    assert not trial.ever_committed("BAD")


@every_mode
def test_a_secret_added_to_a_tracked_file_is_not_committed(project, mode):
    trial = mode(project, f"{WORK}; echo {TOKEN} >> code.txt")
    assert "secret on line 2" in trial.fails().out and not trial.ever_committed("ghp_")


@every_mode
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


@every_mode
def test_a_crash_block_that_a_session_removes_is_put_back(project, mode):
    name = "other.py" if mode is CrashRepair else "main.py"
    project.write(name, wrap.wrapped(b"print(1)\n", name))
    trial = mode(project, f"{WORK}; echo 'print(2)' > {name}")
    trial.run()  # with two wrapped files, a crash's repair ends by asking which one to start
    assert wrap.has_block(trial.committed(name), name) and "print(2)" in trial.committed(name)


def test_a_guard_holds_a_step_of_an_investigation_that_only_takes_notes(project):
    project.write(".gitignore", "mcloop.json\n")
    project.write("mcloop.json", "{}")

    class Meddling(Investigate):
        agent = f"echo noted >> NOTES.md; echo >> mcloop.json\n{Investigate.agent}"

    trial = Meddling(project, worktree={"copy": ["mcloop.json"]})
    assert "mcloop.json steers the run" in trial.fails().out and not trial.ever_committed("noted")


@pytest.mark.parametrize("mode", [Lanes, Audit, Workflow], ids=lambda mode: mode.name)
def test_a_stale_index_lock_in_the_checkout_is_reported_before_any_session(project, mode):
    trial = mode(project)
    os.utime(project.write(".git/index.lock", ""), (1, 1))
    assert "index.lock" in trial.run(code=3).err and not project.sessions
