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


def test_a_hook_that_guards_main_keeps_the_work_off_it(project):
    start(project)
    guard = '[ "$(git branch --show-current)" != main ] || { echo not on main; exit 1; }'
    project.hook("pre-commit", guard)
    before = project.git("rev-parse", "main")
    assert "not on main" in project.run(code=None).text
    assert project.git("rev-parse", "main") == before
    project.run("--branch", "--retry")
    assert project.git("show", "tui-loop/plan:task-1.txt") == "one"


def test_a_hook_that_prunes_cannot_take_what_only_the_persons_index_has(project):
    start(project)
    project.write("staged.txt", "only in the index")
    project.git("add", "staged.txt")
    project.hook("post-commit", "git gc -q --prune=now; git prune")
    project.run()
    assert project.git("show", ":staged.txt") == "only in the index"
    assert project.has("task-1.txt")
