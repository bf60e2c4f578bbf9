"""Finding a test's own lines in a source file, in any language that indents its blocks."""

from __future__ import annotations

import re

from tui_loop.toolchains.results import TestResult


def source_of(test: TestResult, text: str) -> list[str]:
    """Return each line that has the test's name, with the lines that are indented under it."""
    return [line for block in blocks_of(test, text) for line in block]


def blocks_of(test: TestResult, text: str) -> list[list[str]]:
    """Return the lines of `source_of`, in one list for each place that has the name."""
    name = re.split(r"::|/", test.name.partition("[")[0])[-1] if " " not in test.name else test.name
    pattern = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    found: list[list[str]] = []
    depth = None
    for line in filter(str.strip, text.splitlines()):
        indent = len(line) - len(line.lstrip())
        if depth is not None and indent <= depth and line.lstrip()[0] not in ")]}":
            depth = None
        if depth is None and pattern.search(line):
            depth = indent
            found.append([])
        if depth is not None:
            found[-1].append(line)
    return found
