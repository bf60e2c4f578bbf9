"""What an excused failure prints now that it did not print before.

A test is excused by its name, and a finding by the lines that look like one. Either can hide a new
fault, and only a reader can tell. So what is found here fails nothing: it goes to the judge.
"""

from __future__ import annotations

from tui_loop.checks.findings import without_what_varies
from tui_loop.checks.report import CheckResult
from tui_loop.text import trim

_TOLD = 600  # characters of one side of one failure


def changed_failures(now: CheckResult, before: CheckResult) -> dict[str, str]:
    """Return each failing test that prints something new, or else the check, with what is new."""
    if not (now.tests and now.failed_tests and before.tests):
        told = _difference(now.output.splitlines(), before.output.splitlines())
        return {now.line: told} if told else {}
    tests, earlier = now.tests.tests, before.tests.tests
    differences = {
        each: _difference(messages(tests[each].text), messages(earlier[each].text))
        for each in now.failed_tests
        if each in earlier
    }
    return {each: told for each, told in differences.items() if told}


def messages(text: str) -> list[str]:
    """Return a failure's lines without the indented ones, which quote code or list calls."""
    lines = text.splitlines()
    return [line for line in lines if not line.startswith((" ", "\t", ">"))]


def _difference(now: list[str], before: list[str]) -> str:
    new = _only_in(now, before)
    if not new:
        return ""
    gone = _only_in(before, now)
    return f"No longer:\n{gone}\nNow:\n{new}" if gone else f"Now also:\n{new}"


def _only_in(lines: list[str], others: list[str]) -> str:
    known = {"", *map(without_what_varies, others)}
    return trim("\n".join(line for line in lines if without_what_varies(line) not in known), _TOLD)
