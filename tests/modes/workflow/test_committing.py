import json
import signal

import pytest

from tests.support.project import wait_for
from tests.support.workflows import (
    command,
    llm,
    manifest,
    phase,
    run_folder,
    visits,
    write_workflow,
)

RUN = ("workflow", "run", "flow", "Fix the sum\n\nIt is wrong.")
EARLIER = "echo new > new.txt; echo edited > old.txt; rm gone.txt"
THEIRS = [" M theirs.txt", "?? private.txt"]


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


@pytest.mark.slow
def test_a_commit_holds_the_workflows_work_on_the_branch_that_it_made(project):
    project.agent("echo $TUI_LOOP_ITERATION > more.txt", checks=["grep 2 more.txt"])
    earlier = f"git switch -c topic; {EARLIER}; git add new.txt"
    prepare(project, llm("s"), earlier=earlier, validation="test -f new.txt", max_iterations=2)
    project.run(*RUN)
    assert project.git("log", "--format=%s", "topic") == "flow: Fix the sum\nstart"
    assert project.files_in("topic") == ["gone.txt", "more.txt", "new.txt", "old.txt"]
    assert "Checked-with: test -f new.txt\nChecked-with: grep" in project.git(
        "log", "-1", "--format=%b", "topic"
    )
    assert project.git("branch", "--show-current") == "main" and project.subjects == ["start"]
    assert project.dirty == THEIRS and not project.kept
    assert manifest(project)["phase_runs"][1]["commit"] == project.git("rev-parse", "topic")


def test_a_committing_phase_need_not_change_a_file(project):
    project.configure()
    write_workflow(project, phase("land", commit=True))
    project.commit()
    project.run(*RUN)
    assert project.subjects == ["start"] and visits(project) == ["land converged 1"]


def test_a_phase_that_fails_commits_nothing_and_the_earlier_work_stays_on_its_ref(project):
    project.agent("echo bad > bad.txt; git add bad.txt; git commit -qm sly")
    prepare(project, llm("s"), validation="false")
    said, carried = project.run(*RUN, code=1).out, manifest(project)["carried"]
    assert project.subjects == ["start"] and project.dirty == THEIRS
    assert carried in said and project.files_in(carried) == ["gone.txt", "new.txt", "old.txt"]
    (failed,) = (ref for ref in project.kept if "/failed/" in ref)
    assert project.git("show", f"{failed}:bad.txt") == "bad"


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_earlier_work_survives_an_interruption(project, ending):
    project.agent('if mkdir "$OUT/hung"; then touch half.txt "$OUT/ready"; sleep 60; fi')
    prepare(project, llm("s"))
    process = project.start(*RUN)
    wait_for((project.outside / "ready").exists)
    process.send_signal(ending)
    process.wait()
    assert project.dirty == THEIRS
    project.run("workflow", "resume")
    assert project.subjects == ["start", "flow: Fix the sum"]
    assert project.files_in() == ["gone.txt", "new.txt", "old.txt"]


@pytest.mark.slow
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
    assert not project.git("ls-remote") and project.subjects[-1] == "flow: Fix the sum"
    project.write("gone.txt", "")
    project.commit()
    project.run(*RUN)
    assert project.git("rev-parse", "origin/main") == project.git("rev-parse", "HEAD")


@pytest.mark.slow
def test_a_phase_whose_commit_was_made_before_a_kill_is_not_repeated(project):
    project.agent("echo $RANDOM > more.txt")
    prepare(project, llm("s"))
    project.hook("post-merge", "rm $0; touch ../outside/in; sleep 300")
    process = project.start(*RUN)
    wait_for((project.outside / "in").exists)
    process.kill()
    project.finish(process)
    commit = project.git("rev-parse", "HEAD")
    project.git("commit", "-q", "--allow-empty", "-m", "The person's")

    project.run("workflow", "resume")

    assert len(project.sessions) == 1 and project.git("rev-parse", "HEAD~") == commit
    assert visits(project) == ["earlier converged 1", "land converged 1"]
    assert manifest(project)["phase_runs"][1]["commit"] == commit
    assert project.dirty == THEIRS and not project.kept


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--in-place"]])
def test_work_survives_a_pause_and_what_is_left_at_the_end_is_in_the_checkout(project, flags):
    project.configure()
    write_workflow(
        project,
        phase("first", command("s", "echo 1 > a.txt; touch out.tmp"), then="second"),
        phase("second", command("s", "echo 2 >> a.txt"), then="land"),
        phase("land", commit=True, validation="grep 2 a.txt", then="last"),
        phase("last", command("s", "echo 3 >> a.txt; pwd > report.tmp")),
    )
    project.write(".gitignore", "*.tmp\n")
    project.commit()
    project.run(*RUN, *flags, "--until", "first")
    assert not project.dirty
    project.write("b.txt", "the person's\n")
    project.commit("Meanwhile")

    project.run("workflow", "resume")

    assert project.subjects == ["start", "Meanwhile", "flow: Fix the sum"]
    assert project.git("show", "HEAD:a.txt") == "1\n2" and project.read("a.txt") == "1\n2\n3\n"
    assert project.read("report.tmp") == f"{project.root}\n"
    assert project.dirty == [" M a.txt"] and not project.kept


