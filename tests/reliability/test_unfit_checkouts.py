"""A checkout or a machine in which no work can be done is named, and no task is blamed."""

import pytest

from tests.support.project import start

PLAN = "- [ ] One\n"


def require_fault(project, said, *arguments, code=3):
    assert said in project.run(*arguments, code=code).text
    assert not project.sessions and project.read("PLAN.md") == PLAN


@pytest.mark.parametrize(
    ("operation", "said"),
    [
        (["merge"], "A merge is in progress"),
        (["merge", "--squash"], "Resolve the conflicts in a.txt"),
    ],
)
def test_a_run_in_place_leaves_the_persons_conflict_alone(project, operation, said):
    start(project, PLAN)
    project.git("branch", "other")
    for branch in ("other", "main"):
        project.git("switch", "-q", branch)
        project.write("a.txt", f"{branch}\n")
        project.commit(branch)
    project.git(*operation, "other", check=False)
    before = project.read("a.txt")
    require_fault(project, said, "--in-place")
    assert "<<<<<<<" in before and project.read("a.txt") == before


def test_a_hook_that_refuses_the_first_commit_is_quoted(project):
    project.plan(PLAN)
    project.agent()
    project.git("init", "-q")
    project.hook("pre-commit", "echo Not today.; exit 1")
    require_fault(project, "Not today.")
    assert not project.git("ls-files") and not project.git("rev-list", "--all")


def test_workspaces_may_not_lie_inside_the_repository(project):
    start(project, PLAN)
    project.env["XDG_STATE_HOME"] = str(project.root / "state")
    require_fault(project, "Set XDG_STATE_HOME to a folder outside it")


def test_a_missing_git_is_named(project):
    start(project, PLAN)
    project.env["PATH"] = str(project.home / "bin")
    (project.home / "bin/bash").symlink_to("/bin/bash")
    require_fault(project, "git is not on PATH")


def test_a_workspace_gets_no_copy_from_outside_the_project(project):
    start(project, PLAN, worktree={"copy": ["../outside"]})
    require_fault(project, "must name files inside the project", code=2)


def test_a_config_that_cannot_be_read_is_not_taken_for_none(project):
    project.plan(PLAN)
    (project.root / "tui-loop.toml").symlink_to("tui-loop.toml")
    require_fault(project, "tui-loop.toml cannot be read", code=2)
