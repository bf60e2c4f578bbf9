"""Per-test results from pytest, and from report files. tests/toolchains has the other runners."""

import os

import pytest

from tests.support.runners import run_check, statuses
from tui_loop.checks.recorder import recording
from tui_loop.toolchains import go
from tui_loop.toolchains.results import TestResults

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


@pytest.mark.slow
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


def test_a_run_that_stops_early_is_not_complete(project):
    project.write(FILE, TESTS)
    results = run_check(project, "pytest -qx")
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


UNITTEST = """
    import sys, unittest
    class Cart(unittest.TestCase):
        def test_good(self): print("noise", file=sys.stderr)
        def test_bad(self):
            "It has a docstring."
            self.assertEqual(1, 2)
        def test_later(self):
            print("noise", file=sys.stderr)
            self.skipTest("later")
        @unittest.expectedFailure
        def test_known(self): self.fail()
        def test_rows(self):
            for row in (0, 1):
                with self.subTest(row=row): self.assertEqual(row, 0)
        def test_some_rows(self):
            for row in (0, 1):
                with self.subTest(row=row):
                    if row: self.skipTest(f"no row {row}")
    class Till(unittest.TestCase):
        @classmethod
        def setUpClass(cls): raise OSError
        def test_opens(self): pass
"""
UNITTEST_FAILURES = {
    "test_shop.Cart.test_bad",
    "test_shop.Cart.test_rows",
    "test_shop.Cart.test_rows (row=1)",
    "test_shop.Till.setUpClass",
    "test_broken",
}


def test_unittest_reports_every_test(project):
    project.write("test_shop.py", UNITTEST)
    project.write("test_broken.py", "import nowhere")
    results = run_check(project, "python3 -m unittest discover -s .")
    assert results.complete and results.names_every_test
    assert statuses(results) == dict.fromkeys(UNITTEST_FAILURES, "failed") | {
        "test_shop.Cart.test_good": "passed",
        "test_shop.Cart.test_some_rows": "passed",
        "test_shop.Cart.test_later": "skipped",
        "test_shop.Cart.test_known": "skipped",
    }
    bad = results.tests["test_shop.Cart.test_bad"]
    assert bad.file == "test_shop.py" and "1 != 2" in bad.text


def test_unittest_behind_a_script_reports_its_failures_and_loses_no_fixed_test(project):
    project.write("test_shop.py", UNITTEST)
    project.write("test_broken.py", "import nowhere")
    project.write("test.sh", "python3 -B -m unittest")
    before = run_check(project, "sh test.sh")
    assert set(before.failed) == UNITTEST_FAILURES and before.complete
    project.write("test_shop.py", UNITTEST.replace("(1, 2)", "(2, 2)"))
    assert run_check(project, "sh test.sh").lost_since(before) == []
    project.write("test.sh", "python3 -B -m unittest -f")
    assert not run_check(project, "sh test.sh").complete


def test_a_skipped_subtest_does_not_make_its_test_skipped_under_pytest(project):
    project.write("test_shop.py", UNITTEST)
    found = statuses(run_check(project, "pytest -q"))
    assert found["test_shop.py::Cart::test_some_rows"] == "passed"
    assert found["test_shop.py::Cart::test_later"] == "skipped"
    decorated = "@unittest.skip('off')\n        def test_some_rows"
    project.write("test_shop.py", UNITTEST.replace("def test_some_rows", decorated))
    found = statuses(run_check(project, "pytest -q"))
    assert found["test_shop.py::Cart::test_some_rows"] == "skipped"


# As pytest-rerunfailures writes them: a try that is repeated has no failure in it.
RERUNS = """<testsuite>
    <testcase classname="test_shop" name="test_bad"/>
    <testcase classname="test_shop" name="test_shaky"/>
    <testcase classname="test_shop" name="test_bad"><failure>wrong</failure></testcase>
    <testcase classname="test_shop" name="test_shaky"/>
</testsuite>"""


def test_a_test_that_pytest_reruns_is_one_test(project):
    project.write("test_shop.py", "")
    project.write("saved.txt", RERUNS)
    results = run_check(project, "cp saved.txt junit.xml; false pytest")
    assert statuses(results) == {
        "test_shop.py::test_bad": "failed",
        "test_shop.py::test_shaky": "passed",
    }


def results_of(*tests):
    results = TestResults("any")
    for test in tests:
        test_id, _, status = test.partition("=")
        results.add(test_id, status or "passed", name=test_id)
    return results


