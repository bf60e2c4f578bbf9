"""The person goes on working in their checkout: every kind of action, at every moment."""

import os

import pytest

from tests.reliability.test_persons_checkout import (
    EDIT,
    TWO,
    WAITING,
    in_shell,
    in_task,
    person,
    start,
    summary,
)
from tests.support.modes import WORK, Lanes, Plan, in_hook, outside
from tests.support.project import HONEST, exit_code

MINE = "echo mine > other.md"
# Each with the subjects that come before the work's, and what is left uncommitted.
ACTIONS = {
    "edit": (f"{MINE}; touch idea.txt", ["start"], [" M other.md", "?? idea.txt"]),
    "commit": (f"{MINE}; git commit -qam Mine", ["start", "Mine"], []),
    "amend": (f"{MINE}; git commit -qa --amend -m Amended", ["Amended"], []),
    "stash": (f"{MINE}; git stash -q", ["start"], []),
    "gc": ("git reflog expire --expire=now --all; git gc -q --prune=now", ["start"], []),
}


@pytest.mark.parametrize("moment", ["session", "checks", "hook"])
@pytest.mark.parametrize("action", ACTIONS)
def test_what_the_person_does_costs_neither_side_anything(project, action, moment):
    script, subjects, dirty = ACTIONS[action]
    acts = person(project, script)
    lines = {"session": "true", "checks": "true", moment: acts}
    check = f"[ ! -f task-1.txt ] || {{ {lines['checks']}; }}"
    start(project, f"{HONEST}; {lines['session']}", checks=[check])
    if moment == "hook":
        project.hook("pre-commit", acts)
    project.run()
    assert (project.outside / "acted").exists() and project.sessions == ["1/1"]
    assert project.subjects == [*subjects, "Complete: one"] and project.dirty == dirty
    assert project.files_in() == ["PLAN.md", "task-1.txt"]
    if action == "stash":
        assert project.git("show", "stash:other.md") == "mine"
    elif action != "gc":
        assert project.read("other.md") == "mine\n"


@pytest.mark.parametrize("comes_back", [False, True])
def test_work_lands_on_its_branch_while_the_person_is_on_another(project, comes_back):
    leaves = person(project, "git switch -qc side; git rm -q PLAN.md; git commit -qm Side")
    returns = person(project, "git switch -q main", "returned") if comes_back else "true"
    start(project, f"{HONEST}; {leaves}; {in_task(2, returns)}", TWO)
    project.run()
    assert project.sessions == ["1/1", "2/1"] and not project.dirty
    assert project.has("task-1.txt") == project.has("PLAN.md") == comes_back
    assert project.git("show", "main:PLAN.md") == "- [x] one\n- [x] two"
    assert project.git("log", "--format=%s", "side") == "Side\nstart"


@pytest.mark.parametrize(
    ("opens", "ends"),
    [("git rebase -q --root --exec false", "rebase"), ("git merge -q side", "merge")],
)
def test_work_waits_while_a_rebase_or_a_merge_is_open(project, opens, ends):
    closes = person(project, f"git {ends} --abort", "closed")
    start(project, f"{HONEST}; {person(project, f'{opens}; true')}; {in_task(2, closes)}", TWO)
    for branch in ("side", "main"):  # their plans conflict
        project.git("switch", "-qC", branch, project.git("rev-parse", "main"))
        project.plan(f"{branch}\n\n{TWO}")
        project.commit(branch)
    assert f"a {ends} is in progress" in project.run().out
    assert project.sessions == ["1/1", "2/1"] and not project.dirty
    assert project.subjects == ["start", "main", "Complete: one", "Complete: two"]
    assert "<<<" not in project.git("log", "-p")


def left_waiting(project, **settings):
    project.plan("- [ ] one\n")
    project.write("guide.md", "a\nb\nc\nd\n")
    project.agent(EDIT, **settings)
    project.commit()
    project.write("guide.md", "mine\n")
    project.run(code=4)


def test_waiting_work_goes_on_top_of_the_persons_new_commits(project):
    left_waiting(project)
    project.write("guide.md", "mine\na\nb\nc\nd\n")
    project.commit("Mine")
    project.run()
    assert project.subjects == ["start", "Mine", "Complete: one"] and project.sessions == ["1/1"]
    assert project.read("guide.md") == "mine\na\nb\nc\nd\none\n" and not project.dirty


