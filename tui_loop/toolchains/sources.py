"""Finding a test's own lines in a source file, in any language that indents its blocks."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from tui_loop.toolchains.results import TestResult

Block = tuple[str, ...]
_WORD = re.compile(r"\w+")


def source_of(test: TestResult, text: str) -> list[str]:
    """Return each line that has the test's name, with the lines that are indented under it."""
    return [line for block in blocks_of(test, text) for line in block]


def blocks_of(test: TestResult, text: str) -> Sequence[Block]:
    """Return the lines of `source_of`, in one block for each place that has the name."""
    return _index_of(text).blocks(name_in_source(test))


def name_in_source(test: TestResult) -> str:
    """Return the name as the source spells it. All the rows of a table share one."""
    if " " in test.name:
        return test.name
    return re.split(r"::|/", test.name.partition("[")[0])[-1]


def mentions(text: str, name: str) -> bool:
    """Return whether the text has the name, and not only as a part of a longer word."""
    return bool(_index_of(text).blocks(name))


class _Index:
    """A file's lines by their words, so that each of its tests is found without a scan."""

    def __init__(self, text: str) -> None:
        self._lines = list(filter(str.strip, text.splitlines()))
        self._numbers: dict[str, list[int]] = defaultdict(list)
        self._blocks: dict[str, tuple[Block, ...]] = {}
        for number, line in enumerate(self._lines):
            for word in set(_WORD.findall(line)):
                self._numbers[word].append(number)

    def blocks(self, name: str) -> tuple[Block, ...]:
        if name not in self._blocks:
            self._blocks[name] = tuple(self._find(name))
        return self._blocks[name]

    def _find(self, name: str) -> Iterator[Block]:
        places: list[Sequence[int]] = [self._numbers.get(word, ()) for word in _WORD.findall(name)]
        end = 0
        for start in min(places, key=len, default=range(len(self._lines))):
            if start >= end and _has_whole(self._lines[start], name):
                end = self._end(start)
                yield tuple(self._lines[start:end])

    def _end(self, start: int) -> int:
        depth = _indent(self._lines[start])
        for number in range(start + 1, len(self._lines)):
            line = self._lines[number]
            if _indent(line) <= depth and line.lstrip()[0] not in ")]}":
                return number
        return len(self._lines)


_index_of = lru_cache(maxsize=128)(_Index)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _has_whole(line: str, name: str) -> bool:
    """Look for the name between word boundaries. A pattern for each name would cost far more."""
    start = line.find(name)
    while start >= 0:
        end = start + len(name)
        if not _WORD.search(line[max(start - 1, 0) : start] + line[end : end + 1]):
            return True
        start = line.find(name, start + 1)
    return False
