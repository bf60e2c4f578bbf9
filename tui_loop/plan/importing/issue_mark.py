"""The mark on an imported task that says which GitHub issue it closes."""

from __future__ import annotations

import re

_MARK = r"<!-- imported \w+, closes #(\d+) -->"


def issue_in(line: str) -> int | None:
    """Return the number of the issue that the task on this line closes."""
    found = re.search(_MARK, line)
    return int(found[1]) if found else None


def closed_issues(plan_text: str) -> set[int]:
    """Return the numbers of the issues whose tasks are done."""
    return set(map(int, re.findall(rf"(?m)^\W*\[[xX]\] .*{_MARK}", plan_text)))
