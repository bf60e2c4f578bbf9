"""Whose change is it? The person's work is never taken for the agent's, nor the reverse."""

import subprocess

import pytest
from tui_loop.modes.plan.lanes.landing import still_holds

from tests.reliability.test_limits_and_hangs import limited, result
from tests.support.modes import Plan
from tests.support.project import COMMAND, HONEST, wait_for

LINES = "".join(f"line {number}\n" for number in range(9))


def start(project, agent=HONEST, **settings):
    project.plan("- [ ] one\n")
    project.write("guide.md", "old\n")
    project.agent(agent, **{"max_retries": 1} | settings)
    project.commit()


def in_shell(project, line):
    script = f'set -o pipefail; tui() {{ {COMMAND[0]} "$@"; }}; {line}'
    options = {"cwd": project.root, "env": project.env, "stdin": subprocess.DEVNULL}
    return subprocess.run(["bash", "-c", script], timeout=120, **options).returncode


def summary(project):
    return "\n".join(event["text"] for event in project.events("notice") if event["summary"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "line", ["tui > run.log 2>&1", "tui 2>&1 | cat | tee run.log", "exec tui-loop > >(tee run.log)"]
)
def test_our_own_output_is_not_work(project, line):
    start(project, "echo Nothing to do")
    assert in_shell(project, line) == 1
    assert project.subjects == ["start"] and not project.kept
    wait_for(lambda: "changed nothing" in project.read("run.log"))


def at_a_limit(project, then):
    """Start a run whose first session does half of the work and meets a long usage limit."""
    project.write("shared.txt", LINES)
    project.write("other.txt", "old\n")
    half = f"echo half > half.txt; echo agent >> shared.txt; touch $OUT/once; {limited()}"
    start(project, f"[ -f $OUT/once ] || {{ {half}; }}; {then}; {result()}", output="claude")
    process = project.start()
    wait_for(lambda: "limited" in [event["state"] for event in project.events("state_changed")])
    project.write("guide.md", "new\n")
    project.git("commit", "-qm", "Reword the guide", "guide.md")
    project.write("idea.txt", "mine\n")
    project.write("other.txt", "mine\n")
    project.write("shared.txt", "mine\n" + project.read("shared.txt"))
    return process


@pytest.mark.slow
def test_what_the_person_does_during_a_wait_stays_out_of_the_task(project):
    process = at_a_limit(project, HONEST)
    (project.root / ".git/tui-loop/limits.json").unlink()
    assert project.finish(process).code == 0
    assert project.subjects[1:] == ["Reword the guide", "tui-loop: checkpoint", "Complete: one"]
    assert project.files_in("HEAD~") == ["other.txt", "shared.txt"]
    assert project.git("show", "HEAD~:shared.txt") + "\n" == f"mine\n{LINES}"
    assert project.files_in() == ["PLAN.md", "half.txt", "shared.txt", "task-1.txt"]
    assert project.dirty == ["?? idea.txt"]


def with_a_colleagues_commit(project, files=None):
    """Give the project a remote that is one commit ahead."""
    remote, clone = str(project.outside / "remote"), project.outside / "clone"
    project.git("init", "-q", "--bare", remote)
    project.git("remote", "add", "origin", remote)
    project.git("push", "-qu", "origin", "main")
    project.git("clone", "-q", remote, str(clone))
    for name, text in (files or {"theirs.md": "theirs\n"}).items():
        (clone / name).write_text(text)
    for args in (["add", "-A"], ["commit", "-qm", "Theirs"], ["push", "-q"]):
        project.git("-C", str(clone), *args)


def test_a_pull_is_no_work_and_a_failure_does_not_undo_it(project):
    trial = Plan(project, "git pull -q")
    with_a_colleagues_commit(project)
    trial.fails()
    assert project.subjects == ["start", "Theirs"] and project.has("theirs.md")


def test_an_untracked_file_is_named_when_it_joins_a_commit(project):
    start(project, "echo more >> idea.txt")
    project.write("idea.txt", "mine\n")
    project.run()
    assert "idea.txt" in project.files_in() and "your untracked idea.txt" in summary(project)


@pytest.mark.parametrize("adding", ["git worktree add -q side", "git clone -q . side"])
def test_a_worktree_or_clone_that_appears_stays_where_it_is(project, adding):
    start(project, f"{adding}; {HONEST}", checks=["false"])
    assert "`false`" in project.run(code=1).out
    assert project.has("side/guide.md") and "side/" in summary(project)


def test_a_staged_version_that_differs_from_the_file_is_kept(project):
    start(project)
    project.write("guide.md", "staged\n")
    project.git("add", "guide.md")
    project.write("guide.md", "later\n")
    said = project.run().out
    assert project.git("show", f"{project.kept[0]}:guide.md") == "staged"
    assert project.kept[0] in summary(project) and project.read("guide.md") == "later\n"
    assert "count as the agent's" in said


@pytest.mark.parametrize(
    ("flag", "agent"),
    [
        ("skip-worktree", "echo agent > guide.md"),
        ("assume-unchanged", "rm guide.md"),
        ("skip-worktree", "git update-index --no-skip-worktree guide.md; git commit -qam All"),
    ],
)
def test_local_edits_that_git_skips_are_kept_and_never_committed(project, flag, agent):
    start(project, f"{agent}; {HONEST}")
    project.git("update-index", f"--{flag}", "guide.md")
    project.write("guide.md", "local\n")
    project.run()
    assert project.read("guide.md") == "local\n" and not project.dirty
    assert project.files_in() == ["PLAN.md", "task-1.txt"]


def test_the_build_names_the_tracked_files_that_it_changed(project):
    start(project, build="echo built > guide.md")
    project.run()
    assert "guide.md" in summary(project) and project.dirty == [" M guide.md"]


@pytest.mark.parametrize(
    ("before", "work", "now", "holds"),
    [
        (b"x = 1\n", b"x = 1\ny='two'\n", b'x = 1\ny = "two"\n', True),
        (b"x = 1\n", b"x = 1\ny = 2\n", b"x = 1\n# mine\n", False),
        (b"x = 1\ny = 2\n", b"x=1\n", b"x = 1\n", True),
        (b"x = 1\ny = 2\n", b"x = 1\n", b"x = 1\ny = 2\nz\n", False),
        (b"x\n", None, b"x\nmine\n", False),
        (None, b"x\n", None, False),
    ],
)
def test_a_formatter_keeps_the_work_and_a_stale_save_does_not(before, work, now, holds):
    assert still_holds(before, work, now) == holds