@pytest.mark.parametrize(
    ("theirs", "why"), [("mine\n", "guide.md"), ("bad\na\nb\nc\nd\n", "grep bad")]
)
def test_waiting_work_that_conflicts_or_fails_there_goes_on_waiting(project, theirs, why):
    left_waiting(project, checks=["! { test -f task-1.txt && grep bad guide.md; }"])
    project.write("guide.md", theirs)
    project.git("commit", "-qm", "Mine", "guide.md")
    said = project.run(code=4).text
    assert f"git merge {WAITING}" in said and why in said.partition("does not fit")[2]
    assert project.subjects == ["start", "Mine"] and project.read("guide.md") == theirs
    assert project.git("show", f"{WAITING}:task-1.txt") == "one" and project.sessions == ["1/1"]


IN_THE_WAY = {
    "ignored": ("echo new.txt > .git/info/exclude; echo mine > new.txt", "new.txt"),
    "ignored folder": (
        "echo new.txt/ > .git/info/exclude; mkdir new.txt; echo mine > new.txt/x",
        "new.txt/x",
    ),
    "untracked": ("echo mine > new.txt", "new.txt"),
    "file for a folder": ("echo mine > out", "out"),
    "link for a folder": ("echo mine > ../outside/x; ln -s ../outside out", "out/x"),
    "clone": ("git init -q out; echo mine > out/y", "out/y"),
    "skipped": ("git update-index --skip-worktree guide.md; echo mine > guide.md", "guide.md"),
    "assumed": ("git update-index --assume-unchanged guide.md; echo mine > guide.md", "guide.md"),
}


@pytest.mark.parametrize(("script", "name"), IN_THE_WAY.values(), ids=IN_THE_WAY)
def test_a_file_in_the_way_is_not_overwritten(project, script, name):
    agent = f"{EDIT}; echo agent > new.txt; mkdir out; echo agent > out/x"
    start(project, agent, checks=[f"[ ! -f task-1.txt ] || {person(project, script)}"])
    assert WAITING in project.run(code=4).text
    assert project.read(name) == "mine\n" and project.subjects == ["start"]
    assert project.git("show", f"{WAITING}:new.txt") == "agent" and not project.has("task-1.txt")


def test_an_unstaged_deletion_is_not_undone(project):
    start(project, EDIT)
    (project.root / "guide.md").unlink()
    assert "your uncommitted guide.md" in project.run(code=4).text
    assert not project.has("guide.md") and project.subjects == ["start"]


def test_a_staged_plan_does_not_block_and_its_staged_version_is_kept(project):
    start(project)
    project.plan("Staged.\n\n- [ ] one\n")
    project.git("add", "PLAN.md")
    project.plan("Later.\n\n- [ ] one\n")
    project.run()
    assert project.git("show", "HEAD:PLAN.md") == "Later.\n\n- [x] one" and not project.dirty
    assert project.git("show", f"{project.kept[0]}:PLAN.md").startswith("Staged.")


@pytest.mark.parametrize("autocrlf", ["true", "false"])
def test_a_plan_keeps_its_line_endings(project, autocrlf):
    project.git("init", "-q")
    project.git("config", "core.autocrlf", autocrlf)
    start(project, plan=b"- [ ] one\r\n- [ ] two\r\n")
    project.run()
    assert (project.root / "PLAN.md").read_bytes() == b"- [x] one\r\n- [x] two\r\n"
    assert project.subjects[1:] == ["Complete: one", "Complete: two"] and not project.dirty


@pytest.mark.parametrize("place", ["docs/plan.md", "../outside/plan.md"])
def test_a_plan_that_is_a_link_stays_one_and_a_session_cannot_tick_through_it(project, place):
    real = project.write(place, TWO)
    (project.root / "PLAN.md").symlink_to(place if place.startswith("docs") else real.resolve())
    project.agent(f"{HONEST}; " + in_task(1, r"printf -- '- [x] one\n- [x] two\n' > PLAN.md"))
    project.commit()
    project.run()
    assert project.sessions == ["1/1", "2/1"] and real.read_text() == "- [x] one\n- [x] two\n"
    assert (project.root / "PLAN.md").is_symlink() and not project.dirty


def test_a_project_in_a_subfolder(project):
    start(project, checks=["test -f tui-loop.toml"])
    (project.root / "app").mkdir()
    project.git("mv", "PLAN.md", "tui-loop.toml", "app")
    project.commit("Move")
    project.run(cwd=project.root / "app")
    assert project.files_in() == ["app/PLAN.md", "app/task-1.txt"] and not project.dirty


def test_from_a_detached_head_the_work_gets_a_branch_that_the_next_run_continues(project):
    start(project, plan=TWO)
    project.git("switch", "-q", "--detach")
    branch = f"tui-loop/from-{project.git('rev-parse', 'HEAD')[:7]}"
    project.run("--max-tasks", "1", code=4)
    project.git("checkout", "PLAN.md")
    project.run()
    assert branch in summary(project) and project.sessions == ["1/1", "2/1"]
    assert project.git("show", f"{branch}:PLAN.md") == "- [x] one\n- [x] two"
    assert project.subjects == ["start"] and not project.has("task-1.txt")

    project.git("switch", "-q", "-")  # the ticks come along, and the work does not
    assert f"work that is only on {branch}: 1 one" in project.run(code=3).text
    project.plan(TWO + "- [x] my own\n")
    project.run()
    assert project.has("task-1.txt") and project.has("task-2.txt")


