"""With --in-place, what changes in the checkout is the agent's, and is kept before any reset."""

import signal

import pytest

from tests.support.kills import kill_at, leftovers
from tests.support.project import HONEST, start, wait_for

ONE = "- [ ] One\n"
FLAG = "--in-place"


def kept_versions(project, name):
    return [project.git("show", f"{ref}:{name}", check=False) for ref in project.kept]


def is_done(project, *more):
    is_tidy = not project.dirty and not leftovers(project)
    return project.subjects == ["start", *more, "Complete: One"] and is_tidy


def once(project, script):
    """Return bash that runs the script and hangs, but only the first time."""
    first = f"mkdir {project.outside}/once 2>/dev/null"
    return f"if {first}; then {script}; touch {project.outside}/hanging; sleep 300; exit 1; fi"


def test_sessions_and_checks_run_in_the_checkout_and_the_run_says_so(project):
    note = f"pwd >> {project.outside}/folders"
    start(project, ONE, f"{HONEST}; {note}", checks=[note])
    assert "Your checkout is lent to the agent" in project.run(FLAG).out
    assert set((project.outside / "folders").read_text().split()) == {str(project.root)}
    assert is_done(project) and not project.kept
    assert len(project.git("worktree", "list").splitlines()) == 1


@pytest.mark.slow
def test_it_needs_a_clean_status_apart_from_the_plan_and_the_config(project):
    project.write("code.txt", "code\n")
    start(project, ONE)
    project.plan(ONE + "- [ ] Two\n")
    project.configure(max_retries=2)
    project.write("code.txt", "mine\n")
    project.write("idea.md", "mine\n")
    assert "uncommitted changes: code.txt" in project.run(FLAG, code=3).err
    assert not project.sessions and project.read("code.txt") == project.read("idea.md") == "mine\n"
    project.git("stash", "-qu", "--", "code.txt", "idea.md")
    project.run(FLAG)
    assert project.read("PLAN.md").count("[x]") == 2 and project.dirty == [" M tui-loop.toml"]


@pytest.mark.slow
def test_a_failed_task_goes_on_a_ref_and_leaves_the_ignored_files(project):
    project.write(".gitignore", "data/\n")
    project.write("data/rows.csv", "mine\n")
    start(project, ONE, "echo BAD > a.txt; rm .gitignore", checks=["! test -f a.txt"])
    project.refuses("test -f a.txt", FLAG)
    assert not project.has("a.txt") and project.read("data/rows.csv") == "mine\n"
    assert kept_versions(project, "a.txt") == ["BAD"]
    assert project.files_in(project.kept[0]) == [".gitignore", "a.txt"]
    assert project.read("PLAN.md") == "- [!] One\n" and not leftovers(project)


def test_what_changes_during_the_checks_is_kept_before_the_next_session(project):
    check = "if grep -qs BAD a.txt; then echo saved > idea.md; false; fi"
    agent = "if [ $TUI_LOOP_ATTEMPT = 1 ]; then echo BAD; else echo good; fi > a.txt"
    start(project, ONE, agent, checks=[check])
    said = project.run(FLAG).out
    assert is_done(project) and set(kept_versions(project, "idea.md")) == {"saved"}
    assert project.kept[0] in said


def test_a_commit_that_a_reset_takes_off_the_branch_is_kept(project):
    check = "if grep -qs BAD a.txt; then git commit -qm Mine; false; fi"
    agent = "if [ $TUI_LOOP_ATTEMPT = 1 ]; then echo BAD; else echo good; fi > a.txt"
    start(project, ONE, agent, checks=[check])
    project.run(FLAG)
    assert "Mine" in project.git("log", "--format=%s", "HEAD", *project.kept)
    assert project.read("a.txt") == "good\n" and not project.dirty


@pytest.mark.slow
def test_runs_on_the_old_code_and_with_the_old_tests_leave_no_trace(project):
    project.write("calc.py", "def one():\n    return 1\n")
    project.write("test_calc.py", "import calc\n\n\ndef test_one():\n    assert calc.one() == 1\n")
    agent = r"""
        printf '\n\ndef two():\n    return 2\n' >> calc.py
        printf 'import calc\n\n\ndef test_one():\n    assert 1 == calc.one()\n' > test_calc.py
        printf '\n\ndef test_two():\n    assert calc.two() == 2\n' >> test_calc.py
    """
    start(project, ONE, agent, checks=["python -m pytest -q"])
    project.run(FLAG)
    assert "previous tests" in {event["scope"] for event in project.events("check_started")}
    assert project.events("committed")[0]["evidence"] == "proven"
    assert project.files_in() == ["PLAN.md", "calc.py", "test_calc.py"] and not project.kept
    assert "two" in project.read("calc.py") and not project.git("status", "-suno")


@pytest.mark.parametrize("stages", ["git add task-1.txt", "false"])
def test_what_a_hook_rewrites_is_checked_and_committed_once(project, stages):
    start(project, ONE, checks=[f"cat task-1.txt >> {project.outside}/seen; true"])
    project.hook("pre-commit", f"grep -q tidy task-1.txt && exit; echo tidy > task-1.txt; {stages}")
    project.run(FLAG)
    assert is_done(project) and project.read("task-1.txt") == "tidy\n" and not project.kept
    assert (project.outside / "seen").read_text().startswith("One\ntidy\n")


