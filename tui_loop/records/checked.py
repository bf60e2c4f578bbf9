"""What the checks said of the last commit: in memory during a run, and on disk for the next."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from tui_loop.checks.report import CheckResult
from tui_loop.records import store

_FILE = "checks.json"
_COMMITS_KEPT = 12  # and four more for each lane, since lanes work on other commits than the newest

ResultsByLine = Mapping[str, CheckResult]


class StoredChecks(store.Stored):
    commit: str
    project: str  # its folder in the repository
    results: list[CheckResult]
    green: bool  # every check ran whole on this commit's tree, and passed
    confined: bool = False  # they ran in the sandbox
    in_a_copy: bool = False  # and in a workspace, not in the checkout
    had_every_variable: bool = True  # an earlier release gave checks the whole environment


def load(state_dir: Path) -> StoredChecks | None:
    return store.load_if_whole(state_dir / _FILE, StoredChecks)


def save(state_dir: Path, checks: StoredChecks) -> None:
    store.save(state_dir / _FILE, checks, sync=False)


class KnownResults:
    """The results of the checks on the run's recent commits. Every workspace shares them."""

    def __init__(self, accepted: bool, lanes: int = 1) -> None:
        self._most = _COMMITS_KEPT + 4 * lanes
        self.accepted = accepted  # failures that the last commit has too are excused
        self.commit = ""  # the newest one
        self._by_commit: dict[str, ResultsByLine] = {}

    @property
    def latest(self) -> ResultsByLine:
        return self._by_commit.get(self.commit, {})

    def at(self, commit: str) -> ResultsByLine | None:
        return self._by_commit.get(commit)

    def note(self, commit: str, results: ResultsByLine, *, newest: bool = True) -> None:
        self._by_commit.pop(commit, None)
        self._by_commit[commit] = results
        if newest:
            self.commit = commit
        for old in list(self._by_commit)[: -self._most]:
            if old != self.commit:
                del self._by_commit[old]
