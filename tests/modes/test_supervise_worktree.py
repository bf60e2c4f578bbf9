"""A supervised task's worktree: what stays in it, and what does not."""

from pathlib import Path

import pytest

from tests.support.modes import WORK, Supervise
from tests.support.project import wait_for
from tests.support.roles import Roles, branch_of, commits_of, finish, instruct, writes
from tui_loop.records import lock

HANG = 'touch "$OUT/hanging"; sleep 300'
COMMIT = "echo BAD > work.txt; git add work.txt; git commit -qm Unchecked"


def kill(project, process):
    wait_for((project.outside / "hanging").exists)
    process.kill()
    project.finish(process)
    (path,) = project.root.glob(".git/tui-loop/runs/*/task.lock")
    with lock.held(path, "test"):  # the watchdog has it until it has finished
        pass


def subjects_on(trial):
    return trial.project.git("log", "--format=%s", f"main..{trial.branch}").splitlines()


@pytest.mark.slow
def test_what_the_planner_writes_is_discarded_and_the_unfinished_work_stays(project):
    meddling = instruct("Fix it", write={"a.txt": "the Planner's\n", "own.txt": "own\n"})
    roles = Roles(
        project,
        [instruct("Greet"), meddling, finish()],
        [
            writes("b.txt") | {"write": {"a.txt": "half\n", "b.txt": "BROKEN\n"}},
            writes("b.txt"),
        ],
    )
    said = project.run("supervise", "Greet").out
    assert len({call["cwd"] for call in roles.calls()}) == 1
    assert "a.txt, own.txt changed during the Planner's turn" in said
    assert project.files_in(branch_of(project)) == ["a.txt", "b.txt"]
    assert project.git("show", f"{branch_of(project)}:a.txt") == "half"


@pytest.mark.slow
def test_what_a_killed_planner_wrote_is_discarded(project):
    meddling = instruct("Greet", write={"own.txt": "own\n"}, hang=True)
    roles = Roles(project, [meddling, instruct("Greet"), finish()], [writes("a.txt")])
    process = project.start("supervise", "Greet")
    wait_for(lambda: roles.calls() and Path(roles.calls()[0]["cwd"], "own.txt").exists())
    (project.outside / "hanging").touch()
    kill(project, process)
    project.run("supervise", "--resume")
    assert commits_of(project) == ["Cycle 1: Greet"]
    assert project.files_in(branch_of(project)) == ["a.txt"]


@pytest.mark.slow
def test_the_executor_has_copies_of_ignored_files_and_the_checks_do_not_see_its_edits(project):
    project.write(".gitignore", "local.cfg\n")
    project.write("local.cfg", "mine\n")
    work = "cp local.cfg work.txt; echo spoilt > local.cfg"
    trial = Supervise(project, work, checks=["grep -q mine local.cfg"])
    trial.succeeds()
    assert trial.committed("work.txt") == "mine" and project.read("local.cfg") == "mine\n"


@pytest.mark.slow
def test_a_commit_that_the_person_makes_after_a_kill_stays(project):
    trial = Supervise(project, f"[ $TRY != 1 ] || {{ echo half > half.txt; {HANG}; }}; {WORK}")
    kill(project, trial.start())
    (trial.folders[0] / "code.txt").write_text("mine\n")
    project.git("-C", str(trial.folders[0]), "commit", "-qam", "Fix the code")
    trial.succeeds()
    assert subjects_on(trial)[1:] == ["Fix the code"]
    assert project.files_in(trial.branch) == ["half.txt", "work.txt"]


@pytest.mark.slow
@pytest.mark.parametrize("is_killed", [True, False])
def test_a_commit_of_a_session_that_is_cut_short_becomes_unfinished_work(project, is_killed):
    later = f"grep -q BAD work.txt && {WORK}"
    trial = Supervise(project, f"if [ $TRY = 1 ]; then {COMMIT}; {HANG}; fi; {later}")
    process = trial.start()
    if is_killed:
        kill(project, process)
    else:
        wait_for((project.outside / "hanging").exists)
        process.terminate()
        project.finish(process)
    trial.succeeds()
    assert len(subjects_on(trial)) == 1 and not trial.ever_committed("BAD")


@pytest.mark.slow
def test_a_task_whose_worktree_branch_or_record_is_spoilt_names_the_fix(project):
    trial = Supervise(project, "echo $TRY > part.txt")
    trial.run(code=4)
    worktree, branch = str(trial.folders[0]), trial.branch
    tip = project.git("rev-parse", branch)

    project.git("-C", worktree, "switch", "-q", "--detach")
    assert f"Run 'git switch {branch}' there" in trial.run(code=3).err
    project.git("branch", "-D", branch)
    assert f"'git branch {branch} {tip[:12]}'" in trial.run(code=3).err

    (record,) = project.root.glob(".git/tui-loop/runs/*/task.json")
    record.write_text("{")
    said = trial.run(code=2).err
    assert "task.json" in said and f"Its commits are on the branch {branch}." in said
    assert len(trial.folders) == 1 and project.git("show", f"{tip}:part.txt") == "1"
