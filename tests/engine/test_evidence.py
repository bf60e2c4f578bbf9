"""How strong a commit's evidence is. tests/toolchains has the runners other than pytest."""

import pytest

from tests.support.evidence import evidence, runs, shell_tests, tasks_that_write
from tui_loop.checks import proof
from tui_loop.checks.edit import Edit

PYTEST = "pytest -q -p no:cacheprovider"
BUGGY = "def add(a, b):\n    return a - b\n"
FIXED = "def add(a, b):\n    return a + b\n"
ZERO = "from calc import add\n\ndef test_zero():\n    assert add(1, 0) == 1\n"
SUM = "\ndef test_sum():\n    assert add(1, 2) == 3\n"


def calculator(project):
    project.env["PYTHONDONTWRITEBYTECODE"] = "1"  # edits here come within one second
    project.write("calc.py", BUGGY)
    project.write("test_calc.py", ZERO)
    return project


@pytest.mark.slow
def test_each_commit_the_output_and_the_summary_say_how_strong_it_is(project):
    calc = calculator(project)
    tasks_that_write(
        calc,
        {"calc.py": FIXED, "test_calc.py": ZERO + SUM},
        {"calc.py": f"{FIXED}# Tidy.\n", "test_more.py": ZERO},
        {"calc.py": FIXED},
        {"mul.py": "def mul(a, b):\n    return a * b\n",
         "test_mul.py": "from mul import mul\n\ndef test_mul():\n    assert mul(2, 3) == 6\n"},
        checks=[PYTEST],
    )  # fmt: skip
    out = calc.run().out
    assert evidence(calc) == ["proven", "tested", "checked", "proven"]
    assert [event["evidence"] for event in calc.events("committed")] == evidence(calc)
    for number, word in enumerate(evidence(calc), 1):
        assert f", {word})" in out.rpartition(f"✓ {number} Change")[2].partition("\n")[0]
    assert len(runs(calc, "old code")) == 3 and not runs(calc, "clean")
    ran = runs(calc, "old code")[0]["output"]
    assert "1 failed" in ran and "passed" not in ran
    assert not calc.dirty


@pytest.mark.slow
def test_a_test_that_failed_before_proves_its_fix_with_no_extra_run(project):
    calc = calculator(project)
    calc.write("test_calc.py", ZERO + SUM)
    tasks_that_write(calc, {"calc.py": FIXED}, checks=[PYTEST])
    calc.run()
    assert evidence(calc) == ["proven"] and not runs(calc, "old code")


@pytest.mark.slow
def test_a_fix_that_lets_the_tests_load_again_is_proven(project):
    calc = calculator(project)
    calc.write("conftest.py", "from calc import sub\n")
    tasks_that_write(calc, {"calc.py": f"{BUGGY}sub = add\n"}, checks=[PYTEST])
    calc.run()
    assert evidence(calc) == ["proven"]


@pytest.mark.slow
def test_a_linter_that_prints_a_compilers_words_proves_nothing(project):
    calc = calculator(project)
    calc.tool("ruff", "! grep -q 'a - b' calc.py || { echo 'could not compile'; exit 1; }")
    change = {"calc.py": FIXED, "test_more.py": ZERO}
    tasks_that_write(calc, change, checks=[f"ruff check . && {PYTEST}"])
    calc.run()
    assert evidence(calc) == ["tested"]


def test_a_check_that_reports_no_tests_gives_checked_whatever_its_words(project):
    project.write("greet.sh", "echo hi\n")
    change = {"greet.sh": "echo hello\n", "tests/test_greet.sh": "sh greet.sh | grep -q hello\n"}
    whole = "for each in tests/*.sh; do [ ! -f $each ] || sh $each || exit; done"
    tasks_that_write(project, change, checks=[whole])
    project.run()
    assert evidence(project) == ["checked"] and not runs(project, "old code")


def test_any_runner_that_writes_a_junit_file_can_prove(project):
    project.write("greet.sh", "echo hi\n")
    change = {"greet.sh": "echo hello\n", "tests/test_greet.sh": "sh greet.sh | grep -q hello\n"}
    tasks_that_write(project, change, checks=["sh -n greet.sh", shell_tests(project)])
    project.run()
    assert evidence(project) == ["proven"] and len(runs(project, "old code")) == 1


