"""The calls that the person has allowed for a day or for good, in one project."""

from __future__ import annotations

import time
from pathlib import Path

import msgspec

from tui_loop.records import store

DAY = 24 * 3600


class Allowed(msgspec.Struct, frozen=True):
    project: str
    call: str
    by: str
    until: float | None

    @property
    def holds(self) -> bool:
        return self.until is None or time.time() < self.until


class _StoredAllowances(store.Stored):
    allowed: list[Allowed]


class Allowances:
    """The allowed calls.

    The file is read only at a run's start, so a session gains nothing by writing it.
    """

    def __init__(self, state_dir: Path, project: Path) -> None:
        self.path = state_dir / "allowed.json"
        self._project = str(project)
        self._allowed = {each.call: each for each in self._read() if each.project == self._project}

    def _read(self) -> list[Allowed]:
        stored = store.load_if_whole(self.path, _StoredAllowances)
        return [each for each in stored.allowed if each.holds] if stored else []

    def find(self, call: str) -> Allowed | None:
        allowed = self._allowed.get(call)
        return allowed if allowed and allowed.holds else None

    def add(self, call: str, by: str, seconds: float | None) -> None:
        until = None if seconds is None else time.time() + seconds
        allowed = self._allowed[call] = Allowed(self._project, call, by, until)
        # Another run in this repository may have added its own meanwhile.
        others = [e for e in self._read() if (e.project, e.call) != (self._project, call)]
        store.save(self.path, _StoredAllowances([*others, allowed]), mode=0o600, indented=True)
