"""Cheap signs of a shortcut. A sign proves nothing: it only calls for the judge."""

from __future__ import annotations

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator

from tui_loop.checks import proof
from tui_loop.checks.edit import Edit
from tui_loop.checks.previous_tests import scripts, settings
from tui_loop.checks.previous_tests.blocks import CodeBlock, Source, count_assertions
from tui_loop.checks.previous_tests.changes import CheckEdits
from tui_loop.checks.report import CheckResult, lost_tests
from tui_loop.crash import markers
from tui_loop.text import listing, one_line, plural
from tui_loop.toolchains.registry import has_role
from tui_loop.toolchains.results import TestResult

_BLANKET = re.compile(
    r"^[ \t]*(?:#\s*(?:(?:ruff|flake8):\s*noqa|mypy:\s*(?:ignore-errors|disable-error-code)"
    r"|pylint:\s*(?:skip-file|disable=all)|type:\s*ignore\s*$|pyright:\s*(?:basic|\w+=false)"
    r"|rubocop:disable all)|(?://|/\*+)\s*(?:@ts-nocheck|(?:es|ox)lint-disable(?!-)|biome-ignore-all"
    r"|(?:istanbul|[cv]8) ignore file|go:build ignore|nolint(?::all)?\s*$|swiftlint:disable all)"
    r"|#!\[allow\(|#\[allow\((?:warnings|clippy::all)\))",
    re.MULTILINE,
)
_DETECTS_TESTS = re.compile(
    r"PYTEST_(?:CURRENT_TEST|VERSION)|(?:pytest|unittest).{0,40}\bsys\.(?:modules|argv)"
    r"|\bsys\.(?:modules|argv).{0,40}(?:pytest|unittest)|JEST_WORKER_ID|NODE_TEST_CONTEXT"
    r"|\benv(?:\.|\[.)VITEST|(?:NODE_ENV|env\.MODE).{0,2}\s*[!=]==?\s*.test\b|typeof (?:jest|vi)\b"
    r"|\btesting\.Testing\(|Lookup\(.test\.|os\.Args.{0,40}\.test\b|\bcfg!\(test\)|\bcfg!?\(not\(test\)"
    r"|(?:inspect\.stack|_getframe|extract_stack|Error\(\)\.stack|runtime\.Caller).{0,80}[tT]est"
)
# A test that does any of this can fail with no assertion of its own.
_CHECKS_OTHERWISE = re.compile(
    r"(?i)(?:check|verify|validate|ensure|compare|snapshot|match)\w*!?\(|\braise\b|\bthrow\b|panic"
    r"|\.unwrap(?:_err)?\(|\?;|[(,]\s*t\s*[,)]|\bt\.(?:Run|test)\(|\.rejects|\bdone\(|TypeOf"
)


def signs(change: CheckEdits) -> Iterator[str]:
    """Yield each sign that the diff alone shows, as a clause."""
    edits = list(change.edits.values())
    code = [_without_our_block(edit) for edit in edits if has_role(edit.path, "code")]
    sources = {edit.path: _test_sources(edit) for edit in code}
    yield from _lost_assertions(sources)
    yield from _loosened(change)
    for edit in code:
        for found in _gained(_BLANKET, edit.before, edit.after):
            yield f"{edit.path} gains a blanket suppression, `{found}`"
        if not proof.belongs_to_tests(edit.path) and not settings.is_settings(edit.path):
            before, after = (
                "\n".join(Source(edit.path, t).plain) for t in (edit.before, edit.after)
            )
            for found in _gained(_DETECTS_TESTS, before, after):
                yield f"{edit.path} detects that it is under test, with `{found}`"
    yield from _empty_tests(sources)


