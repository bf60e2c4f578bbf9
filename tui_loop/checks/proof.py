"""Telling tests from code, and reading what the new tests did on the old code."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from tui_loop.checks.edit import Edit
from tui_loop.toolchains.registry import has_role, is_manifest, owner_of
from tui_loop.toolchains.results import TestResult, TestResults
from tui_loop.toolchains.sources import blocks_of, mentions, name_in_source

# These are often named after the tests, and hold none.
_NO_TEST_FILE = re.compile(
    r"(^|/)(\.(github|gitlab|circleci)/|requirements.*\.(txt|in)$"
    r"|(docker-)?compose[^/]*\.ya?ml$|[jt]sconfig[^/]*\.json$)"
    r"|\.(md|rst|adoc)$|(^|[/_-])spec\.(ya?ml|json)$"
)
_NOT_CODE = re.compile(
    r"(?<!CMakeLists)\.(md|markdown|rst|adoc|txt|png|jpe?g|gif|svg|ico|webp)$"
    r"|(^|/)(\.[^/]+|LICEN[CS]E|COPYING|NOTICE|AUTHORS|tui-loop\.toml)$|^\.(github|tui-loop)/"
)
# jest and vitest report such a test as passed when it fails. Other runners call it skipped.
_EXPECTED_FAILURE = re.compile(r"\s*(?:test|it)(?:\.\w+)*\.(?:failing|fails)\b")


def is_test_file(path: str) -> bool:
    return has_role(path, "test") and not _NO_TEST_FILE.search(path)


def belongs_to_tests(path: str) -> bool:
    """Return whether this is a test file, or a helper, fixture or snapshot of the tests."""
    return is_test_file(path) or has_role(path, "helper")


def may_hold_code(path: str) -> bool:
    """Return whether the file is other than a test, prose or a list of dependencies."""
    return not (belongs_to_tests(path) or is_manifest(path) or _NOT_CODE.search(path))


def changes_code(edit: Edit) -> bool:
    """Return whether the edit changes what tests could prove: not tests, prose or dependencies."""
    path = edit.path
    if not may_hold_code(path):
        return False
    if holds_own_tests(path):
        return code_of(path, edit.before).split() != code_of(path, edit.after).split()
    return True


def holds_own_tests(path: str) -> bool:
    """Return whether a file of this kind may have tests beside its code."""
    return has_role(path, "code with tests")


def code_of(path: str, text: str | None) -> str:
    """Return a source file's text without the tests that stand beside its code."""
    return _code_and_tests(path, text)[0]


def test_texts(edit: Edit) -> tuple[str, str]:
    """Return the tests' text in the file before and after."""
    if is_test_file(edit.path):
        return edit.before or "", edit.after or ""
    return _code_and_tests(edit.path, edit.before)[1], _code_and_tests(edit.path, edit.after)[1]


@lru_cache(maxsize=128)  # it is asked for each test of the file
def _code_and_tests(path: str, text: str | None) -> tuple[str, str]:
    if toolchain := owner_of(path, "code with tests"):
        return toolchain.split_tests(text or "")
    return text or "", ""


def old_code_with_new_tests(edit: Edit) -> str | None:
    """Return that text for a file that may hold its own tests, and None for any other."""
    toolchain = owner_of(edit.path, "code with tests")
    if toolchain is None or edit.after is None:
        return None
    return toolchain.old_code_with_new_tests(edit.before or "", edit.after)


def brought_tests(
    now: TestResults, before: TestResults | None, edits: Iterable[Edit]
) -> tuple[TestResults, TestResults]:
    """Return the passing tests that are new or changed, and the other passing tests of their files.

    The edits' paths are as the runner's.
    """
    texts = {edit.path: test_texts(edit) for edit in edits}
    snapshots = {owner_of_snapshot(path) for path in texts}
    texts = {path: pair for path, pair in texts.items() if pair[0] != pair[1]}
    brought, neighbours = TestResults(now.runner), TestResults(now.runner)
    changed: dict[tuple[str, str, str], bool] = {}  # a table's rows are compared once
    for test_id, test in now.tests.items():
        if test.status != "passed":
            continue
        if test.file:
            homes = [texts[test.file]] if test.file in texts else []
        else:
            homes = [pair for pair in texts.values() if mentions(pair[1], _own_name(test))]
        if any(_is_expected_to_fail(test, new) for _, new in homes):
            continue
        if before is None:
            is_new = any(not old for old, _ in homes)
        else:
            is_new = bool(homes) and test_id not in before.tests
        key = test.file, _own_name(test), name_in_source(test)
        if key not in changed:
            changed[key] = any(_is_changed(test, old, new) for old, new in homes)
        if is_new or changed[key] or test.file in snapshots:
            brought.tests[test_id] = test
        elif homes:
            neighbours.tests[test_id] = test
    return brought, neighbours


def _is_expected_to_fail(test: TestResult, text: str) -> bool:
    return any(_EXPECTED_FAILURE.match(block[0]) for block in blocks_of(test, text))


def _is_changed(test: TestResult, old: str, new: str) -> bool:
    """Return whether the test's own lines differ. A new mention of its name is no change."""
    old_blocks, new_blocks = blocks_of(test, old), blocks_of(test, new)
    if not old_blocks:
        return bool(new_blocks)
    return not set(old_blocks) <= set(new_blocks)


def _own_name(test: TestResult) -> str:
    return test.name.partition("[")[0].rpartition("::")[2]


def owner_of_snapshot(path: str) -> str | None:
    found = re.fullmatch(r"(.*)__snapshots__/([^/]+)\.(snap|ambr)", path)
    if not found:
        return None
    folder, name, kind = found.groups()
    return f"{folder}{name}.py" if kind == "ambr" else f"{folder}{name}"
