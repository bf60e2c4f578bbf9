"""A worktree has the submodules that the person's checkout has."""

import shutil

import pytest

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


@pytest.mark.slow
def test_lanes_have_the_submodules(project):
    project.agent(HONEST, checks=["test -f 'third party/lib/inner/core.h'"], max_retries=1)
    project.commit()
    project.run("--jobs", "2")
    assert project.read("PLAN.md").count("[x]") == 2 and project.dirty == []


@pytest.mark.slow
def test_a_kept_workspace_follows_the_recorded_commit(project):
    project.agent(f'{HONEST}; cat "third party/lib/core.h" >> "$OUT/seen"')
    for text, code in (("first\n", 4), ("second\n", 0)):
        project.write("third party/lib/core.h", text)
        project.git("-C", "third party/lib", "commit", "-qam", text, "--allow-empty")
        project.commit()
        project.run("--max-tasks", "1", code=code)
    assert (project.outside / "seen").read_text() == "first\nsecond\n"


@pytest.mark.slow
def test_a_submodules_ignored_files_are_copied_and_put_back(project):
    project.write("third party/lib/.gitignore", "built\n")
    project.git("-C", "third party/lib", "add", ".gitignore")
    project.git("-C", "third party/lib", "commit", "-qm", "Ignore the build")
    project.write("third party/lib/built/lib.a", "whole\n")
    built = "'third party/lib/built/lib.a'"
    agent = f"grep whole {built} || exit 1; echo broken > {built}; {HONEST}"
    project.agent(agent, checks=[f"grep whole {built}"], max_retries=1)
    project.commit()
    project.run("--jobs", "2")
    assert project.read("third party/lib/built/lib.a") == "whole\n" and project.dirty == []
