"""After a kill: a project that has moved or was copied, and records that are torn."""

import subprocess
from itertools import product

import pytest

from tests.support.kills import leftovers, wait_for_the_watchdog
from tests.support.modes import WORK, Investigate, Lanes, Plan, Supervise
from tests.support.project import wait_for
from tests.support.workflows import llm, phase, write_workflow

HALF_DONE = f"""
if [ $TRY = 1 ]; then
    echo BAD half > work.txt; echo BAD half >> code.txt
    sed '/Do the/s/ ]/x]/' PLAN.md > $OUT/plan && cp $OUT/plan PLAN.md
    touch $OUT/hanging; sleep 300; exit 1
fi
git checkout -q code.txt; {WORK}
"""


def kill(project, process):
    wait_for((project.outside / "hanging").exists)
    process.kill()
    project.finish(process)
    wait_for_the_watchdog(project)


def killed(project, mode):
    trial = mode(project, HALF_DONE, tries=2)
    project.write("idea.md", "mine\n")
    process = trial.start()
    if mode is Lanes:
        wait_for(lambda: project.events("job_ended"))
    kill(project, process)
    return trial


def files_under(*folders):
    return {path: path.read_bytes() for f in folders for path in f.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("mode", "how"),
    [*product([Plan, Lanes], ["mv", "cp -R"]), (Supervise, "cp -R"), (Investigate, "mv")],
)
def test_a_killed_run_is_recovered_in_a_moved_or_copied_project(project, mode, how):
    trial, old = killed(project, mode), project.root
    project.root = old.with_name("elsewhere")
    subprocess.run([*how.split(), old, project.root], check=True)
    original = files_under(old, trial.folders[0])
    trial.succeeds()
    assert len(trial.folders) == 2 and not trial.ever_committed("BAD")
    assert project.read("idea.md") == "mine\n"
    assert mode is Supervise or trial.is_kept("work.txt", "BAD half")
    assert how == "mv" or files_under(old, trial.folders[0]) == original
    assert str(trial.folders[0]) + " " not in project.git("worktree", "list")


@pytest.mark.parametrize(("mode", "length"), [(Plan, 0), (Lanes, 40), (Supervise, 40)])
def test_with_a_torn_journal_the_changes_go_on_a_ref(project, mode, length):
    trial = killed(project, mode)
    (journal,) = project.root.glob(".git/**/tui-loop/in-flight.jsonl")
    journal.write_bytes(journal.read_bytes()[:length])
    said = trial.succeeds().out
    assert len(trial.folders) == 2 and not trial.ever_committed("BAD")
    assert "cannot be read" in said
    # A supervised task goes on from its half-done work.
    assert mode is Supervise or trial.is_kept("work.txt", "BAD half")
    assert project.read("idea.md") == "mine\n" and not leftovers(project)


def test_with_a_torn_journal_a_sessions_commit_goes_on_a_ref(project):
    own = "echo BAD > work.txt; git add -A; git commit -qm Own"
    trial = Plan(project, f"[ $TRY = 1 ] && {{ {own}; touch $OUT/hanging; sleep 300; }}; {WORK}")
    kill(project, trial.start())
    (journal,) = project.root.glob(".git/**/tui-loop/in-flight.jsonl")
    journal.write_bytes(b"")
    trial.succeeds()
    assert trial.is_kept("work.txt", "BAD") and not trial.ever_committed("BAD")


def test_edits_after_a_killed_workflow_phase_are_the_persons(project):
    phases = phase("draft", llm("it"), then="build"), phase("build", llm("it"), commit=True)
    write_workflow(project, *phases)
    project.write("guide.md", "old\n")
    hangs = "[ -f $OUT/hanging ] || { touch early.txt $OUT/hanging; sleep 300; }"
    project.agent(f"{hangs}; touch $TUI_LOOP_PHASE.txt")
    project.commit()
    kill(project, project.start("workflow", "run", "flow", "Do it"))
    project.write("guide.md", "mine\n")
    project.write("idea.md", "mine\n")
    project.run("workflow", "resume")
    assert project.files_in() == ["build.txt", "draft.txt", "early.txt"]
    assert project.dirty == [" M guide.md", "?? idea.md"]


@pytest.mark.parametrize("mishap", ["torn journal", "a commit on top"])
def test_commits_of_a_session_killed_in_place_that_must_stay_are_not_pushed(project, mishap):
    own = "touch odd.txt; git add -A; git commit -qm Own"
    hangs = f"[ $TRY = 1 ] && {{ {own}; touch $OUT/hanging; sleep 300; }}"
    trial = Plan(project, f"{hangs}; {WORK}", push=True, in_place=True)
    project.git("clone", "-q", "--bare", ".", str(project.outside / "remote"))
    project.git("remote", "add", "origin", str(project.outside / "remote"))
    kill(project, trial.start())
    if mishap == "torn journal":
        project.write(".git/tui-loop/in-flight.jsonl", "")
    else:
        project.commit("Mine")
    said = trial.succeeds().out
    assert project.git("log", "--format=%s", "origin/main") == "start"
    assert "Own" in project.subjects and "Nothing is pushed" in said
    project.git("push", "-q", "origin", "main")
    project.plan("- [ ] More\n")
    project.agent("touch more.txt")
    project.run()
    assert project.git("rev-parse", "origin/main") == project.git("rev-parse", "HEAD")