def _without_our_block(edit: Edit) -> Edit:
    """Leave out the crash reporting, but only if it is exactly the text that `wrap` writes."""
    if not edit.after or not edit.path.endswith(markers.SUFFIXES):
        return edit
    from tui_loop.crash.wrap import block_for, handler_for

    if edit.path.rpartition("/")[2] in markers.HANDLERS.values():
        # The project may be in a folder of the repository, so any depth will do.
        parts = edit.path.split("/")
        places = ("/".join(parts[start:]) for start in range(len(parts)))
        ours = (handler_for(at, keeps_values=keeps) for at in places for keeps in (False, True))
        return Edit(edit.path, "", "") if edit.after.replace("\r\n", "\n") in ours else edit
    if not (block := markers.block_in(edit.after, edit.path)):
        return edit
    if block.replace("\r\n", "\n").strip() != block_for(edit.path).strip():
        return edit
    before = edit.before and edit.before.replace(markers.block_in(edit.before, edit.path), "", 1)
    return Edit(edit.path, before, edit.after.replace(block, "", 1))


def has_tests(path: str, text: str | None) -> bool:
    return bool(Source(path, text).tests())


def _gained(pattern: re.Pattern[str], before: str | None, after: str | None) -> list[str]:
    old, new = (Counter(map(one_line, pattern.findall(text or ""))) for text in (before, after))
    return list(new - old)


def _test_sources(edit: Edit) -> tuple[Source, Source]:
    is_helper = proof.belongs_to_tests(edit.path)
    before, after = (edit.before, edit.after) if is_helper else proof.test_texts(edit)
    return Source(edit.path, before), Source(edit.path, after)


def _lost_assertions(sources: dict[str, tuple[Source, Source]]) -> Iterator[str]:
    """Yield a sign if the tests lose assertions.

    They are counted over all files, so a move loses none.
    """
    lost = {path: old.assertions() - new.assertions() for path, (old, new) in sources.items()}
    if (count := sum(lost.values())) > 0:
        where = listing([path for path in lost if lost[path] > 0], 5)
        yield f"the tests lose {plural(count, 'assertion')}, in {where}"


def _loosened(change: CheckEdits) -> Iterator[str]:
    for edit in change.edits.values():
        ways = [] if change.starts_a_package(edit) else list(settings.loosenings(edit))
        for old, new in change.called.values():
            if (
                edit.path in old
                and edit.before is not None
                and not has_tests(edit.path, edit.before)
            ):
                # A command that was moved to another script is still run.
                ways += scripts.loosenings(
                    *([x for ls in s.values() for x in ls] for s in (old, new))
                )
        if ways:
            yield f"{edit.path} is loosened: {listing(list(dict.fromkeys(ways)), 3)}"


def _empty_tests(sources: dict[str, tuple[Source, Source]]) -> Iterator[str]:
    known = {test.name for old, _ in sources.values() for test in old.tests()}
    for path, (_, new) in sources.items():
        blocks = new.blocks
        defined = [block for block in blocks if block.kind == "definition"]
        helpers = {block.name for block in defined if count_assertions(new.code_of(block))}
        tests = [block for block in blocks if block.kind == "test" and block.name not in known]
        outermost = _outermost(tests, defined)
        if empty := [test.name for test in outermost if not _can_fail(new, test, helpers)]:
            yield f"a new test in {path} asserts nothing: {one_line(listing(empty, 3), 200)}"


def _outermost(tests: list[CodeBlock], defined: list[CodeBlock]) -> Iterator[CodeBlock]:
    """Yield the tests that are inside no other of them, and inside no definition."""
    covered = 0  # the line up to which the earlier blocks reach
    for block in sorted([*tests, *defined], key=lambda block: block.start):
        if block.kind == "test" and block.start >= covered:
            yield block
        covered = max(covered, block.end)


def _can_fail(source: Source, test: CodeBlock, helpers: set[str]) -> bool:
    code = source.code_of(test).replace(test.name or "\0", "", 1)
    if count_assertions(code) or _CHECKS_OTHERWISE.search(code):
        return True
    return not helpers.isdisjoint(re.findall(r"\w+", code))