def test_a_hooks_commit_that_fails_the_checks_does_not_stay(project):
    start(project, ONE, checks=["! grep -s BAD *.txt"], max_retries=1)
    project.hook("pre-commit", "[ -f task-1.txt ] || exit 0; echo BAD > task-1.txt; git add -u")
    project.refuses("grep -s BAD", FLAG)
    assert "BAD" not in project.git("log", "-p", "--", "*.txt") and not project.has("task-1.txt")


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("more", [":", "git add -A; git commit -qm Own"])
def test_an_interrupted_session_is_kept_and_done_again(project, number, more):
    half = f"echo half > half.txt; echo '- [x] One' > PLAN.md; {more}"
    start(project, ONE, f"{once(project, half)}; {HONEST}")
    process = project.start(FLAG)
    wait_for((project.outside / "hanging").exists)
    process.send_signal(number)
    project.finish(process)
    assert number == signal.SIGKILL or not project.dirty
    project.run(FLAG)
    assert is_done(project) and len(project.sessions) == 2 and not project.has("half.txt")
    assert "half" in kept_versions(project, "half.txt")


@pytest.mark.slow
@pytest.mark.parametrize("hook", ["pre-commit", "post-commit"])
def test_a_kill_on_either_side_of_the_commit_costs_no_session(project, hook):
    start(project, ONE)
    project.hook(hook, once(project, ":"))
    kill_at(project, "hanging", FLAG)
    project.run(FLAG)
    assert is_done(project) and len(project.sessions) == 1 and not project.kept


@pytest.mark.slow
def test_the_persons_commit_after_a_kill_is_not_taken_for_the_tasks(project):
    start(project, ONE)
    project.hook("pre-commit", once(project, ":"))
    kill_at(project, "hanging", FLAG)
    project.git("reset", "-q", "--hard")
    project.commit("Mine")
    project.run(FLAG)
    assert is_done(project, "Mine") and project.has("task-1.txt")


@pytest.mark.slow
def test_the_config_that_a_killed_session_wrote_is_not_simply_used(project):
    start(project, ONE, f"{once(project, 'echo >> tui-loop.toml')}; {HONEST}")
    kill_at(project, "hanging", FLAG)
    assert "may have changed tui-loop.toml" in project.run(FLAG, code=3).err
    assert len(project.sessions) == 1
    project.git("restore", "tui-loop.toml")
    project.run(FLAG)
    assert is_done(project)


@pytest.mark.slow
@pytest.mark.parametrize(("theirs", "code"), [("good", 0), ("BAD", 3)])
def test_a_push_merges_the_remote_only_if_that_passes(project, theirs, code):
    plan = ONE + "\n## Notes\n\nNone.\n"
    start(project, plan, checks=["! grep -s BAD *.txt"], push=True)
    remote, other = str(project.outside / "remote"), project.outside / "other"
    project.git("clone", "-q", "--bare", ".", remote)
    project.git("remote", "add", "origin", remote)
    project.git("clone", "-q", remote, str(other))
    project.write(other / "theirs.txt", theirs)
    project.write(other / "PLAN.md", plan.replace("None", "Some"))
    project.git("-C", str(other), "add", "-A")
    project.git("-C", str(other), "commit", "-qm", "Theirs")
    project.agent(f"{HONEST}; git -C {other} push -q")
    project.run(FLAG, code=code)
    assert not project.dirty and project.has("task-1.txt") and "[x] One" in project.read("PLAN.md")
    assert project.has("theirs.txt") == ("Some" in project.read("PLAN.md")) == (code == 0)
    is_pushed = project.git("-C", remote, "rev-parse", "main") == project.git("rev-parse", "HEAD")
    assert is_pushed == (code == 0)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "code"), [("other.txt", 0), ("task-1.txt", 4)])
def test_work_that_waits_never_displaces_the_persons_commit(project, name, code):
    start(project, ONE)
    project.write("task-1.txt", "mine\n")
    project.run(code=4)
    (project.root / "task-1.txt").rename(project.root / name)
    project.git("add", name)
    project.git("commit", "-qm", "Mine")
    project.run(FLAG, code=code)
    assert project.subjects[1] == "Mine" and project.read(name) == "mine\n"
    assert code or is_done(project, "Mine")


@pytest.mark.slow
def test_after_a_kill_it_takes_nothing_from_another_branch_or_a_detached_head(project):
    start(project, ONE, f"{once(project, 'echo half > half.txt')}; {HONEST}")
    kill_at(project, "hanging", FLAG)
    project.git("switch", "-qc", "other")
    said = project.run(FLAG, code=3).err
    assert "(half.txt), but it began on main" in said and "'git switch main'" in said
    assert project.read("half.txt") == "half\n"
    project.git("stash", "-qu")
    project.git("switch", "-q", "--detach")
    assert "git switch -c NAME" in project.run(FLAG, code=3).err
    assert project.sessions == ["1/1"]
