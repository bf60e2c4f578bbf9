"""Parsing a JUnit or TRX file as a stream, so that only its results are held in memory."""

from __future__ import annotations

import os
import re
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from tui_loop import limits

_ROOT = re.compile(r"test|suite", re.IGNORECASE)
_WITH_TEXT = {"failure", "error", "Message", "StackTrace"}
_KEPT = {
    *_WITH_TEXT,
    *("testsuite", "testcase", "skipped"),
    *("Results", "UnitTestResult", "ErrorInfo", "ResultSummary", "UnitTest", "TestMethod"),
}
_MOST_KEPT = 500_000
_CHUNK = 64 * limits.KB


class _Results:
    """Builds a tree of the root and the elements that tell results, without their namespaces."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._tree = TreeBuilder()
        self._open: list[str] = []
        self._count = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        name = tag.rpartition("}")[2]
        if not self._open:
            if not _ROOT.search(name):
                raise ParseError("it is no test report")
            limits.TEST_REPORT.require(os.path.getsize(self._path), self._path)
        if len(self._open) >= limits.DEEPEST:
            raise ParseError("it nests too deeply")
        if name in _KEPT or not self._open:
            self._tree.start(name, attributes)
            self._count += 1
        if self._count > _MOST_KEPT:
            raise limits.OverLimit(f"{self._path} has over {_MOST_KEPT:,} results.")
        self._open.append(name)

    def data(self, text: str) -> None:
        if self._open[-1] in _WITH_TEXT:
            self._tree.data(text)

    def end(self, tag: str) -> None:
        name = self._open.pop()
        if name in _KEPT or not self._open:
            self._tree.end(name)

    def close(self) -> Element:
        return self._tree.close()


def parse_report(path: Path) -> Element | None:
    """Return the report's tree, or None if it is broken or is other XML. Raises `OverLimit`."""
    if not os.path.isfile(path):
        return None
    parser, read = XMLParser(target=_Results(path)), 0
    try:
        with path.open("rb") as file:
            # The chunks grow, because expat reads a long unfinished tag again with each one.
            while chunk := file.read(min(max(read, _CHUNK), 8 * limits.MB)):
                read += len(chunk)
                limits.TEST_REPORT.require(read, path)
                parser.feed(chunk)
        root: Element = parser.close()
    except limits.OverLimit:
        raise
    except (ParseError, OSError, ValueError, LookupError):
        return None
    return root
