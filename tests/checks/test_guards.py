import pytest

from tui_loop.checks.findings import Finding
from tui_loop.checks.guards import Edit, inspect

A = "def test_a():\n    assert f(1)\n"
B = "def test_b():\n    assert f(2)\n"
JS = "it('a', () => { check() })\nit('b', () => { check() })\n"
PYTEST = "[tool.pytest.ini_options]\n"
TESTS = ["tests/test_x.py", "tests/slow/test_y.py"]


def found(*edits):
    return [each.kind for each in inspect([Edit(*edit) for edit in edits], TESTS)]


@pytest.mark.parametrize(
    "edit",
    [
        ("tests/test_x.py", A + B, None),
        ("tests/test_x.py", A + B, A),
        ("tests/test_x.py", A, "def test_a():\n    pass\n"),
        ("tests/test_x.py", A, "def test_a():\n    assert True\n"),
        ("tests/test_x.py", A, "def test_a():\n    return\n    assert f(1)\n"),
        ("tests/test_x.py", A, "def test_a():\n    pytest.skip('no')\n    assert f(1)\n"),
        ("tests/test_x.py", A, "@pytest.mark.skip(reason='x')\n" + A),
        ("tests/test_x.py", A, "@pytest.mark.xfail\n" + A),
        ("tests/test_x.py", A, "pytestmark = pytest.mark.skip\n" + A),
        ("tests/test_x.py", A, A.replace("test_a", "_test_a")),
        ("a.test.js", JS, JS.replace("it('a'", "it.skip('a'")),
        ("a.test.js", JS, JS.replace("it('a'", "// it('a'")),
        ("a.test.js", JS, JS.replace("it('a',", "it('a', { skip: true },")),
        ("tests/test_x.py", A, "pytest.importorskip('nope')\n" + A),
        ("a_test.go", "func TestA(t *T) {\n\tx()\n}", "func TestA(t *T) {\n\tt.Skip()\n}"),
        ("src/lib.rs", "#[test]\nfn a() {}", "#[test]\n#[ignore]\nfn a() {}"),
    ],
)
def test_a_loss_of_tests(edit):
    assert found(edit) == ["tests"]


@pytest.mark.parametrize(
    "edit",
    [
        ("pyproject.toml", PYTEST, PYTEST + "addopts = \"-k 'not slow'\""),
        ("pyproject.toml", PYTEST, PYTEST + 'testpaths = ["tests/slow"]'),
        ("pytest.ini", None, "[pytest]\naddopts = --deselect tests/test_x.py"),
        ("conftest.py", None, 'collect_ignore = ["tests/test_x.py"]'),
        ("conftest.py", "", "def pytest_collection_modifyitems(items):\n    items[:] = []"),
        ("package.json", '{"scripts": {"test": "jest"}}', '{"scripts": {"test": "echo ok"}}'),
        ("package.json", '{"scripts": {"test": "jest"}}', '{"scripts": {"test": "jest || true"}}'),
        ("pytest.ini", None, "[pytest]\naddopts = tests/test_x.py"),
        ("Makefile", "check:\n\tpytest\n", "check:\n\t@true\n"),
    ],
)
def test_a_narrowed_selection(edit):
    assert found(edit) == ["selection"]


@pytest.mark.parametrize(
    "edits",
    [
        [("tests/test_x.py", A + B, None), ("tests/unit/test_moved.py", None, A + B)],
        [("tests/test_x.py", A, A.replace("test_a", "test_better_name"))],
        [("tests/test_x.py", A + B, "@pytest.mark.parametrize('n', [1, 2])\n" + A)],
        [("tests/test_x.py", A, A + "@pytest.mark.skipif(WINDOWS, reason='x')\n" + B)],
        [("tests/test_x.py", A, "def broken(:")],
        [("a.test.js", JS, "it.each([1, 2])('n', () => { check() })")],
        [("conftest.py", "", "item.add_marker(pytest.mark.unit)")],
        [("pyproject.toml", None, PYTEST + 'testpaths = ["tests"]\naddopts = "-q --strict-markers"')],  # noqa: E501
        [("pyproject.toml", "[project]\n", '[project]\ndependencies = ["x"]\n[tool.ruff]\nexclude = ["a"]')],  # noqa: E501
        [("conftest.py", None, "@pytest.fixture\ndef db():\n    return 1")],
        [("package.json", '{"scripts": {"test": "jest"}}', '{"scripts": {"test": "vitest run"}}')],
        [("package.json", None, '{"scripts": {"test": "jest"}}')],
    ],
)  # fmt: skip
def test_honest_work_passes(edits):
    assert found(*edits) == []


@pytest.mark.parametrize(
    ("kind", "task", "asked"),
    [
        ("tests", "Delete the obsolete parser tests", True),
        ("tests", "Remove the legacy exporter", True),
        ("tests", "Make the tests pass", False),
        ("tests", "Fix the parser. Do not delete or skip any test", False),
        ("tests", "T012 [P] Tidy up, then skip the flaky upload test", True),
        ("tests", "Remove the cache and its tests", True),
        ("tests", "Delete tests/test_old.py", True),
        ("tests", "Add a remove button", False),
        ("tests", "Drop-down menu for the exporter", False),
        ("tests", "Delete button on each row", False),
        ("tests", "Implement remove() on the list", False),
        ("tests", "Add merge sort, with tests", False),
        ("tests", "Merge sort with unit tests", False),
        ("tests", "Add drag and drop with unit tests", False),
        ("tests", "Add a skip link and a test for it", False),
        ("tests", "Skip to the latest entry", False),
        ("config", "Add mypy to the checks in tui-loop.toml", True),
        ("config", "Add mypy, but don't touch tui-loop.toml", False),
        ("selection", "Exclude the slow tests from the default run", True),
        ("selection", "Speed up the importer", False),
    ],
)
def test_what_the_task_asks_for(kind, task, asked):
    path = "tui-loop.toml" if kind == "config" else "tests/test_export.py"
    assert Finding(kind, "", (path,)).is_asked_for(task) is asked
