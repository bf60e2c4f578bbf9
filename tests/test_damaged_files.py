"""A project's file that is damaged or huge is read as saying nothing, and never as a pass."""

import os

import pytest

from tui_loop import documents, limits
from tui_loop.checks.detect import detect, missing_program
from tui_loop.checks.purpose import purpose_of
from tui_loop.checks.select import Selector
from tui_loop.config.model import Config
from tui_loop.errors import BadInput
from tui_loop.files import write_atomic
from tui_loop.observe.actions import Action
from tui_loop.plan.file import PlanFile
from tui_loop.plan.guard import PlanGuard
from tui_loop.toolchains.base import Original
from tui_loop.toolchains.python_environments import find_environments
from tui_loop.toolchains.reports import read_xml
from tui_loop.toolchains.results import TestResult
from tui_loop.toolchains.runner import Launch
from tui_loop.toolchains.runners.pytest import Pytest

ALIASES = f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 50}]"


@pytest.mark.parametrize(
    ("parse", "text", "said"),
    [
        (documents.parse_json, "[" + "0," * limits.MOST_VALUES + "0]", "too many values"),
        (documents.parse_yaml, "#" * (limits.MANIFEST.size + 1), "over 2 MB"),
        (documents.parse_yaml, r'a: "\UFFFFFFFF"', "an escape names no character"),
        (documents.parse_yaml, ALIASES, "aliases repeat too much"),
    ],
    ids=["values", "size", "escape", "aliases"],
)
def test_a_document_that_cannot_be_read_says_why(parse, text, said):
    with pytest.raises(ValueError, match=said):
        parse(text)


def test_a_broken_package_json_still_has_a_check(project):
    project.write("package.json", '{"scripts": ')
    assert list(detect(project.root, Config()).checks.values()) == ["npm test"]


def test_a_task_file_that_cannot_be_read_is_not_taken_for_harmless(project):
    project.write("Makefile", "test:\n\tpytest\n" + "#" * limits.MANIFEST.size)
    assert purpose_of("make test", project.root).runs_other_programs
    assert purpose_of(f"mise -C {'x' * 300} run test", project.root).runs_other_programs


def test_an_open_quote_is_left_for_the_shell_to_report(project):
    assert missing_program("nosuchtool 'test", project.root, project.env["PATH"]) is None


@pytest.mark.parametrize(
    ("line", "settings", "expected"),
    [
        ("pytest", 'testpaths = ["tests"]', "pytest tests/test_a.py"),
        ("pytest -k 'open", "", None),
        ("pytest", "testpaths = [", None),
        ("pytest", "# testpaths", None),
        ("pytest", "testpaths = 5", None),
        ("pytest", 'testpaths = [["tests"]]', None),
    ],
)
def test_every_test_runs_when_the_line_or_testpaths_is_damaged(project, line, settings, expected):
    project.write("pyproject.toml", f"[tool.pytest.ini_options]\n{settings}")
    tests = ["tests/test_a.py", "tests/test_b.py"]
    for name in tests:
        project.write(name, "")
    assert Selector(project.root).narrow(line, tests[:1], tests) == expected


def test_tests_are_picked_by_name_where_the_line_cannot_be_split(project):
    launch = Launch("pytest -q \\", {}, project.root, project.outside)
    Pytest().select(launch, [TestResult("failed", "test_a", "test_a.py")])
    assert launch.line == "pytest -q \\" and "test_a" in launch.env["PYTEST_ADDOPTS"]


def test_an_action_with_a_nul_byte_is_refused():
    with pytest.raises(ValueError, match="has a NUL byte in it"):
        Action.parse("run_cli", "echo \0")


@pytest.mark.slow
def test_a_report_with_too_many_results_is_refused_and_not_cut_short(project):
    path = project.write("junit.xml", f"<testsuite>{'<testcase/>' * 500_000}</testsuite>")
    with pytest.raises(limits.OverLimit, match="has over 500,000 results"):
        read_xml(path)


async def test_a_python_that_does_not_start_is_left_out(project):
    project.tool("python3", "echo 'pyenv: no such version' >&2; exit 127")
    env = project.env | {"PATH": str(project.home / "bin")}
    original = Original(project.root, project.root, [], env, [], project.outside, limits.MB)
    assert not (await find_environments(original, None, True)).folders


def test_a_write_that_fails_leaves_what_was_there_and_no_other_file(project):
    project.write("PLAN.md/notes.txt", "mine")
    with pytest.raises(IsADirectoryError):
        write_atomic(project.root / "PLAN.md", b"new")
    assert os.listdir(project.root) == ["PLAN.md"] and project.read("PLAN.md/notes.txt") == "mine"


def test_a_plan_that_the_person_damaged_is_reported_and_never_put_back(project):
    path = project.write("PLAN.md", "- [ ] One\n")
    guard = PlanGuard(PlanFile(path, Config().plan), lambda *_: None)
    path.write_bytes(edited := b"- [ ] One\n- [ ] Caf\xe9\n")
    with pytest.raises(BadInput, match="line 2: the byte 0xE9"):
        guard.current()
    assert path.read_bytes() == edited
