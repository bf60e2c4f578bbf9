import pytest

from tui_loop.checks.select import Selector

FILES = {
    "src/app/__init__.py": "",
    "src/app/base.py": "",
    "src/app/middle.py": "from . import base",
    "src/app/alone.py": "",
    "src/app/named.py": "",
    "src/app/untested.py": "",
    "tests/test_middle.py": "from app.middle import (\n    thing,\n)",
    "tests/test_alone.py": "import app.alone as a",
    "tests/test_named.py": "",
    "other/test_more.py": "def test():\n    from app import base",
}


def narrow(project, line, changed, **more):
    files = FILES | {name.replace("__", "/") + ".py": text for name, text in more.items()}
    for name, text in files.items():
        project.write(name, text)
    return Selector(project.root).narrow(line, changed, list(files))


@pytest.mark.parametrize(
    ("line", "changed", "expected"),
    [
        ("pytest -q", ["src/app/base.py"], "pytest -q other/test_more.py tests/test_middle.py"),
        ("pytest -x tests -k 'a or b'", ["src/app/base.py"], "pytest -x -k 'a or b' tests/test_middle.py"),  # noqa: E501
        ("uv run pytest", ["src/app/named.py", "NOTES.md"], "uv run pytest tests/test_named.py"),
        ("python -m pytest", ["tests/test_alone.py"], "python -m pytest tests/test_alone.py"),
        ("pytest", ["src/app/alone.py", "data.json"], None),
        ("pytest", ["src/app/alone.py", "src/app/untested.py"], None),
        ("pytest", ["src/app/__init__.py"], None),
        ("pytest --cov=app", ["src/app/alone.py"], None),
        ("pytest | tail", ["src/app/alone.py"], None),
        ("python lint.py", ["src/app/alone.py"], None),
    ],
)  # fmt: skip
def test_only_reachable_tests_and_everything_when_unsure(project, line, changed, expected):
    assert narrow(project, line, changed) == expected


def test_what_a_conftest_imports_reaches_every_test(project):
    assert (
        narrow(project, "pytest", ["src/app/alone.py"], tests__conftest="import app.alone") is None
    )


def test_a_test_that_starts_processes_could_reach_anything(project):
    line = narrow(project, "pytest", ["src/app/alone.py"], tests__test_cli="import subprocess")
    assert line == "pytest tests/test_alone.py tests/test_cli.py"


def test_testpaths_are_kept_to(project):
    project.write("pyproject.toml", '[tool.pytest.ini_options]\ntestpaths = ["tests"]')
    assert narrow(project, "pytest", ["src/app/base.py"]) == "pytest tests/test_middle.py"
