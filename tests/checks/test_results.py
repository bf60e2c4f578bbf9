"""Per-test results from pytest, and from report files. tests/toolchains has the other runners."""

import pytest

from tests.support.runners import run_check, statuses

TESTS = """
    import pytest

    def test_good(): pass
    def test_bad(): assert 1 + 1 == 3
    @pytest.mark.skip
    def test_later(): pass
    class TestCart:
        @pytest.mark.parametrize("text", ["a.b c"])
        def test_name(self, text): pass
"""
FILE = "tests/test_shop.py"
ALL = {
    f"{FILE}::test_good": "passed",
    f"{FILE}::test_bad": "failed",
    f"{FILE}::test_later": "skipped",
    f"{FILE}::TestCart::test_name[a.b c]": "passed",
}


@pytest.mark.parametrize("line", ["FOO=1 PYTHONPATH=. pytest -qx tests", "sh test.sh"])
def test_pytest_reports_every_test_and_runs_chosen_ones_alone(project, line):
    project.write(FILE, TESTS)
    project.write("test.sh", "pytest -q")
    results = run_check(project, line, thorough=True)
    assert statuses(results) == ALL and results.complete
    assert "assert (1 + 1) == 3" in results.describe(results.failed)
    alone = run_check(project, line, only=[f"{FILE}::TestCart::test_name[a.b c]"], of=results)
    assert statuses(alone) == {f"{FILE}::TestCart::test_name[a.b c]": "passed"}


def test_a_failure_is_told_without_pytests_colours(project):
    project.write(FILE, "def test_it(): assert 'i' == 'I'")
    results = run_check(project, "pytest -q --color=yes")
    told = results.describe(results.failed)
    assert "+ i\n" in told and "x1B" not in told


@pytest.mark.parametrize("line", ["pytest -qx", "pytest -q && echo lint"])
def test_a_run_that_stops_early_is_not_complete(project, line):
    project.write(FILE, TESTS)
    results = run_check(project, line)
    assert results.failed == [f"{FILE}::test_bad"] and not results.complete


@pytest.mark.slow
def test_two_runs_in_one_line_are_both_read_and_a_file_that_does_not_load_is_a_failure(project):
    project.write("test_one.py", "def test_one(): pass")
    project.write("test_two.py", "import missing")
    results = run_check(project, "pytest -q test_one.py; pytest -q test_two.py", thorough=True)
    assert statuses(results) == {"test_one.py::test_one": "passed", "test_two.py": "failed"}
    assert "No module named 'missing'" in results.tests["test_two.py"].text


JUNIT = """<?xml version="1.0" encoding="{}"?>
<testsuite><testcase classname="shop.CartTest" name="größe"/>
<testcase classname="shop.CartTest" name="adds"><failure message="expected 2"/></testcase>
<testcase classname="shop.CartTest" name="adds"><skipped/></testcase></testsuite>"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_only_a_junit_file_that_this_run_wrote_is_read(project, encoding):
    project.write("made.txt", JUNIT.format(encoding).replace("\n", "\r\n").encode(encoding))
    project.write("test.sh", "mkdir -p build/test-results; cp made.txt build/test-results/a.xml")
    results = run_check(project, "sh test.sh; sleep 0.05; exit 1")
    assert statuses(results) == {
        "shop.CartTest.größe": "passed",
        "shop.CartTest.adds": "failed",
        "shop.CartTest.adds (2)": "skipped",
    }
    assert run_check(project, "exit 1") is None
    assert run_check(project, "echo '<testsuite><testc' > junit.xml; exit 1") is None


def test_a_trx_file_is_read(project):
    project.write(
        "made.txt",
        """
        <TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"><Results>
        <UnitTestResult testName="Shop.Cart.Adds" outcome="Passed"/>
        <UnitTestResult testName="Shop.Cart.Later" outcome="NotExecuted"/>
        <UnitTestResult testName="Shop.Cart.Sums(n: 2)" outcome="Failed"><Output><ErrorInfo>
        <Message>Expected: 4</Message></ErrorInfo></Output></UnitTestResult>
        </Results><ResultSummary outcome="Failed"/></TestRun>
        """,
    )
    project.tool("dotnet", 'cp made.txt "$VSTestResultsDirectory/run.$VSTestLogger"; exit 1')
    results = run_check(project, "dotnet test")
    assert list(statuses(results).values()) == ["passed", "skipped", "failed"]
    assert results.describe(results.failed) == "FAILED Shop.Cart.Sums(n: 2)\nExpected: 4"