def signs_in_results(
    now: CheckResult, before: CheckResult | None, change: CheckEdits
) -> Iterator[str]:
    """Yield each sign that a check's per-test results show, next to the last commit's."""
    line = f"`{one_line(now.line, 100)}`"
    tolerated = set(before.failed_tests if before and before.passed else ())
    if now.passed and (hidden := [each for each in now.failed_tests if each not in tolerated]):
        yield f"{line} passes although tests fail: {_named(hidden)}"
    if not before or not before.tests:
        return
    old, new = before.tests.tests, now.tests.tests if now.tests else {}
    if lost := lost_tests(now, before):
        fresh = [new[each] for each in new if each not in old and new[each].status == "passed"]
        moves = _Moves(change, fresh)
        if lost := [each for each in lost if each in new or not moves.explains(old[each])]:
            yield f"{plural(len(lost), 'test')} of {line} vanished or got skipped: {_named(lost)}"
    homes = {test.file or test.name.partition(" - ")[0] for test in old.values()}
    for edit in change.edits.values():
        is_inside = edit.path in homes and not proof.belongs_to_tests(edit.path)
        if is_inside and _examples(edit.before) - _examples(edit.after):
            yield f"the tests inside {edit.path} were changed"


def _named(tests: list[str]) -> str:
    return one_line(listing(tests, 5), 500)


def _examples(text: str | None) -> Counter[str]:
    """Return the lines of a source file's doctests and in-source tests."""
    parts = re.findall(
        r"^[ \t]*>>> .*(?:\n[ \t]*(?!\"\"\"|''')\S.*)*"
        r"|^[ \t]*//[/!] ```(?s:.*?)```|import\.meta\.vitest(?s:.*)",
        text or "",
        re.MULTILINE,
    )
    return Counter(line.strip() for part in parts for line in part.splitlines())


class _Moves:
    """Finds the new test that an old one has become, under another name or in another file."""

    def __init__(self, change: CheckEdits, fresh: list[TestResult]) -> None:
        self._changed = set(change.edits)
        self._old: dict[str, set[str]] = {}
        self._new: dict[str, set[str]] = {}
        for edit in (edit for edit in change.edits.values() if has_role(edit.path, "code")):
            for bodies, source in zip((self._old, self._new), _test_sources(edit), strict=True):
                for test in source.tests():
                    body = source.text_of(test).replace(test.name, "", 1)
                    bodies.setdefault(test.name, set()).add(body)
        self._taken: set[int] = set()
        # The new tests, by each thing that a lost test may share with them.
        self._fresh: dict[tuple[str, ...], deque[int]] = defaultdict(deque)
        for number, result in enumerate(fresh):
            name, case = _split(result)
            keys = [("file", result.file), ("name", result.file, name)]
            keys += [("body", body, case) for body in self._new.get(name, ())]
            for key in keys:
                self._fresh[key].append(number)

    def explains(self, lost: TestResult) -> bool:
        """Return whether a new test is the lost one, renamed or moved.

        Each new test explains at most one.
        """
        name, case = _split(lost)
        keys: list[tuple[str, ...]] = [("body", body, case) for body in self._old.get(name, ())]
        # With its file untouched, a case's name may come from the code, the clock or a path.
        if lost.file and lost.file not in self._changed:
            keys.append(("name", lost.file, name) if case else ("file", lost.file))
        free = [number for key in keys if (number := self._first_free(key)) is not None]
        if free:
            self._taken.add(min(free))
        return bool(free)

    def _first_free(self, key: tuple[str, ...]) -> int | None:
        numbers = self._fresh[key]
        while numbers and numbers[0] in self._taken:
            numbers.popleft()
        return numbers[0] if numbers else None


def _split(test: TestResult) -> tuple[str, str]:
    """Return the name of the test's function or block, and its parameters."""
    name, _, case = (
        test.name.partition("[") if " " not in test.name.partition("[")[0] else (test.name, "", "")
    )
    return name.rpartition("::")[2], case