def test_what_is_left_at_the_end_does_not_overwrite_the_persons_edit(project):
    project.configure()
    write_workflow(
        project,
        phase("land", commit=True, then="last"),
        phase("last", command("s", "echo ours | tee a.txt > b.txt")),
    )
    project.write("a.txt", "old\n")
    project.commit()
    project.write("a.txt", "theirs\n")
    said = project.run(*RUN, code=4).out
    (kept,) = project.root.glob(".git/tui-loop/aside/*/workflow/a.txt")
    assert str(kept) in said and kept.read_text() == project.read("b.txt") == "ours\n"
    assert project.read("a.txt") == "theirs\n"


def test_a_committing_phase_is_validated_with_only_what_its_commit_holds(project):
    project.configure()
    step = command("s", "touch work.txt helper.tmp")
    write_workflow(project, phase("land", step, commit=True, validation="test -f helper.tmp"))
    project.write(".gitignore", "*.tmp\n")
    project.commit()
    assert "The validation `test -f helper.tmp` exited" in project.run(*RUN, code=1).out
    assert project.subjects == ["start"]


def test_in_place_a_commit_goes_on_the_branch_that_a_step_made(project):
    project.configure()
    prepare(project, earlier=f"git switch -c topic; {EARLIER}")
    project.commit("Theirs")
    project.run(*RUN, "--in-place")
    assert project.git("branch", "--show-current") == "topic" and not project.dirty
    assert project.files_in() == ["gone.txt", "new.txt", "old.txt"]
    assert project.git("rev-parse", "main") == project.git("rev-parse", "HEAD~")


def test_the_work_that_format_1_left_in_the_checkout_is_committed(project):
    project.configure()
    prepare(project, earlier="true")
    project.run(*RUN, "--until", "earlier")
    project.write("new.txt", "new\n")
    project.write("old.txt", "edited\n")
    project.git("add", "new.txt", "old.txt")
    head, tree = project.git("rev-parse", "HEAD"), project.git("write-tree")
    project.git("reset", "-q")
    stored = manifest(project) | {
        "baseline": {"head": head, "branch": "main"},
        "wait": {"head": head, "tree": tree, "paths": ["new.txt", "old.txt"], "held": []},
    }
    (run_folder(project) / "manifest.json").write_text(json.dumps(stored))

    project.run("workflow", "resume")

    assert project.files_in() == ["new.txt", "old.txt"] and project.dirty == THEIRS


@pytest.mark.slow
def test_in_place_the_work_of_a_killed_earlier_phase_goes_on(project):
    project.agent('if mkdir "$OUT/hung"; then touch half.txt "$OUT/ready"; sleep 60; fi')
    write_workflow(project, phase("earlier", llm("s"), then="land"), phase("land", commit=True))
    project.commit()
    process = project.start(*RUN, "--in-place")
    wait_for((project.outside / "ready").exists)
    process.kill()
    process.wait()
    project.run("workflow", "resume")
    assert project.files_in() == ["half.txt"] and not project.dirty


@pytest.mark.slow
@pytest.mark.parametrize("commits", [True, False])
def test_earlier_work_that_conflicts_with_a_new_commit_is_kept_and_named(project, commits):
    project.configure()
    middle = [] if commits else [phase("middle", command("s", "true"), then="land")]
    write_workflow(
        project,
        phase("earlier", command("s", "echo ours > a.txt"), then="land" if commits else "middle"),
        *middle,
        phase("land", command("s", "echo more > b.txt"), commit=True),
    )
    project.write("a.txt", "old\n")
    project.commit()
    project.run(*RUN, "--until", "earlier")
    project.write("a.txt", "mine\n")
    project.commit("Mine")

    said = project.run("workflow", "resume", code=3).err

    (ref,) = project.kept
    assert "changed a.txt too" in said and f"'git cherry-pick {ref}'" in said
    assert project.git("show", f"{ref}:a.txt") == "ours" and project.read("a.txt") == "mine\n"
    project.git("cherry-pick", "--strategy-option=theirs", ref)
    project.run("workflow", "resume")
    assert project.read("a.txt") == "ours\n" and project.has("b.txt") and not project.dirty
