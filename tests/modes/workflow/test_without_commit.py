"""A workflow with no `commit` works in a copy, and its changes and commits reach the person."""

import pytest

from tests.support.workflows import command, manifest, phase, write_workflow

RUN = ("workflow", "run", "flow")


def prepare(project, *lines):
    """A phase for each shell line, in a repository."""
    project.configure()
    names = [f"p{number}" for number in range(len(lines))]
    routes = zip(names, lines, [*names[1:], None], strict=True)
    write_workflow(
        project, *(phase(name, command("s", line), then=then) for name, line, then in routes)
    )
    project.write(".gitignore", ".env\nout/\n")
    for name in ("a.txt", "b.txt"):
        project.write(name, "old\n")
    project.commit()


def kept(project, path):
    (file,) = project.root.glob(f".git/tui-loop/aside/*/{path}")
    return file


def test_a_file_that_the_person_changed_meanwhile_stays_and_the_other_version_is_named(project):
    prepare(
        project,
        "echo ours | tee a.txt > new.txt; rm b.txt; echo mine > $TUI_LOOP_INPUT/a.txt",
    )
    said = project.run(*RUN, str(project.root), code=4).out
    assert project.read("a.txt") == "mine\n"
    assert project.dirty == [" M a.txt", " D b.txt", "?? new.txt"]
    ours = kept(project, "workflow/a.txt")
    assert str(ours) in said and ours.read_text() == "ours\n"


def test_the_next_phase_sees_an_edit_made_at_a_pause_and_no_earlier_version_is_lost(project):
    prepare(project, "echo first > a.txt", "echo second >> a.txt")
    project.run(*RUN, "--until", "p0")
    assert project.read("a.txt") == "first\n"
    project.write("a.txt", "edited\n")
    project.run("workflow", "resume")
    assert project.read("a.txt") == "edited\nsecond\n"
    assert kept(project, "before/a.txt").read_text() == "edited\n"


def test_new_ignored_files_arrive_with_the_checkouts_path_and_the_persons_are_spared(project):
    build = 'mkdir -p out; echo "$PWD $TUI_LOOP_INPUT" > out/report; ln -sf "$PWD/a.txt" out/link'
    prepare(project, f"{build}; echo example > .env", "cp .env seen.txt")
    project.write(".env", "KEY=mine\n")

    said = project.run(*RUN, "one").out

    assert project.read(".env") == "KEY=mine\n" and str(kept(project, "workflow/.env")) in said
    assert project.read("seen.txt") == "example\n"
    assert (project.root / "out/link").readlink() == project.root / "a.txt"
    project.run(*RUN, "two")
    assert project.read("out/report") == f"{project.root} two\n"


def test_steps_make_a_branch_and_commit_and_push_across_phases(project):
    prepare(
        project,
        "git switch -c topic; echo new > new.txt; git add new.txt",
        "git commit -m First; echo edited > a.txt",
        "git commit -am Second && git push -u origin HEAD",
    )
    project.git("init", "-q", "--bare", str(project.outside / "remote"))
    project.git("remote", "add", "origin", str(project.outside / "remote"))

    project.run(*RUN, "--until", "p1")
    assert "the branch topic" in project.run("workflow", "resume").out

    assert project.git("log", "--format=%s", "origin/topic") == "Second\nFirst\nstart"
    assert (project.files_in("topic~"), project.files_in("topic")) == (["new.txt"], ["a.txt"])
    assert project.git("branch", "--show-current") == "main" and project.subjects == ["start"]
    project.git("stash", "-u")
    project.git("switch", "topic")


def test_a_steps_commit_reaches_the_persons_branch_and_their_other_changes_stay(project):
    prepare(project, "echo 1 > a.txt", "echo 2 > a.txt; git commit -m Ours a.txt; echo 3 > a.txt")
    project.write("b.txt", "theirs\n")
    project.git("add", "b.txt")
    project.run(*RUN)
    assert project.subjects == ["start", "Ours"] and project.git("show", "HEAD:a.txt") == "2"
    assert project.dirty == [" M a.txt", "M  b.txt"] and project.read("a.txt") == "3\n"


def test_a_steps_commit_gets_a_branch_if_the_person_has_committed_meanwhile(project):
    meanwhile = "git -C $TUI_LOOP_INPUT commit --allow-empty -m Theirs"
    prepare(project, f"echo 1 > a.txt; git commit -am Ours; {meanwhile}")
    said, branch = project.run(*RUN, str(project.root)).out, manifest(project)["branch"]
    assert project.subjects == ["start", "Theirs"] and branch in said
    assert project.git("log", "--format=%s", branch) == "Ours\nstart"


@pytest.mark.parametrize("in_git", [True, False])
def test_checks_and_setup_run_on_uncommitted_files_and_git_stores_none(project, in_git):
    project.configure(checks=["grep private a.txt && test -f ready"], setup="touch ready")
    write_workflow(project, phase("p", command("s", "touch new.txt"), validation={"checks": True}))
    project.write("a.txt", "old\n")
    if in_git:
        project.commit()
    project.write("a.txt", "private\n")
    project.run(*RUN)
    assert project.has("new.txt") and project.has(".git") == in_git
    if in_git:
        stored = project.git("cat-file", "--batch-all-objects", "--batch-check")
        assert project.git("hash-object", "a.txt") not in stored


def test_in_place_needs_a_clean_checkout_and_then_works_in_it(project):
    prepare(project, "touch new.txt", "test $PWD -ef $TUI_LOOP_INPUT")
    project.write("a.txt", "theirs\n")
    assert (
        "uncommitted changes: a.txt"
        in project.run(*RUN, str(project.root), "--in-place", code=3).text
    )
    project.commit()
    project.run(*RUN, str(project.root), "--in-place", "--until", "p0")
    project.run("workflow", "resume")
    assert project.dirty == ["?? new.txt"]


def test_a_step_makes_the_commit_that_a_new_repository_lacks(project):
    project.configure()
    write_workflow(project, phase("p", command("s", "touch a.txt; git add -A; git commit -m Ours")))
    project.git("init", "-q")
    project.run(*RUN)
    assert project.subjects[-1] == "Ours" and project.has("a.txt") and not project.dirty


def test_a_file_or_a_folder_of_the_persons_that_is_in_the_way_stays(project):
    ours = "mkdir docs; echo ours | tee docs/a.md > notes"
    theirs = "cd $TUI_LOOP_INPUT; mkdir notes; echo mine | tee notes/a.md > docs"
    prepare(project, f"{ours}; {theirs}")
    assert "both changed docs/a.md, notes" in project.run(*RUN, str(project.root), code=4).out
    assert project.read("docs") == project.read("notes/a.md") == "mine\n"
    assert project.dirty == ["?? docs", "?? notes/a.md"]
    for path in ("docs/a.md", "notes"):
        assert kept(project, f"workflow/{path}").read_text() == "ours\n"
