"""What a test runner said about each test, in one form for every runner."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from itertools import count
from typing import ClassVar, Literal

from msgspec import Struct

from tui_loop.text import plural, trim

TestStatus = Literal["passed", "failed", "skipped"]

_TEXT_KEPT = 3000
_FAILURES_TOLD = 10
_FAILURES_NAMED = 60
# The number that a runner gives to a row of a table: `[2]` in JUnit, `#01` in Go, `case_2` in
# rstest, `items2` in pytest's brackets, and any number in the name of a Go subtest.
_ROW_NUMBER = re.compile(r"(?i)(?<=\[)\d+(?=\])|#\d+|(?:(?<=case[ _])|(?<=row[ _]))\d+")
_PYTEST_ROW_NUMBER = re.compile(r"(?<=[^\W\d])\d+(?=[-\]])")
_GO_SUBTEST = re.compile(r"(.*\.Test\w*/)(.*)")


class TestResult(Struct, frozen=True, omit_defaults=True):
    __test__: ClassVar[bool] = False  # not a class for pytest to collect

    status: TestStatus
    name: str = ""  # as the runner selects it; empty if the test cannot be run alone
    file: str = ""  # relative to the project, where the runner tells
    text: str = ""  # why it failed


class TestResults(Struct):
    """The tests of one run of a check, by an id that is the same in every checkout."""

    __test__: ClassVar[bool] = False

    runner: str
    tests: dict[str, TestResult] = {}
    complete: bool = True  # the run reached its end, so no failure kept a test from running
    names_every_test: bool = True  # or else those that passed may be left out

    def add(
        self, test_id: str, status: TestStatus, name: str = "", file: str = "", text: str = ""
    ) -> None:
        """Record a test. Tests that share an id are numbered, so that none hides another."""
        unique = self._free_id(test_id) if test_id in self.tests else test_id
        why = trim(text.strip(), _TEXT_KEPT) if status == "failed" else ""
        self.tests[unique] = TestResult(status, name, file, why)

    def extend(self, other: TestResults) -> None:
        """Add the tests of another report."""
        self.complete &= other.complete
        for test_id, test in other.tests.items():
            self.add(test_id, test.status, test.name, test.file, test.text)

    def _free_id(self, test_id: str) -> str:
        """Return the id with the next number. Those in use run from 2 up, so halving finds it."""
        numbers = range(2, len(self.tests) + 2)
        place = bisect_left(numbers, True, key=lambda n: f"{test_id} ({n})" not in self.tests)
        free = (each for n in count(2 + place) if (each := f"{test_id} ({n})") not in self.tests)
        return next(free)

    def record(
        self, test_id: str, status: TestStatus, name: str = "", file: str = "", text: str = ""
    ) -> None:
        """Record a test whose id is unique. A later report of it replaces all but a failure."""
        earlier = self.tests.pop(test_id, None)
        if earlier and earlier.status == "failed":
            status = "failed"
            text = f"{earlier.text.removesuffix(text)}\n{text}"
        self.add(test_id, status, name, file, text)

    def with_status(self, status: TestStatus) -> list[str]:
        return [test_id for test_id, test in self.tests.items() if test.status == status]

    @property
    def failed(self) -> list[str]:
        return self.with_status("failed")

    def lost_since(self, before: TestResults) -> list[str]:
        """Return the tests that ran before, and are now gone or skipped.

        A new row renumbers the rows below it, so a table has lost rows only if it has fewer.
        """
        if not (self.names_every_test and before.names_every_test):
            return []
        ran_before, ran_now = before._ran(), set(self._ran())
        fewer = Counter(map(_without_row_number, ran_before))
        fewer.subtract(map(_without_row_number, ran_now))
        return [
            test_id
            for test_id in ran_before
            # A failure with no name is no test: it is a file that did not load, or a threshold.
            if before.tests[test_id].name and not before._is_rerun(test_id)
            if test_id not in ran_now and fewer[_without_row_number(test_id)] > 0
        ]

    def _ran(self) -> list[str]:
        return [test_id for test_id, test in self.tests.items() if test.status != "skipped"]

    def _is_rerun(self, test_id: str) -> bool:
        """Return whether `add` has numbered this test after a failure with the same id."""
        first = re.sub(r" \(\d+\)$", "", test_id)
        return first != test_id and first in self.tests and self.tests[first].status == "failed"

    def describe(self, failing: list[str], room: int = 7000) -> str:
        """Return these failures as text for a person or a session: each test, and why it failed."""
        told, others = failing[:_FAILURES_TOLD], failing[_FAILURES_TOLD:]
        share = room // max(len(told), 1)
        parts = [f"FAILED {each}\n{trim(self.tests[each].text, share)}".strip() for each in told]
        names = [f"FAILED {each}" for each in others[:_FAILURES_NAMED]]
        if more := len(others) - len(names):
            names.append(f"and {plural(more, 'more test')}")
        return "\n\n".join(filter(None, [*parts, "\n".join(names)]))


def _without_row_number(test_id: str) -> str:
    if subtest := _GO_SUBTEST.fullmatch(test_id):
        return subtest[1] + re.sub(r"#?\d+", "", subtest[2])
    test, bracket, row = _ROW_NUMBER.sub("", test_id).partition("[")
    return test + bracket + _PYTEST_ROW_NUMBER.sub("", row)


def is_named_in(text: str, test_id: str, test: TestResult) -> bool:
    """Return whether a task's text names this test: by its id, its own name or its file."""
    own_name = test.name.partition("[")[0].rpartition("::")[2]
    quoted = [f"{mark}{own_name}{mark}" for mark in "`'\""] if own_name else []
    # A name such as "adds" or "works" is an ordinary word too, so it counts only in quotes.
    words = [test_id, own_name, test.file.rpartition("/")[2]]
    distinct = [word for word in words if word and not re.fullmatch(r"[A-Za-z][a-z]*", word)]
    if test.file and f"{test.file}::" in text:  # it names one test of that file, not all of them
        distinct = [word for word in distinct if not test.file.endswith(word)]
    return any(each in text for each in quoted) or any(
        re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text) for word in distinct
    )