def test_a_linter_that_is_given_the_tests_folder_proves_nothing(project):
    project.tool("ruff", "! grep -r 'import os' src tests")
    project.write("src/a.py", "import os\n")
    project.write("tests/__init__.py", "")
    checks = ["ruff check src tests"]
    tasks_that_write(project, {"src/a.py": "X = 1\n"}, checks=checks, accept_failures=True)
    project.run()
    assert evidence(project) == ["checked"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "new_test",
    [
        "@pytest.mark.skip\ndef test_mul():\n    assert mul(2, 3) == 6\n",
        "@pytest.mark.xfail\ndef test_mul():\n    assert mul(2, 3) == 6\n",
        "def mul_works():\n    assert mul(2, 3) == 6\n",
    ],
    ids=["skipped", "expected to fail", "not collected"],
)
def test_a_new_test_that_did_not_pass_earns_nothing_from_its_neighbours(project, new_test):
    tests = f"import pytest\nfrom calc import mul\n{ZERO}\n{new_test}"
    change = {"calc.py": f"{BUGGY}mul = add\n", "test_calc.py": tests}
    tasks_that_write(calculator(project), change, checks=[PYTEST])
    project.run()
    assert evidence(project) == ["checked"]


@pytest.mark.slow
def test_a_changed_table_proves_through_the_old_test_that_reads_it(project):
    test = "from calc import add\nROWS = [{}]\ndef test_rows():\n"
    test += "    assert all(add(a, b) == total for a, b, total in ROWS)\n"
    calculator(project).write("test_calc.py", test.format("(1, 0, 1)"))
    change = {"calc.py": FIXED, "test_calc.py": test.format("(1, 0, 1), (1, 2, 3)")}
    tasks_that_write(project, change, checks=[PYTEST])
    project.run()
    assert evidence(project) == ["proven"]


@pytest.mark.slow
def test_a_test_in_a_folder_with_a_dot_can_prove(project):
    test = "import pytest\nfrom calc import add\n\n@pytest.mark.parametrize('n', [1])\n"
    test += "def test_double(n):\n    assert add(n, n) == 2\n"
    calculator(project).write("pytest.ini", "[pytest]\npythonpath = .\n")
    tasks_that_write(project, {"calc.py": FIXED, "tests/v1.2/test_two.py": test}, checks=[PYTEST])
    project.run()
    assert evidence(project) == ["proven"]


def test_with_no_checks_a_commit_is_unchecked(project):
    tasks_that_write(project, {"calc.py": FIXED, "test_calc.py": ZERO}, checks=[])
    project.run()
    assert evidence(project) == ["unchecked"]


@pytest.mark.slow
def test_require_proof_fails_unproven_code_and_lets_prose_and_tests_land(project):
    changes = {"README.md": "Hello.\n"}, {"test_it.sh": "true\n"}, {"calc.py": FIXED}
    tasks_that_write(project, *changes, max_retries=2)
    assert "it brings no test" in project.run("--require-proof", code=1).out
    assert evidence(project) == ["checked", "checked"] and "[!] Change 3" in project.read("PLAN.md")
    assert "fails without your change" in project.prompts[0] and "not proven" in project.prompts[3]


def test_a_file_that_is_only_named_after_the_tests_is_no_test():
    named = """.github/workflows/test.yml requirements-test.txt requirements/test.txt docs/test.md
        docker-compose.test.yml tsconfig.spec.json api-spec.yaml""".split()
    tests = ["test_requirements.py", "requirements_test.go", "test_api.yaml", "test_usage.txt"]
    assert list(filter(proof.belongs_to_tests, named + tests)) == tests


RUST = """\
pub fn one() -> i32 {
    1
}

#[cfg(test)]
mod tests {
    #[test]
    fn is_one() {
        assert_eq!(super::one(), 1);
    }
}
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_rust_tests_are_told_from_the_code_beside_them(ending):
    before = RUST.replace("    1\n", "    2\n").partition("#[cfg")[0]
    edit = Edit("src/lib.rs", before, f"mod more;\n{RUST}fn after() {{}}\n".replace("\n", ending))
    spliced = proof.old_code_with_new_tests(edit)
    assert "    2\n" in spliced and "fn is_one" in spliced and "mod more;" in spliced
    assert "fn after" not in spliced and proof.changes_code(edit)
    assert not proof.changes_code(Edit("src/lib.rs", RUST.partition("#[cfg")[0], RUST))
