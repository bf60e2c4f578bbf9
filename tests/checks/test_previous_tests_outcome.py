"""Which failures of the previous tests count against a change."""

import pytest

from tui_loop.checks.edit import Edit
from tui_loop.checks.previous_tests.changes import CheckEdits, PreviousTests
from tui_loop.checks.previous_tests.outcome import counted_failures
from tui_loop.checks.report import CheckResult
from tui_loop.toolchains.results import TestResults

OLD = "def test_price(price):\n    assert price == 10\n"
EDITS = [
    Edit("test_shop.py", OLD, f"{OLD}def test_added(till):\n    assert till\n"),
    Edit("test_new.py", None, "import till\n"),
]


def run_with(file, name, status):
    tests = TestResults("pytest")
    tests.add(f"{file}::{name}", status, name, file)
    return CheckResult("pytest", "pytest", passed=status == "passed", tests=tests)


@pytest.mark.parametrize(
    ("file", "name", "counts"),
    [
        ("test_shop.py", "test_price[10]", True),
        ("test_shop.py", "test_price[999]", True),  # its id comes from the code under test
        ("test_other.py", "test_unheard_of", True),
        ("test_other.py", "", True),
        ("test_shop.py", "test_added", False),
        ("test_new.py", "", False),
    ],
)
def test_a_failure_counts_unless_the_change_wrote_that_test(tmp_path, file, name, counts):
    green = run_with("test_shop.py", "test_price[10]", "passed")
    change = CheckEdits(tmp_path, [], EDITS, set())
    failing = counted_failures(
        run_with(file, name, "failed"), green, green, change, PreviousTests()
    )
    assert failing == ([f"{file}::{name}"] if counts else None)
