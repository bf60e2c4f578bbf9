"""Whose change is it? The longer cases: other modes, remotes, and saves at awkward moments."""

import shutil
import signal

import pytest

from tests.reliability.test_limits_and_hangs import limited, result
from tests.reliability.test_ownership import (
    LINES,
    at_a_limit,
    in_shell,
    start,
    summary,
    with_a_colleagues_commit,
)
from tests.support.modes import WORK, Lanes, Plan, Supervise, Workflow, in_hook
from tests.support.project import HONEST, exit_code, wait_for
from tests.support.workflows import llm, phase, write_workflow


def test_a_tracked_log_of_our_output_stays_out_of_every_commit(project):
    project.write("run.log", "last night\n")
    start(project)
    project.plan("- [ ] [P] one\n- [ ] [P] two\n- [ ] three\n")
    assert in_shell(project, "tui --jobs 2 > run.log 2>&1") == 0
    assert len(project.subjects) == 5 and project.dirty == [" M run.log"]
    assert project.git("log", "--format=%s", "--", "run.log") == "start"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_ending_a_wait_takes_only_the_agents_work_out_of_the_tree(project, number):
    process = at_a_limit(project, HONEST)
    process.send_signal(number)
    project.finish(process)
    if number == signal.SIGKILL:
        project.run("--max-time", "1m", code=4)
    assert project.subjects[1] == "Reword the guide" and not project.has("half.txt")
    assert [project.read(name) for name in ("idea.txt", "other.txt")] == ["mine\n"] * 2
    assert project.read("shared.txt") == f"mine\n{LINES}"
    assert project.git("show", f"{project.kept[-1]}:half.txt") == "half"


def test_a_commit_made_while_the_agents_question_waits_is_the_persons(project):
    start(project, f"[ $TUI_LOOP_ATTEMPT = 2 ] && {HONEST}; echo Which one?", max_retries=2)
    child = project.at_terminal("--no-tui")
    child.expect("No answer")
    project.write("guide.md", "new\n")
    project.commit("Reword the guide")
    child.sendline("n")
    assert exit_code(child) == 0
    assert project.subjects[1:] == ["Reword the guide", "Complete: one"]


def test_edits_between_two_runs_of_a_workflow_are_not_a_phases_work(project):
    phases = phase("draft", llm("it"), then="build"), phase("build", llm("it"), commit=True)
    write_workflow(project, *phases)
    start(project, "echo made > $TUI_LOOP_PHASE.txt")
    project.run("workflow", "run", "flow", "Do it", "--until", "draft")
    project.write("guide.md", "new\n")
    project.write("idea.txt", "mine\n")
    project.run("workflow", "resume")
    assert project.files_in() == ["build.txt", "draft.txt"]
    assert project.files_in("HEAD~") == ["guide.md"] and project.dirty == ["?? idea.txt"]


def test_a_commit_in_a_paused_supervised_tasks_worktree_is_the_persons(project):
    trial = Supervise(project, f"[ $TRY = 1 ] && echo BAD > work.txt || {WORK}")
    trial.fails()
    (trial.folders[0] / "code.txt").write_text("mine\n")
    project.git("-C", str(trial.folders[0]), "commit", "-qam", "Mend the code")
    trial.tries = 2
    trial.succeeds()
    assert project.git("log", "-1", "--format=%s", f"{trial.branch}~") == "Mend the code"
    assert project.files_in(trial.branch) == ["work.txt"]


@pytest.mark.parametrize(
    ("mode", "unpushed", "pull"),
    [
        (Plan, False, "git pull -q"),
        (Workflow, False, "git pull -q"),
        (Plan, True, "git pull -q --rebase"),
        (Plan, True, "git pull -q --no-rebase --no-edit"),
    ],
)
def test_pulled_commits_stay_and_the_sessions_own_are_folded(project, mode, unpushed, pull):
    trial = mode(project, f"{pull}; {WORK}; git add work.txt; git commit -qm Unchecked")
    with_a_colleagues_commit(project)
    if unpushed:
        project.write("mine.md", "mine\n")
        project.commit("Mine")
    trial.succeeds()
    assert "Theirs" in project.subjects and ("Mine" in project.subjects) == unpushed
    assert "Unchecked" not in project.subjects and set(project.files_in()) <= {
        "work.txt",
        "PLAN.md",
    }
    assert project.kept[0] in summary(project) and "no check" not in summary(project)