@pytest.mark.parametrize(("key", "seen"), [("y", "mine\n"), ("n", "old\n")])
def test_the_start_offers_to_commit_the_persons_changes(project, key, seen):
    start(project, "cp other.md seen.txt")
    project.write("other.md", "mine\n")
    project.write(".env", "KEY=1\n")
    child = project.at_terminal("--no-tui")
    child.expect("Commit your changes first")
    child.sendline(key)
    assert exit_code(child) == 0
    assert project.read("seen.txt") == seen and project.read("other.md") == "mine\n"
    assert ("tui-loop: checkpoint" in project.subjects) == (key == "y")
    assert "?? .env" in project.dirty


@pytest.mark.parametrize(
    ("script", "why"),
    [("true", ""), (MINE, "it has uncommitted changes"), ("git switch -qc side", "it is not on")],
)
def test_setup_and_build_run_in_the_checkout_unless_the_person_is_using_it(project, script, why):
    project.write(".gitignore", "installed\nbuilt\n")
    agent = f"echo left-pad > requirements.txt; {person(project, script)}"
    start(project, agent, setup="touch installed", build="touch built")
    project.run()
    assert project.has("installed") == project.has("built") == (not why)
    assert (f"Skipped in your checkout, as {why}" in summary(project)) == bool(why)


def test_setup_does_not_run_in_the_checkout_if_no_manifest_changed(project):
    start(project, setup="touch installed", build="echo built > guide.md")
    project.run()
    assert "guide.md" in summary(project) and project.dirty == [" M guide.md"]


def test_work_that_the_person_has_committed_themselves_is_not_ticked(project):
    same = person(project, f"{WORK}; git add work.txt; git commit -qm Mine")
    assert "Nothing is left of the work" in Plan(project, f"{WORK}; {same}").run(code=1).out
    assert project.subjects == ["start", "Mine"] and "[x]" not in project.read("PLAN.md")


def test_work_that_a_hook_takes_out_of_the_commit_is_kept_and_not_ticked(project):
    trial = Plan(project)
    project.hook("pre-commit", in_hook("git rm -qf work.txt"))
    trial.fails("Nothing is left of the work")
    assert project.subjects == ["start"] and trial.is_kept("work.txt", "whole")


def test_a_gc_harms_no_work_in_the_queue(project):
    both = f"ls {outside(project, 'checking')}.* | wc -l"
    check = f"""
        [ -f work.txt ] || [ -f beside.md ] || exit 0
        touch {outside(project, "checking")}.$$
        until [ $({both}) -gt 1 ]; do sleep 0.05; done
        {person(project, ACTIONS["gc"][0])}
    """
    trial = Lanes(project, checks=[f"bash {project.write(project.outside / 'check.sh', check)}"])
    trial.succeeds()
    assert (project.outside / "acted").exists() and sorted(project.sessions) == ["1/1", "2/1"]
    assert project.has("beside.md") and not project.dirty


def test_a_tracked_log_of_our_output_stays_out_of_every_commit(project):
    project.write("run.log", "last night\n")
    start(project, plan="- [ ] [P] one\n- [ ] [P] two\n- [ ] three\n")
    assert in_shell(project, "tui --jobs 2 > run.log 2>&1") == 0
    assert len(project.subjects) == 4 and project.dirty == [" M run.log"]
    assert project.git("log", "--format=%s", "--", "run.log") == "start"


def test_a_stale_index_lock_makes_the_work_wait_and_names_the_fix(project):
    trial = Plan(project)
    os.utime(lock := project.write(".git/index.lock", ""), (1, 1))
    assert f"rm {lock}" in trial.run(code=4).text
    lock.unlink()
    trial.succeeds()
    assert len(trial.folders) == 1 and not project.dirty


@pytest.mark.parametrize(
    "edited", ["- [ ] one", r"- [ ] one\n- [ ] ~~two~~", r"- [ ] one\n## Out of scope\n- [ ] two"]
)
def test_a_task_that_a_session_takes_out_of_the_plan_comes_back(project, edited):
    start(project, f"{HONEST}; " + in_task(1, f"printf -- '{edited}\\n' > PLAN.md"), TWO)
    project.run()
    assert "they are back: 'two'" in summary(project) and project.sessions == ["1/1", "2/1"]
    assert project.read("PLAN.md") == "- [x] one\n- [x] two\n"
