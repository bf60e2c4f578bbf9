"""Comparing what a linter prints with what it printed on the last commit."""

import pytest

from tui_loop.checks.findings import read_findings
from tui_loop.checks.report import CheckResult, compare

OLD = "a.py:3: error: wrong type\n"
RUFF = """\
F401 [*] `os` imported but unused
{pad}--> {file}:{line}:8
{pad} |
{line} | import os
{pad} |        ^^
{line} | {near}
{pad} |
help: Remove unused import: `os`
{pad} |
{pad} - import os
{line} + {near}
{pad} |

Found 1 error.
"""
IN_A = RUFF.format(file="a.py", line=1, pad=" ", near="x = 1")
MOCHA = "  cart\n    ✔ adds\n    1) empties\n{}\n  {} passing (4ms)\n  1 failing\n"


def is_excused(before, now, code=1):
    def result(output, code):
        findings = read_findings(output, ["lint --all"])
        return CheckResult("lint", "lint", False, code, output=output, findings=findings)

    return compare(result(now, code), result(before, 1), "", count_missing=True).excusable


@pytest.mark.parametrize(
    ("before", "now"),
    [
        (OLD, "a.py:30: error: wrong type\n"),
        (OLD * 2, OLD),
        ("a.ts(9,5): error TS2322: no\n", "a.ts(10,12): error TS2322: no\n"),
        (
            f"{OLD * 2}Found 2 errors in 1 file (checked 1 source file)",
            f"{OLD}b.py:1: note: not checked\nFound 1 error in 1 file (checked 2 source files)",
        ),
        (f"{OLD}took 0.5s, log in /tmp/x1", f"{OLD}took 12.25s, log in /tmp/yy"),
        (IN_A, RUFF.format(file="a.py", line=12, pad="  ", near="def other(): pass")),
        ("a.js\n  9:1  error  no var\n", "a.js\n  10:1  error  no var\n"),
        (f"{OLD}    x = f(1)\n        ^~~~\n", f"{OLD}    y = f(1)\n        ^~~~\n"),
        (MOCHA.format("", 1), MOCHA.format("  till\n    new\n      ✔ opens\n", 2)),
    ],
)
def test_old_findings_are_excused_wherever_they_move(before, now):
    assert is_excused(before, now)


@pytest.mark.parametrize(
    ("before", "now"),
    [
        (OLD, f"{OLD}a.py:9: error: other\n"),
        (OLD, OLD * 2),
        (OLD, OLD.replace("a.py", "b.py")),
        ("f1.py:1: E501\n", "f2.py:1: E501\n"),
        ("a.py:1: E501\n", "a.py:1: E502\n"),
        (IN_A, IN_A.replace("a.py", "b.py")),
        ("a.js\n  9:1  error  no var\n", "b.js\n  9:1  error  no var\n"),
        (f"{OLD}5 problems", f"{OLD}6 problems"),
        (OLD, f"{OLD}2 files lack a licence"),
        (OLD, f"{OLD}error: unused\n  note: see the manual"),
        (" 1 | ERROR | long\n", " 1 | ERROR | long\n 2 | ERROR | tabs\n"),
        (OLD, ""),
        (f"Linting\n{OLD}", "Linting\n"),
        (OLD, f"{OLD}Traceback (most recent call last):\nKeyError"),
    ],
)
def test_a_new_finding_is_not_excused(before, now):
    assert not is_excused(before, now)


@pytest.mark.parametrize(
    "output",
    [
        "",
        "3 problems",
        "lint --all\nmake: *** [Makefile:2: lint] Error 1",
        "\n> shop@1.0.0 lint\n> lint --all\n",
        'Traceback (most recent call last):\n  File "a.py", line 1\nAssertionError',
        "a.py:1: error: syntax\nFound 1 error in 1 file (errors prevented further checking)",
        "run.sh: 1: lint: not found",
    ],
)
def test_a_check_that_names_no_finding_or_stops_early_is_never_excused(output):
    assert not is_excused(output, output)


def test_a_higher_exit_code_is_a_new_failure():
    assert not is_excused(OLD, OLD, code=2)
