"""A check that fails on the old code for another reason than the change proves nothing."""

from tests.support.evidence import evidence, runs, shell_tests, tasks_that_write

CHANGE = {"shop.sh": "price=2\n", "tests/test_shop.sh": ". ./shop.sh\n"}


def test_a_worktree_that_cannot_be_set_up_proves_nothing(project):
    checks = [f"sh fetch.sh && {shell_tests(project)}"]
    project.write(".gitignore", "online\njunit.xml\n")
    project.write("online", "")
    project.write("fetch.sh", "test -f online || { echo Network is unreachable; exit 1; }")
    project.write("tests/test_old.sh", "true\n")
    tasks_that_write(project, CHANGE, checks=checks, setup="sh fetch.sh")
    result = project.run()
    assert evidence(project) == ["tested"]
    assert "in a clean worktree, so tests may prove nothing" in result.out


def test_a_type_check_is_not_run_as_a_test(project):
    project.write("tox.ini", "[testenv:typing]\ncommands = mypy\n")
    project.tool("tox", "test -f shop.sh || test ! -d tests")
    tasks_that_write(project, CHANGE, checks=["tox run -e typing"])
    project.run()
    assert evidence(project) == ["checked"] and not runs(project, "old code")
