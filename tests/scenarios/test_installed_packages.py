"""Work that rests on a change to node_modules or .venv, which no commit will have."""

import pytest

from tests.support.project import HONEST, start

FILES = ("node_modules/pad/index.js", ".venv/lib/python3.11/site-packages/six.py")


@pytest.fixture
def project(project):
    project.write(".gitignore", "node_modules\n.venv\n")
    for name in FILES:
        project.write(name, "original\n")
    return project


@pytest.mark.parametrize("name", [*FILES, "node_modules/new.js"])
def test_work_that_passes_only_with_an_edited_package_fails(project, name):
    check = f"test ! -e task-1.txt || grep patched {name}"
    start(
        project, "- [ ] one\n", f"{HONEST}; echo patched >> {name}", checks=[check], max_retries=1
    )
    project.run(code=1)
    (reason,) = (event["reason"] for event in project.events("job_ended"))
    assert check in reason and project.sessions == ["1/1"] and project.subjects == ["start"]
    assert [project.read(each) for each in FILES] == ["original\n"] * 2


def test_what_a_failed_task_did_to_packages_is_undone_before_the_next(project):
    agent = f"""
        cat {" ".join(FILES)} node_modules/new.js > "$OUT/seen"
        echo patched | tee {FILES[0]} node_modules/new.js; rm {FILES[1]}
        [ $TUI_LOOP_TASK_LABEL = 2 ] && {HONEST}
    """
    start(project, "- [ ] one\n- [ ] [P] two\n", agent, max_retries=1)
    project.run("--keep-going", code=1)
    assert project.has("task-2.txt") and (project.outside / "seen").read_text() == "original\n" * 2
