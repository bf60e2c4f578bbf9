"""Commit hooks see the branch that the work is for, although they run in a private folder."""

import pytest

TICKET = """
    ticket=$(git symbolic-ref --short HEAD | grep -o 'SHOP-[0-9]*') || exit 1
    git rev-parse -q --verify refs/tags/v1 >/dev/null && [ "$(git config shop.team)" = web ] &&
        echo "Ticket: $ticket" >> "$1"
"""


def start(project, *init):
    project.plan("- [ ] one\n")
    project.agent(max_retries=1)
    project.git("init", "-q", *init)
    project.commit()


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_hook_reads_the_branchs_name_the_other_refs_and_the_config(project, object_format):
    project.sandboxed = object_format == "sha1"
    start(project, f"--object-format={object_format}")
    project.git("switch", "-qc", "feature/SHOP-12")
    project.git("tag", "v1")
    project.git("config", "shop.team", "web")
    project.hook("prepare-commit-msg", TICKET)
    project.run()
    assert "Ticket: SHOP-12" in project.git("log", "-1", "--format=%B")
    assert project.files_in() == ["PLAN.md", "task-1.txt"] and not project.dirty


@pytest.mark.parametrize("sessions", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_a_hook_that_guards_main_blames_no_task(project, sessions):
    project.env["WITHHELD"] = "1"  # hooks that get all that the person has are not tried
    start(project)
    guard = '[ "$(git branch --show-current)" != main ] || { echo not on main; exit 1; }'
    if sessions:  # the start does not see it
        guard = f"[ -s {project.outside}/sessions ] || exit 0; {guard}"
    project.hook("pre-commit", guard)
    before = project.git("rev-parse", "main")
    said = project.run(code=3).err
    assert "every commit on main" in said and "--branch" in said and "not on main" in said
    assert project.git("rev-parse", "main") == before and len(project.sessions) == sessions
    assert project.read("PLAN.md") == "- [ ] one\n"
    project.run("--branch")
    assert project.git("show", "tui-loop/plan:task-1.txt") == "one"


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--in-place",)])
def test_a_hook_that_refuses_every_commit_blames_no_task_and_the_work_is_kept(project, flags):
    start(project)
    project.hook("pre-commit", "echo the licence has run out; exit 1")
    said = project.run(*flags, code=3).err
    assert "the licence has run out" in said and "--branch" in said
    assert project.read("PLAN.md") == "- [ ] one\n" and not project.dirty
    project.hook("pre-commit", "true")
    project.run(*flags)
    assert project.files_in() == ["PLAN.md", "task-1.txt"] and len(project.sessions) == 1


@pytest.mark.slow
def test_a_hook_that_only_minds_the_work_and_an_empty_commit_fails_the_task(project):
    start(project)
    project.write("mine.txt", "")
    project.commit("Mine")
    project.hook("pre-commit", "git diff --cached --name-only | grep -qx mine.txt")
    project.run(code=1)
    assert project.read("PLAN.md").startswith("- [!] one")


def test_a_hook_that_prunes_cannot_take_what_only_the_persons_index_has(project):
    start(project)
    project.write("staged.txt", "only in the index")
    project.git("add", "staged.txt")
    project.hook("post-commit", "git gc -q --prune=now; git prune")
    project.run()
    assert project.git("show", ":staged.txt") == "only in the index"
    assert project.has("task-1.txt")
