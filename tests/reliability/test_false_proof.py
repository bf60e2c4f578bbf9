"""A check that fails on the old code for another reason than the change proves nothing."""

from tests.support.evidence import evidence, runs, shell_tests, tasks_that_write

CHANGE = {"shop.sh": "price=2\n", "tests/test_shop.sh": ". ./shop.sh\n"}


def test_a_test_that_needs_only_an_ignored_file_proves_nothing(project):
    checks = [shell_tests(project)]
    project.write(".gitignore", "online\njunit.xml\n")
    project.write("online", "")
    tasks_that_write(project, CHANGE | {"tests/test_shop.sh": "test -f online\n"}, checks=checks)
    project.run()
    assert evidence(project) == ["tested"] and runs(project, "old code")


def test_a_type_check_is_not_run_as_a_test(project):
    project.write("tox.ini", "[testenv:typing]\ncommands = mypy\n")
    project.tool("tox", "test -f shop.sh || test ! -d tests")
    tasks_that_write(project, CHANGE, checks=["tox run -e typing"])
    project.run()
    assert evidence(project) == ["checked"] and not runs(project, "old code")
