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


@pytest.mark.parametrize(
    "text",
    [
        "thing = pytest.importorskip(NAME)",
        "await asyncio.create_subprocess_exec(*command)",
        "import doctest\ndoctest.testfile('README.md')",
        "source = Path('src/app/alone.py').read_text()",
        "serve('alone:app')",
    ],
)
def test_a_test_whose_reach_is_not_understood_is_run(project, text):
    line = narrow(project, "pytest", ["src/app/alone.py"], tests__test_odd=text)
    assert line == "pytest tests/test_alone.py tests/test_odd.py"


@pytest.mark.parametrize(
    ("line", "settings", "is_whole"),
    [
        ("pytest -p app.plugin", "", True),
        ("pytest", '[tool.pytest.ini_options]\naddopts = ["-p", "app.plugin"]', True),
        ("pytest", '[project.entry-points.pytest11]\napp = "app.plugin"', True),
        ("pytest -p no:cacheprovider", "", False),
    ],
)
def test_a_plugin_could_reach_every_test(project, line, settings, is_whole):
    project.write("pyproject.toml", settings)
    assert (narrow(project, line, ["src/app/alone.py"]) is None) == is_whole


def test_a_doctest_file_could_reach_anything(project):
    assert narrow(project, "pytest", ["src/app/alone.py"])
    sources = [*FILES, "tests/test_story.txt"]
    assert Selector(project.root).narrow("pytest", ["src/app/alone.py"], sources) is None
