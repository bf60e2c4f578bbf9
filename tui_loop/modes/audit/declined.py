"""Findings that the person deleted from BUGS.md. The audit never lists or fixes them again."""

from __future__ import annotations

import re
from pathlib import Path

from msgspec import Struct

from tui_loop.files import read_text
from tui_loop.modes.audit.bugs import Bug, BugsFile, parse
from tui_loop.records import store

_MOST_KEPT = 2000
_SAME_WORDS = 0.6  # of the shorter title


class _Heading(Struct, frozen=True):
    where: str
    title: str

    @property
    def bug(self) -> Bug:
        return Bug(self.where, self.title, "")


class _StoredDeclined(store.Stored):
    file: str = ""
    listed: list[_Heading] = []  # in that file, as the audit last left it
    declined: list[_Heading] = []


class Declined:
    def __init__(self, path: Path, file: BugsFile) -> None:
        self._path = path
        self._file = file
        self._stored = store.load_if_whole(path, _StoredDeclined) or _StoredDeclined()

    @property
    def bugs(self) -> list[Bug]:
        return [each.bug for each in self._stored.declined]

    def has(self, bug: Bug) -> bool:
        return any(_is_same(bug, other) for other in self.bugs)

    def forget(self) -> None:
        self._stored = _StoredDeclined()

    def look(self) -> list[Bug]:
        """Return the findings that were deleted since `note`, and remember them.

        A file that is gone declines nothing: `git clean` or a change of branch may have taken it.
        """
        stored, gone = self._stored, []
        path = self._file.path.with_name(stored.file or self._file.path.name)
        if path.is_file():
            text = read_text(path)
            if report := parse(text):
                left = {bug.file_and_title for bug in report.bugs}
                gone = [each for each in stored.listed if each.bug.file_and_title not in left]
            else:
                gone = [each for each in stored.listed if each.title not in text]
        back = {bug.file_and_title for bug in self._file.read().bugs}
        declined = dict.fromkeys([*stored.declined, *gone])
        stored.declined = [each for each in declined if each.bug.file_and_title not in back][
            -_MOST_KEPT:
        ]
        self.note()
        return [each.bug for each in gone]

    def note(self, *, is_in_use: bool = False) -> None:
        """Save what the file lists. While a session may change it, a deletion declines nothing."""
        bugs = [] if is_in_use else self._file.read().bugs
        self._stored.file = self._file.path.name
        self._stored.listed = [_Heading(bug.where, bug.title) for bug in bugs]
        store.save(self._path, self._stored)


def _is_same(one: Bug, other: Bug) -> bool:
    """Return whether they have one file and title, or one line and a title in other words."""
    if one.file_and_title == other.file_and_title:
        return True
    first, second = (set(re.findall(r"\w{3,}", bug.title.casefold())) for bug in (one, other))
    shared = len(first & second)
    return one.where == other.where and shared > _SAME_WORDS * min(len(first), len(second))
