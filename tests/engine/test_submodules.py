"""A worktree has the submodules that the person's checkout has."""

import shutil

import pytest
from tui_loop.engine.workspace.preparation import own_checkout
from tui_loop.engine.workspace.scratch_tree import scratch_tree

from tests.support.live import open_run
from tests.support.project import HONEST

LOCAL = ("-c", "protocol.file.allow=always")


@pytest.fixture
def project(project):
    """`third party/lib` is a submodule, and has one of its own. Their remotes are gone."""
    inner, lib = project.outside / "inner", project.outside / "lib"
    for folder in (inner, lib):
        project.git("init", "-q", str(folder))
        project.write(folder / "core.h", "first\n")
        if folder == lib:
            project.git("-C", str(lib), *LOCAL, "submodule", "add", "-q", str(inner), "inner")
        project.git("-C", str(folder), "add", "-A")
        project.git("-C", str(folder), "commit", "-qm", "first")
    project.plan("- [ ] [P] one\n- [ ] [P] two\n")
    project.commit()
    project.git(*LOCAL, "submodule", "add", "-q", str(lib), "third party/lib")
    project.git(*LOCAL, "submodule", "update", "-q", "--init", "--recursive")
    project.commit()
    shutil.rmtree(inner)
    shutil.rmtree(lib)
    return project


def test_lanes_have_the_submodules(project):
    project.agent(HONEST, checks=["test -f 'third party/lib/inner/core.h'"], max_retries=1)
    project.commit()
    project.run("--jobs", "2")
    assert project.read("PLAN.md").count("[x]") == 2 and project.dirty == []
    assert len(project.git("worktree", "list").splitlines()) == 1


async def test_a_reused_worktree_follows_the_recorded_commit(project):
    async with open_run(project) as run:
        for text in ("first\n", "second\n"):
            project.write("third party/lib/core.h", text)
            project.git("-C", "third party/lib", "commit", "-qam", text, "--allow-empty")
            project.commit()
            async with scratch_tree(await own_checkout(run), "HEAD^{tree}") as space:
                assert (space.project / "third party/lib/core.h").read_text() == text