@pytest.mark.parametrize(
    ("before", "now", "lost"),
    [
        (["t[items0-1]", "t[items1-3]"], ["t[items0-1]", "t[items1-2]", "t[items2-3]"], []),
        (["t[row0]", "t[row1]=skipped"], ["t[row0]=skipped", "t[row1]", "t[row2]=skipped"], []),
        (["Cart.[1] a", "Cart.[2] c"], ["Cart.[1] a", "Cart.[2] b", "Cart.[3] c"], []),
        (["m.TestCart/1_a"], ["m.TestCart/1_b", "m.TestCart/2_a"], []),
        (["t::case_1_a"], ["t::case_1_b", "t::case_2_a"], []),
        (["Cart.adds=failed", "Cart.adds"], ["Cart.adds"], []),
        (["Cart.adds", "Cart.adds"], ["Cart.adds"], ["Cart.adds (2)"]),
        (["t[items0]", "t[items1]"], ["t[items0]"], ["t[items1]"]),
        (["t[items0]", "t[items1]"], ["t[items0]=skipped", "t[items1]"], ["t[items0]"]),
        (["t[items0-1]"], ["t[items0-2]"], ["t[items0-1]"]),
        (["test_1"], ["test_2"], ["test_1"]),
    ],
)
def test_a_renumbered_row_or_a_rerun_is_not_lost(before, now, lost):
    assert results_of(*now).lost_since(results_of(*before)) == lost


@pytest.mark.parametrize(
    ("printed", "tests"),
    [
        ("> Task :a:test UP-TO-DATE\n> Task :b:test UP-TO-DATE", ["a.works", "b.works"]),
        ("> Task :a:test UP-TO-DATE\n> Task :b:test SKIPPED", ["a.works"]),
        ("> Task :a:test UP-TO-DATE\n> Task :b:jar UP-TO-DATE", ["a.works"]),
        ("", ["a.works", "b.works"]),
    ],
)
def test_the_reports_that_gradle_finds_up_to_date_are_read(project, printed, tests):
    project.write("settings.gradle", "include 'a', 'b'")
    for module in ("a", "libs/b"):
        path = f"{module}/build/test-results/test/TEST.xml"
        case = f"<testcase classname='{module[-1]}' name='works'/>"
        project.write(path, f"<testsuite>{case}</testsuite>")
        os.utime(project.root / path, (0, 0))
    project.write("gradlew", f"echo '{printed}'")
    assert list(run_check(project, "sh gradlew check").tests) == tests


GO_OUTPUT = """\
# ex/m/e [ex/m/e.test]
e/e.go:3:27: undefined: nope
# ex/m/untested
untested/u.go:2:1: syntax error
--- PASS: TestB (0.00s)
ok  \tex/m/b\t0.01s
?   \tex/m/c\t[no test files]
FAIL\tex/m/e [build failed]
"""


def test_a_go_package_that_does_not_build_has_the_compilers_error(project):
    project.write("printed.txt", GO_OUTPUT)
    results = run_check(project, "cat printed.txt; false")
    assert {each: results.tests[each].text for each in results.failed} == {
        "ex/m/e": "e/e.go:3:27: undefined: nope",
        "ex/m/untested": "untested/u.go:2:1: syntax error",
    }


@pytest.mark.parametrize(
    ("env", "platform", "file"),
    [
        ({"XDG_CONFIG_HOME": "/x"}, "darwin", "/h/Library/Application Support/go/env"),
        ({"XDG_CONFIG_HOME": "/x"}, "linux", "/x/go/env"),
        ({}, "linux", "/h/.config/go/env"),
        ({"GOENV": "/mine"}, "darwin", "/mine"),
    ],
)
def test_gos_stored_flags_are_looked_for_where_go_keeps_them(env, platform, file):
    assert str(go.settings_file({"HOME": "/h"} | env, platform)) == file


def test_tox_is_told_to_pass_pytests_options_on(project):
    project.write("tox.ini", "[testenv]\npassenv = HOME\n")
    project.env["TOX_OVERRIDE"] = "a.b=c"
    with recording("tox -e py", project.root, project.env) as recorder:
        assert "a.b=c;testenv.passenv+=PYTEST_ADDOPTS" in recorder.launch.env["TOX_OVERRIDE"]
    with recording("tox -p", project.root, project.env) as recorder:
        assert recorder.launch.env["TOX_OVERRIDE"] == "a.b=c"
