import signal

import pytest

from tests.support.project import wait_for
from tests.support.workflows import command, llm, manifest, phase, visits, write_workflow

RUN = ("workflow", "run", "flow", "Mend the sum\n\nIt is wrong.")
EARLIER = "echo new > new.txt; echo edited > old.txt; rm gone.txt"
LEFT = [" D gone.txt", " M old.txt", "?? new.txt", "?? private.txt"]


def prepare(project, *steps, earlier=EARLIER, **options):
    """An earlier phase that leaves work, one that commits, and two files of the person's."""
    write_workflow(
        project,
        phase("earlier", command("s", earlier), then="land"),
        phase("land", *steps, commit=True, **options),
    )
    for name in ("old.txt", "gone.txt", "theirs.txt"):
        project.write(name, "old\n")
    project.commit()
    project.write("theirs.txt", "their edit\n")
    project.write("private.txt", "theirs\n")


def test_a_commit_holds_the_workflows_work_on_the_branch_that_it_made(project):
    project.agent("echo $TUI_LOOP_ITERATION > more.txt", checks=["grep 2 more.txt"])
    earlier = f"git switch -c topic; {EARLIER}; git add new.txt"
    prepare(project, llm("s"), earlier=earlier, validation="test -f new.txt", max_iterations=2)
    project.run(*RUN)
    assert project.subjects == ["start", "tui-loop: checkpoint", "flow: Mend the sum"]
    assert project.files_in("HEAD~") == ["theirs.txt"]
    assert project.files_in() == ["gone.txt", "more.txt", "new.txt", "old.txt"]
    assert "Checked-with: test -f new.txt\nChecked-with: grep" in project.git(
        "log", "-1", "--format=%b"
    )
    assert project.git("branch", "--show-current") == "topic"
    assert project.dirty == ["?? private.txt"] and not project.kept
    assert manifest(project)["phase_runs"][1]["commit"] == project.git("rev-parse", "HEAD")


def test_a_committing_phase_need_not_change_a_file(project):
    project.configure()
    write_workflow(project, phase("land", commit=True))
    project.commit()
    project.run(*RUN)
    assert project.subjects == ["start"] and visits(project) == ["land converged 1"]


def test_a_phase_that_fails_commits_nothing_and_leaves_the_tree_as_it_found_it(project):
    project.agent("echo bad > bad.txt; git add bad.txt; git commit -qm sly")
    prepare(project, llm("s"), validation="false")
    project.run(*RUN, code=1)
    assert project.subjects == ["start", "tui-loop: checkpoint"]
    assert project.dirty == LEFT
    (failed,) = (ref for ref in project.kept if "/failed/" in ref)
    assert project.git("show", f"{failed}:bad.txt") == "bad"


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_earlier_work_survives_an_interruption_and_is_never_checkpointed(project, ending):
    project.agent('if mkdir "$OUT/hung"; then touch half.txt "$OUT/ready"; sleep 60; fi')
    prepare(project, llm("s"))
    process = project.start(*RUN)
    wait_for((project.outside / "ready").exists)
    process.send_signal(ending)
    process.wait()
    assert ending == signal.SIGKILL or project.dirty == LEFT
    project.run("workflow", "resume")
    assert project.subjects == ["start", "tui-loop: checkpoint", "flow: Mend the sum"]
    assert project.files_in() == ["gone.txt", "new.txt", "old.txt"]


def test_only_a_workflow_that_commits_pushes_and_a_resumed_one_keeps_no_push(project):
    project.configure(push=True)
    write_workflow(project, phase("a", command("s", "true")), name="plain")
    prepare(project)
    project.git("init", "-q", "--bare", str(project.outside / "remote"))
    project.git("remote", "add", "origin", str(project.outside / "remote"))
    project.run("workflow", "run", "plain")
    assert not project.git("ls-remote") and project.subjects == ["start"]
    project.run(*RUN, "--no-push", "--until", "earlier")
    project.run("workflow", "resume")
    assert not project.git("ls-remote") and project.subjects[-1] == "flow: Mend the sum"
    project.write("gone.txt", "")
    project.run(*RUN)
    assert project.git("rev-parse", "origin/main") == project.git("rev-parse", "HEAD")


@pytest.mark.slow
def test_a_phase_whose_commit_was_made_before_a_kill_is_not_repeated(project):
    project.agent("echo $RANDOM > more.txt")
    prepare(project, llm("s"))
    project.hook("post-commit", "[ -f more.txt ] || exit 0; rm $0; touch ../outside/in; sleep 300")
    process = project.start(*RUN)
    wait_for((project.outside / "in").exists)
    process.kill()
    project.finish(process)
    commit = project.git("rev-parse", "HEAD")
    wait_for((project.root / ".git/tui-loop/status-at-death").exists)
    project.git("commit", "-q", "--allow-empty", "-m", "The person's")

    project.run("workflow", "resume")

    assert len(project.sessions) == 1 and project.git("rev-parse", "HEAD~") == commit
    assert visits(project) == ["earlier converged 1", "land converged 1"]
    assert manifest(project)["phase_runs"][1]["commit"] == commit
    assert project.dirty == ["?? private.txt"] and not project.kept
