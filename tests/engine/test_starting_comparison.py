"""A check that does worse in the workspace than in the checkout is never excused."""

import re

import pytest

from tests.support.project import start

PYTEST = "pytest -q -p no:cacheprovider"
TWO = "- [ ] one\n- [ ] two\n"
NEEDS = """
    import os
    def test_needs(): assert os.path.exists("PATH")
    def test_old(): assert False
"""


@pytest.fixture
def project(project):
    project.write(".gitignore", "__pycache__\n")
    return project


def said_by(project, *args, code=0):
    return " ".join(project.run("--accept-failures", *args, code=code).text.split())


@pytest.mark.slow
def test_a_test_that_passes_only_in_the_checkout_is_exit_3(project):
    project.write("test_a.py", NEEDS.replace("PATH", "../outside"))
    start(project, TWO, checks=[PYTEST])
    said = said_by(project, code=3)
    assert "in your checkout, to compare" in said and "--in-place" in said
    assert "Failing only there: test_a.py::test_needs." in said and project.sessions == []


@pytest.mark.slow
def test_a_failure_that_the_checkout_shares_is_compared_once_for_each_commit_of_yours(project):
    project.write("test_a.py", NEEDS.replace("PATH", "."))
    start(project, f"{TWO}- [ ] three\n", checks=[PYTEST])
    project.sandboxed = True
    assert "to compare" in said_by(project, "--max-tasks", "1", code=4)
    assert "to compare" not in said_by(project, "--max-tasks", "1", code=4)
    project.write("mine.txt", "")
    project.commit("mine")
    assert "to compare" in said_by(project)


def test_an_agents_work_does_not_run_in_the_checkout_until_you_take_it_for_yours(project):
    project.write(".gitignore", "local.db\n")
    project.write("check.sh", "true")
    start(project, TWO, checks=["sh check.sh"])
    project.write("check.sh", "rm -f local.db; false")
    project.commit("Work\n\nChecked-with: sh check.sh")
    project.write("local.db", "mine")
    said = said_by(project, "--max-retries", "1", code=1)
    assert "would run an agent's work among your files" in said and project.has("local.db")
    project.git(*re.search("'git (config .*?)'", said)[1].split())
    assert "in your checkout, to compare" in said_by(project, "--max-retries", "1", code=1)


def test_nothing_runs_in_a_dirty_checkout(project):
    project.write("code.txt", "")
    start(project, TWO, checks=[f"pwd >> {project.outside}/ran; false"])
    project.write("code.txt", "edited")
    assert "since that has uncommitted changes (code.txt)" in said_by(project, code=1)
    assert str(project.root) not in (project.outside / "ran").read_text()


def test_a_check_that_needs_an_untracked_file_names_it(project):
    start(project, TWO, checks=[f"pwd >> {project.outside}/ran; test -e local.ini"])
    project.write("local.ini", "")
    assert "It needs one of local.ini" in said_by(project, code=3) and project.sessions == []
    assert str(project.root) not in (project.outside / "ran").read_text()


def test_a_difference_that_does_not_repeat_is_no_fault(project):
    start(project, TWO, checks=[f"cd {project.outside}; test -e ran || {{ touch ran; false; }}"])
    assert "fail before any work" not in said_by(project)


@pytest.mark.parametrize("check", [PYTEST, "sh check.sh"])
def test_a_check_that_runs_the_checkouts_code_is_exit_3(project, check):
    project.write("src/shop.py", "RATE = 19\n")
    test = f"import sys\nsys.path.insert(0, '{project.root}/src')\nimport shop\ndef test_a(): pass"
    project.write("test_a.py", test)
    project.write("check.sh", f"python {project.root}/src/shop.py\n")
    start(project, TWO, checks=[check])
    assert "src/shop.py cannot be read as code" in said_by(project, code=3)
    assert project.sessions == [] and not project.dirty


@pytest.mark.slow
@pytest.mark.parametrize(("imported", "probes"), [("shop", 1), ("os", 0)])
def test_a_sound_check_is_probed_at_most_once(project, imported, probes):
    project.write("shop.py", "")
    project.write("test_a.py", f"import {imported}\ndef test_a(): pass")
    start(project, TWO, checks=[PYTEST])
    said = said_by(project, "--max-tasks", "1", code=4) + said_by(project)
    assert said.count("on broken code") == probes and project.read("shop.py") == ""


@pytest.mark.parametrize("is_installed", [False, True])
def test_a_red_start_with_no_packages_names_the_setup(project, is_installed):
    project.write(".gitignore", "node_modules\n")
    project.write("package.json", '{"devDependencies": {"vitest": "1"}}')
    if is_installed:
        project.write("node_modules/vitest/index.js", "")
    start(project, TWO, checks=["false"], max_retries=1)
    assert ('set setup = "npm' in said_by(project, code=1)) is not is_installed
