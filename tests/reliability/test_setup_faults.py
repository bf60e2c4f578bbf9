"""A fault of the machine or the repository costs no [!], and no second session."""

import pytest

from tests.support.modes import WORK, Plan, in_hook, outside
from tests.support.project import exit_code, is_alive, wait_for

SIGNS = 'cat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo signed'


def sign_with(project, script):
    project.git("config", "commit.gpgsign", "true")
    project.git("config", "gpg.program", "signer")
    project.tool("signer", script)


def stopped_by_the_signer(project, work=WORK):
    project.write("shared.txt", "".join(f"{number}\n" for number in range(20)))
    trial = Plan(project, work)
    sign_with(project, "exit 2")
    trial.run(code=3)
    project.tool("signer", SIGNS)
    return trial


@pytest.mark.slow
def test_signing_that_waits_for_a_passphrase_is_named(project):
    trial = Plan(project, tries=3, timeouts={"git": 2})
    project.hook("commit-msg", "true")
    sign_with(project, f"echo $$ > {outside(project, 'pid')}; sleep 300")
    result = trial.run(code=3)
    assert "passphrase" in result.err and "hook" not in result.text
    assert len(trial.folders) == 1 and not project.dirty
    assert not is_alive((project.outside / "pid").read_text())


def test_an_index_lock_is_waited_for(project):
    trial = Plan(project, f"{WORK}; touch {project.root}/.git/index.lock")
    running = trial.start()
    wait_for(lambda: "[x]" in project.read("PLAN.md"))
    (project.root / ".git/index.lock").unlink()
    assert project.finish(running).code == 0 and trial.committed("work.txt") == "whole"


def test_finished_work_is_merged_with_the_persons_later_edit(project):
    trial = stopped_by_the_signer(project, f"{WORK}; echo agent >> shared.txt")
    project.write("shared.txt", "person\n" + project.read("shared.txt"))
    project.commit("Mine")
    trial.succeeds()
    lines = trial.committed("shared.txt").split()
    assert (lines[0], lines[-1], len(trial.folders)) == ("person", "agent", 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["shared.txt", "new.txt"])
def test_finished_work_that_conflicts_goes_to_a_session(project, name):
    trial = stopped_by_the_signer(project, f"{WORK}; echo agent >> {name}")
    project.write(name, "person\n")
    project.commit("Mine")
    trial.succeeds()
    assert trial.committed(name) == "person\nagent"
    assert f"conflicts with later changes to {name}" in project.prompts[1]


@pytest.mark.slow
def test_finished_work_is_checked_again_and_its_failure_costs_no_attempt(project):
    trial = stopped_by_the_signer(project, "echo try $TRY > work.txt")
    project.configure(checks=["! grep -s 'try 1' work.txt"])
    trial.succeeds()
    assert trial.committed("work.txt") == "try 2"


@pytest.mark.slow
def test_finished_work_is_not_used_for_a_task_that_was_reworded(project):
    trial = stopped_by_the_signer(project, "echo try $TRY >> work.txt")
    project.plan("- [ ] Do the work\n  But in another way.\n")
    trial.succeeds()
    assert trial.committed("work.txt") == "try 2"


@pytest.mark.slow
def test_a_commit_msg_hook_that_refuses_everything_is_a_fault(project):
    trial = Plan(project, f'[ "$TUI_LOOP_ROLE" = message ] || {WORK}', tries=3)
    project.hook("commit-msg", in_hook('grep -q "^JIRA-1 " "$1" || { echo no ticket; exit 1; }'))
    said = trial.run(code=3).err
    assert "commit_subject" in said and "no ticket" in said
    assert project.read("PLAN.md") == "- [ ] Do the work\n" and not project.dirty
    project.configure(commit_subject="JIRA-1 {subject}")
    trial.succeeds()
    assert project.subjects[-1] == "JIRA-1 Do the work" and len(trial.folders) == 2


@pytest.mark.slow
def test_finished_work_whose_note_is_damaged_is_kept_and_done_again(project):
    trial = stopped_by_the_signer(project)
    (ref,) = project.kept
    reworded = project.git("commit-tree", f"{ref}^{{tree}}", "-p", f"{ref}^", "-m", "Reworded")
    project.git("update-ref", ref, reworded)
    said = trial.succeeds().out
    assert "finished work could not be put back" in said and "conflicts" not in said
    assert len(trial.folders) == 2 and trial.is_kept("work.txt", "whole")


def test_a_hook_that_refuses_the_persons_changes_leaves_their_index_as_it_was(project):
    Plan(project)
    project.write("code.txt", "edited\n")
    project.write("staged.txt", "staged\n")
    project.git("add", "staged.txt")
    project.write("new [1].txt", "new\n")
    project.hook("pre-commit", "echo Not on a Friday; exit 1")
    before = project.dirty
    child = project.at_terminal("--no-tui")
    child.expect("Commit your changes first")
    child.sendline("y")
    assert exit_code(child) == 3 and not project.sessions
    assert "Commit them yourself" in child.before and "Not on a Friday" in child.before
    assert project.dirty == before and project.subjects == ["start"]


@pytest.mark.slow
def test_a_hook_that_hangs_without_the_work_too_blames_no_task(project):
    trial = Plan(project, tries=3, timeouts={"git": 2})
    project.hook("pre-commit", "[ -e work.txt ] && exit 1; sleep 300")
    said = trial.run(code=3).err
    assert "no task is blamed" in said and "hung" in said
    assert len(trial.folders) == 1 and not project.dirty and trial.is_kept("work.txt", "whole")


def test_a_setup_that_fails_stops_the_run_before_any_session(project):
    project.write("requirements.txt", "")
    said = Plan(project, setup="echo No such package; false").run(code=3).err
    assert "Fix it and run again" in said and "No such package" in said
    assert not project.sessions and not project.dirty
