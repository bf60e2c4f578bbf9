"""Splitting a check into its steps, and telling whether a failed one got to its last."""

import asyncio

import pytest

from tui_loop.checks.failing_step import account_for_steps
from tui_loop.checks.report import CheckResult
from tui_loop.checks.steps import steps_of
from tui_loop.toolchains.results import TestResults

MAKEFILE = """\
check: lint test
lint:
\t@ruff check *.py
test: data.txt
\t-rm -f out
\t-coverage erase
\tpytest -q
both:
\tpytest -q
\tmypy .
"""
PACKAGE = """{"scripts": {
    "pretest": "tsc", "test": "jest", "lint": "eslint .", "all": "npm run lint && npm run e2e",
    "e2e": "playwright test"
}}"""


@pytest.mark.parametrize(
    ("line", "steps"),
    [
        ("pytest -k 'a && b' 2>&1 | tee log", ["pytest -k 'a && b' 2>&1 | tee log"]),
        ("pytest && ruff check . && echo fine", ["pytest", "ruff check ."]),
        ("cd api && A=1 pytest && mypy .", ["cd api && A=1 pytest", "cd api && mypy ."]),
        ("(cd api && pytest) && mypy .", ["cd api && pytest", "mypy ."]),
        ("bash -c 'pytest && mypy .'", ["pytest", "mypy ."]),
        ("pytest && echo 1 | ./smoke", ["pytest", "echo 1 | ./smoke"]),
        ("make test", ["make test"]),
        ("make check", ["make lint", "make test"]),
        ("make lint test", ["ruff check *.py", "pytest -q"]),
        ("make both", ["pytest -q", "mypy ."]),
        ("npm run lint", ["npm run lint"]),
        ("npm test", ["tsc", "jest"]),
        ("npm run all", ["npm run lint", "npm run e2e"]),
    ],
)
def test_the_steps_of_a_line(tmp_path, line, steps):
    (tmp_path / "Makefile").write_text(MAKEFILE)
    (tmp_path / "package.json").write_text(PACKAGE)
    found = steps_of(line, tmp_path)
    assert [step.line for step in found] == steps
    assert {step.on_failure for step in found} == {"stops"}


WHOLE = {"sh run.sh": "stops"}
STOPS = {"pytest": "stops", "mypy .": "stops"}


@pytest.mark.parametrize(
    ("script", "steps"),
    [
        ("set -euo pipefail\npytest # it's first\nmypy .\necho done", STOPS),
        ("#!/bin/sh -e\npytest\nmypy .", STOPS),
        ("pytest || exit 1\nmypy .", STOPS),
        ("pytest || { echo no; exit 1; }\nmypy .", STOPS),
        ("pytest || die 'no'\nmypy .", STOPS),
        ('set -e\ncd "$(dirname "$0")"\npytest &&\n  mypy .', STOPS),
        ("pytest\nmypy .", {"pytest": "ignores", "mypy .": "stops"}),
        ("pytest || s=1\nmypy . || s=1\nexit $s", {"pytest": "fails later", "mypy .": "stops"}),
        (
            "set -e\nexport A=1\npytest\nmypy .",
            {"export A=1 && pytest": "stops", "export A=1 && mypy .": "stops"},
        ),
        ("set -e\necho testing\nmypy . || true\npytest", WHOLE),
        ("pytest\ncode=$?\ndocker compose down\nexit $code", WHOLE),
        ("for f in *.c; do\n  if grep -n TODO $f; then s=1; fi\ndone\nexit $s", WHOLE),
        ("set -e\ncat <<EOF\na && b\nEOF", WHOLE),
        ("sh run.sh", WHOLE),
    ],
)
def test_the_steps_of_a_script(tmp_path, script, steps):
    (tmp_path / "run.sh").write_text(script)
    assert {step.line: step.on_failure for step in steps_of("sh run.sh", tmp_path)} == steps


def failed(line, *, tests=(), findings=()):
    results = TestResults("any")
    for test in tests:
        results.add(test, "failed", test)
    return CheckResult(line, line, False, tests=results if tests else None, findings=[*findings])


def account(folder, result, alone):
    """Return the result, and the steps that were run alone."""
    ran = []

    async def run_alone(step):
        ran.append(step)
        return alone

    return asyncio.run(account_for_steps(result, folder, run_alone)), ran


@pytest.mark.parametrize(
    ("line", "is_excusable"),
    [
        ("ruff check . && pytest", True),
        ("pytest && ruff check .", False),
        ("pytest; ruff check .", False),
        ("ruff check . || s=1; pytest || s=1; exit $s", False),
        ("pytest && git push", False),
        ('pytest && ./clean "$OUT"', False),
        ("set -e; for d in a b; do pytest $d; done", False),
    ],
)
def test_failing_tests_are_placed_without_running_a_step(tmp_path, line, is_excusable):
    result, ran = account(tmp_path, failed(line, tests=["old"]), None)
    assert result.tells_every_failure == is_excusable and not ran


@pytest.mark.parametrize(("alone", "is_excusable"), [("a.py:1: old", True), ("b.py:1: x", False)])
def test_the_last_step_was_reached_if_the_check_has_its_findings(tmp_path, alone, is_excusable):
    whole = failed("./build && mypy .", findings=["built new.py", "a.py:1: old"])
    result, ran = account(tmp_path, whole, failed("mypy .", findings=[alone]))
    assert ran == ["mypy ."] and result.tells_every_failure == is_excusable
    assert ("built new.py" in result.findings) != is_excusable


def test_a_step_with_the_same_tool_keeps_its_findings(tmp_path):
    whole = failed("flake8 . && flake8 z.py", findings=["a.py:1: new", "z.py:1: old"])
    result, _ = account(tmp_path, whole, failed("flake8 z.py", findings=["z.py:1: old"]))
    assert "a.py:1: new" in result.findings
