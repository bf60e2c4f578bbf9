"""A run leaves no cache folder in the home folder that no tool has written to."""

import pytest

from tests.support.project import start, wait_for
from tests.support.warm import WarmProject

CACHES = ("go", ".gradle", ".m2", ".npm")


@pytest.fixture
def project(project):
    project.sandboxed = True
    for name in ("go", "java", "npm"):
        project.tool(name, "true")
    return project


def caches_in(home):
    return [name for name in CACHES if (home / name).exists()]


def test_only_a_cache_with_a_download_stays(project):
    (project.home / ".npm").mkdir()
    start(project, "- [ ] one", checks=["touch ~/go/pkg/mod/first"])

    project.run()
    project.run("doctor", code=None)

    assert caches_in(project.home) == ["go", ".npm"]
    assert (project.home / "go/pkg/mod/first").exists()


def test_a_run_that_ends_leaves_the_caches_of_one_that_goes_on(project, tmp_path):
    waiting, go_on = project.outside / "waiting", project.outside / "go-on"
    agent = f"touch {waiting} made.txt; until [ -e {go_on} ]; do sleep 0.1; done"
    start(project, "- [ ] one", agent, checks=["test ! -e made.txt || touch ~/.npm/first"])
    process = project.start()
    wait_for(waiting.exists)
    other = WarmProject(tmp_path / "other")
    project.on_close.append(other.close)
    other.env, other.sandboxed = project.env, True
    start(other, "- [ ] one")

    other.run()
    go_on.touch()

    assert project.finish(process).code == 0
    assert caches_in(project.home) == [".npm"]
