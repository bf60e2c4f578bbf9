"""Telling tests from code, and reading what the new tests did on the old code."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from tui_loop.checks.detect import is_manifest
from tui_loop.checks.edit import Edit
from tui_loop.checks.results import TestResult, TestResults
from tui_loop.checks.sources import blocks_of

_TEST_FILE = re.compile(
    r"(^|/)(test[_-][^/]*\.\w+|[^/]*[_-](test|spec)\.\w+|tests?\.\w+|[^/]*\.(test|spec)\.[\w.]+"
    r"|[^/]*Tests?\.(java|kt|swift|cs))$|(^|/)(tests?|__tests__|spec)/.*\.([cm]?[jt]sx?|rs|sh|bats)$"
)
# These are often named after the tests, and hold none.
_NO_TEST_FILE = re.compile(
    r"(^|/)(\.(github|gitlab|circleci)/|requirements.*\.(txt|in)$"
    r"|(docker-)?compose[^/]*\.ya?ml$|[jt]sconfig[^/]*\.json$)"
    r"|\.(md|rst|adoc)$|(^|[/_-])spec\.(ya?ml|json)$"
)
_TEST_SUPPORT = re.compile(
    r"(^|/)([Tt]ests?|spec|testdata|__(tests|mocks|snapshots|fixtures)__|e2e)/|(^|/)conftest\.py$"
    r"|\.(snap|ambr)$"
)
_NOT_CODE = re.compile(
    r"(?<!CMakeLists)\.(md|markdown|rst|adoc|txt|png|jpe?g|gif|svg|ico|webp)$"
    r"|(^|/)(\.[^/]+|LICEN[CS]E|COPYING|NOTICE|AUTHORS|tui-loop\.toml)$|^\.(github|tui-loop)/"
)
_RUST_TEST_ITEM = re.compile(
    r"^#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?test\b)[^\n]*?\]"  # its attribute
    r"\s*(?:#\[[^\n]*\n)*"
    r"(?:[^\n]*[;}][ \t]*$|(?s:.*?)^\};?[ \t]*$)\n?",  # one line, or up to a brace at the margin
    re.MULTILINE,
)
_RUST_MODULE = re.compile(r"^(?:pub(?:\([\w ]+\))? )?mod (\w+);", re.MULTILINE)
# Each says that something is absent, and captures its name where the message has one.
_ABSENT = re.compile(
    r"(?:No module named|cannot import name|has no attribute|No such file or directory:"
    r"|Cannot find (?:module|package)|Failed to (?:load url|resolve import)|ENOENT:[^'\n]*"
    r"|provide an export named|Named export|undefined:|has no field or method|unresolved imports?"
    r"|cannot find \w+(?: or \w+)?|no (?:method|function or associated item|variant) named"
    r"|not provide package|no required module provides package)"
    r" [`'\"]?(?P<name>[^\s`'\")]+)"
    r"|(?i:no such file|not found|ECONNREFUSED|connection refused|KeyError: '[A-Z_]+')"
)


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path)) and not _NO_TEST_FILE.search(path)


def belongs_to_tests(path: str) -> bool:
    """Return whether this is a test file, or a helper, fixture or snapshot of the tests."""
    return is_test_file(path) or _TEST_SUPPORT.search(path) is not None


def changes_code(edit: Edit) -> bool:
    """Return whether the edit changes what tests could prove: not tests, prose or dependencies."""
    path = edit.path
    if belongs_to_tests(path) or is_manifest(path) or _NOT_CODE.search(path):
        return False
    if path.endswith(".rs"):
        return rust_code(edit.before).split() != rust_code(edit.after).split()
    return True


def test_texts(edit: Edit) -> tuple[str, str]:
    """Return the tests' text in the file before and after. Rust has tests beside its code."""
    before, after = edit.before or "", edit.after or ""
    if is_test_file(edit.path):
        return before, after
    if edit.path.endswith(".rs"):
        return _rust_tests(before), _rust_tests(after)
    return "", ""


def _rust_tests(text: str | None) -> str:
    return "".join(_RUST_TEST_ITEM.findall((text or "").replace("\r\n", "\n")))


def rust_code(text: str | None) -> str:
    return _RUST_TEST_ITEM.sub("", (text or "").replace("\r\n", "\n"))


def with_new_rust_tests(edit: Edit) -> str:
    """Return the file's old code with its new tests, and with the modules that may hold more."""
    old = rust_code(edit.before)
    added = set(_RUST_MODULE.findall(rust_code(edit.after))) - set(_RUST_MODULE.findall(old))
    modules = "".join(f"pub mod {name};\n" for name in sorted(added))
    return f"{old}\n{modules}{_rust_tests(edit.after)}"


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
    for test_id, test in now.tests.items():
        if test.status != "passed":
            continue
        if test.file:
            homes = [texts[test.file]] if test.file in texts else []
        else:
            homes = [pair for pair in texts.values() if _own_name(test) in pair[1]]
        if before is None:
            is_new = any(not old for old, _ in homes)
        else:
            is_new = bool(homes) and test_id not in before.tests
        is_changed = any(_is_changed(test, old, new) for old, new in homes)
        if is_new or is_changed or test.file in snapshots:
            brought.tests[test_id] = test
        elif homes:
            neighbours.tests[test_id] = test
    return brought, neighbours


def _is_changed(test: TestResult, old: str, new: str) -> bool:
    """Return whether the test's own lines differ. A new mention of its name is no change."""
    old_blocks, new_blocks = blocks_of(test, old), blocks_of(test, new)
    if not old_blocks:
        return bool(new_blocks)
    return any(block not in new_blocks for block in old_blocks)


def _own_name(test: TestResult) -> str:
    return test.name.partition("[")[0].rpartition("::")[2]


def owner_of_snapshot(path: str) -> str | None:
    found = re.fullmatch(r"(.*)__snapshots__/([^/]+)\.(snap|ambr)", path)
    return found and f"{found[1]}{found[2]}{'.py' * (found[3] == 'ambr')}"


def new_names(edits: Iterable[Edit]) -> set[str]:
    """Return the words that the change adds to the code, and the names of its new files."""
    names: set[str] = set()
    for edit in edits:
        if not belongs_to_tests(edit.path) and not is_manifest(edit.path):
            rust = edit.path.endswith(".rs")
            before, after = (rust_code(t) if rust else t or "" for t in (edit.before, edit.after))
            defined = re.sub(r"(?m)^\s*(?:import|from|use)\b.*|.*\brequire\(.*", "", after)
            names |= set(re.findall(r"\w+", defined)) - set(re.findall(r"\w+", before))
            if edit.before is None:
                names |= {PurePosixPath(edit.path).stem, *PurePosixPath(edit.path).parts[:-1]}
    return names


def absent_things(output: str) -> list[str]:
    """Return the last word of each name that the output says is absent; "" where it gives none."""
    names = (match["name"] or "" for match in _ABSENT.finditer(output))
    bare = (re.sub(r"\.([cm]?[jt]sx?|py|json|txt|csv|ya?ml|toml)$", "", name) for name in names)
    return [re.split(r"[/.:]", name.rstrip("/.:,"))[-1] for name in bare]