def test_a_pushed_commit_stays_and_is_named_but_its_ticks_are_not_believed(project):
    cheat = "git pull -q; sed -i.bak 's/ ]/x]/' PLAN.md; git commit -qam Pushed; git push -q"
    trial = Plan(project, f"{cheat}; rm PLAN.md.bak")
    with_a_colleagues_commit(project)
    trial.fails()
    assert project.subjects[-1] == "Pushed" and "no check has passed" in summary(project)
    assert "[x]" not in project.read("PLAN.md")


def test_a_box_that_comes_ticked_with_a_pull_stays_ticked(project):
    start(project, f"git pull -q; {HONEST}")
    project.plan("- [ ] one\n- [ ] two\n")
    project.commit("Plan more")
    with_a_colleagues_commit(project, {"PLAN.md": "- [ ] one\n- [x] two\n"})
    project.run()
    assert project.sessions == ["1/1"] and project.read("PLAN.md") == "- [x] one\n- [x] two\n"


def test_a_workflow_whose_last_push_failed_pushes_when_resumed(project):
    trial = Workflow(project, push=True)
    remote = project.outside / "remote"
    project.git("init", "-q", "--bare", str(remote))
    project.git("remote", "add", "origin", str(remote))
    project.hook("pre-push", "test ! -f work.txt")
    trial.run(code=3)
    project.hook("pre-push", "true")
    trial.succeeds()
    assert project.git("rev-parse", "origin/main") == project.git("rev-parse", "main")
    assert len(trial.folders) == 1


SAVE = "printf 'mine\\ncode\\n' > code.txt; echo mine > guide.md"


@pytest.mark.parametrize("before", ["rev-parse", "read-tree", "commit", "pre-commit hook"])
def test_a_save_while_a_lane_lands_costs_neither_side_its_change(project, before):
    project.write("guide.md", "old\n")
    trial = Lanes(project, f"{WORK}; echo lane >> code.txt; touch $OUT/armed")
    save = f"cd {project.root} && rm {project.outside}/armed 2>/dev/null && {{ {SAVE}; }}"
    if before.endswith("hook"):
        project.hook("pre-commit", in_hook(f"{save}; true"))
    else:  # the save comes just before that git command, in the person's checkout
        is_due = f'[ "$PWD" = {project.root} ] && echo " $* " | grep -q -e " {before} "'
        project.tool("git", f'{is_due} && ({save})\nexec {shutil.which("git")} "$@"')
    trial.succeeds()
    assert project.read("code.txt") == "mine\ncode\nlane\n"
    assert project.files_in(trial.work_commits[0]) == ["PLAN.md", "code.txt", "work.txt"]
    assert project.read("guide.md") == "mine\n" and len(trial.folders) == 1


def test_a_lane_never_writes_into_a_nested_clone(project):
    trial = Lanes(project, "mkdir side; echo lane > side/code.txt")
    project.git("clone", "-q", ".", "side")
    assert "inside side/" in trial.run(code=3).err
    assert project.read("side/code.txt") == "code\n" and trial.is_kept("side/code.txt", "lane")


def test_a_save_just_as_a_phase_begins_does_not_drop_the_earlier_phases_work(project):
    phases = phase("draft", llm("it"), then="build"), phase("build", llm("it"), commit=True)
    write_workflow(project, *phases)
    start(project, "echo made > $TUI_LOOP_PHASE.txt")
    save = 'echo "$*" | grep -q "update-ref refs/tui-loop/carried" && echo mine > guide.md'
    project.tool("git", f'{save}\nexec {shutil.which("git")} "$@"')
    project.run("workflow", "run", "flow", "Do it")
    assert project.files_in() == ["build.txt", "draft.txt"]
    assert project.files_in("HEAD~") == ["guide.md"]


def test_a_commit_during_a_read_only_sessions_wait_stays(project):
    project.write("code.py", "x = 1\n")
    answer = result(structured_output={"bugs": []}, result='{"bugs": []}')
    start(
        project,
        f"[ -f $OUT/once ] || {{ touch $OUT/once; {limited()}; }}; {answer}",
        output="claude",
    )
    process = project.start("audit")
    wait_for(lambda: "limited" in [event["state"] for event in project.events("state_changed")])
    project.write("guide.md", "new\n")
    project.commit("Reword the guide")
    (project.root / ".git/tui-loop/limits.json").unlink()
    assert project.finish(process).code == 0 and "Reword the guide" in project.subjects
