"""Telling an edit that only adds rows to tables of test cases, and new tests."""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from tui_loop.checks.previous_tests.additions import only_adds_tests

_TOKEN = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`|[][{}(),]""")
# A list after one of these is a result that is expected, so a new item in it is a change.
_COMPARED = re.compile(r"(==|!=|\bassert.*|\bexpect\(.*)\s*\Z")
# A round bracket after one of these begins a value, such as a tuple, and not a call's arguments.
_BEFORE_A_VALUE = re.compile(r"[=(\[,:]\s*\Z")


class _Table(NamedTuple):
    start: int
    end: int
    rows: tuple[int, ...]  # a hash of each


def only_adds_cases(path: str, before: str, after: str) -> bool:
    """Return whether every old expectation stands as it was written."""
    old_tables, new_tables = _tables(before), _tables(after)
    old_rows, new_rows = ({table.rows for table in each} for each in (old_tables, new_tables))
    changed: dict[int, list[_Table]] = defaultdict(list)  # by their first row
    for table in old_tables:
        if table.rows not in new_rows:
            changed[table.rows[0]].append(table)
    parts, done = [], 0
    for table in sorted(new_tables):
        if table.start < done or table.rows in old_rows:
            continue
        earlier = (old for row in table.rows for old in changed.get(row, ()))
        if old := next((old for old in earlier if _has_all(table, old)), None):
            parts += [after[done : table.start], before[old.start : old.end]]
            done = table.end
    without_rows = "".join([*parts, after[done:]])
    return bool(parts) and only_adds_tests(path, before, without_rows)


def _has_all(table: _Table, old: _Table) -> bool:
    rest = iter(table.rows)
    return all(row in rest for row in old.rows)


def _tables(text: str) -> list[_Table]:
    """Return each list or tuple whose items are lists too, or whole lines."""
    tables: list[_Table] = []
    unclosed: list[list[int]] = []  # for each bracket, its place and those of its commas
    for token in _TOKEN.finditer(text):
        if token[0] in ("(", "[", "{"):
            unclosed.append([token.start()])
        elif token[0] == "," and unclosed:
            unclosed[-1].append(token.start())
        elif token[0] in (")", "]", "}") and unclosed:
            marks = [*unclosed.pop(), token.start()]
            items = (text[one + 1 : other] for one, other in pairwise(marks))
            rows = [item for item in items if item.strip()]
            before = text[max(marks[0] - 40, 0) : marks[0]]
            is_a_call = token[0] == ")" and not _BEFORE_A_VALUE.search(before)
            if is_a_call or _COMPARED.search(before):
                continue
            if rows and all(map(_is_a_row, rows)):
                hashes = tuple(hash(row.strip()) for row in rows)
                tables.append(_Table(marks[0], token.end(), hashes))
    return tables


def _is_a_row(item: str) -> bool:
    return "\n" in item or item.rstrip().endswith((")", "]", "}"))
