"""Python's unittest, and Django's runner, which prints the same text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from tui_loop.toolchains.results import TestResults, TestStatus
from tui_loop.toolchains.runner import Launch, TestRunner
from tui_loop.toolchains.runners.pytest import locate

_UNITTEST = r"-m\s+unittest\b"
_DJANGO = r"(?:manage\.py|django-admin|-m\s+django)\s+test\b"
_TOTALS = re.compile(
    r"^Ran (\d{1,9}) tests? in [\d.]+s\n\n(?:OK|FAILED)(?: \((.*)\))?", re.MULTILINE
)
_FAULT_COUNT = re.compile(r"(?<!expected )(?:failures|errors|unexpected successes)=(\d{1,9})")
# A test's docstring, if it has one, comes on a line of its own before the dots.
_BEGINS = re.compile(r"^(\w[\w.]*) \(([\w.]*)\)(?:\n.*?)?? \.\.\. ", re.MULTILINE)
# An indented line tells of a subtest. What the test prints may come before its verdict.
_SKIPPED = re.compile(r"^(?! ).*(?:skipped ['\"].*|expected failure)$", re.MULTILINE)
_FAULT = re.compile(
    r"^={70}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+)(?: \(([\w.]*)\))?(.*)\n"
    r"((?s:.*?))(?=^={70}$|^-{70}\nRan \d)",
    re.MULTILINE,
)
_FIXTURE = re.compile(r"(?:setUp|tearDown)(?:Class|Module)")
_DID_NOT_LOAD = "unittest.loader."


class Unittest(TestRunner):
    name = "unittest"
    program = f"{_UNITTEST}|{_DJANGO}"
    is_last_resort = True

    def prepare(self, launch: Launch) -> None:
        # No variable makes these verbose, so behind a script they name only the tests that fail.
        if launch.ends_with(_UNITTEST):
            launch.append("--verbose")
        elif launch.ends_with(_DJANGO):
            launch.append("--verbosity=2")

    def read(self, launch: Launch, output: str) -> TestResults | None:
        totals = _TOTALS.findall(output)
        if not totals:
            return None
        results = TestResults(self.name)
        for method, owner, status in _listed_tests(output):
            if not _FIXTURE.fullmatch(method):
                test_id, name, file = _identify(launch.project, method, owner)
                results.record(test_id, status, name, file)
        results.names_every_test = len(results.tests) >= sum(int(ran) for ran, _ in totals)
        faults = _FAULT.findall(output)
        for method, owner, subtest, text in faults:
            test_id, name, file = _identify(launch.project, method, owner)
            text = launch.relative(text.rpartition(f"{'-' * 70}\n")[2])
            if subtest:  # each is a failure of its own, so that an old one hides no new one
                results.add(f"{test_id}{launch.relative(subtest)}", "failed", "", file, text)
                results.record(test_id, "failed", name, file, "A subtest failed.")
            else:
                results.record(test_id, "failed", name, file, text)
        counted = sum(int(count) for _, told in totals for count in _FAULT_COUNT.findall(told))
        results.complete = counted == len(faults) and not (faults and _fails_fast(launch))
        return results if results.tests else None


def _listed_tests(output: str) -> Iterator[tuple[str, str, TestStatus]]:
    """Yield the tests of a verbose run. The failures are read later, from their reports."""
    parts = _BEGINS.split(output)
    for method, owner, rest in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        verdict = re.split(r"\n[=-]{70}\n", rest, maxsplit=1)[0]
        yield method, owner, "skipped" if _SKIPPED.search(verdict) else "passed"


def _identify(project: Path, method: str, owner: str) -> tuple[str, str, str]:
    """Return a test's id, its own name and its file. A failure outside any test has no name."""
    if owner.startswith(_DID_NOT_LOAD):
        return method, "", locate(project, method)[0]
    owner = owner.removesuffix(f".{method}")  # Python 3.11 and later repeat the method there
    name = "" if _FIXTURE.fullmatch(method) else method
    return f"{owner}.{method}".lstrip("."), name, locate(project, owner)[0]


def _fails_fast(launch: Launch) -> bool:
    words = [*launch.line.split(), *(word for tool in launch.tools for word in tool)]
    return any(re.fullmatch(r"--failfast|-[bcqv]*f[bcqv]*", word) for word in words)
