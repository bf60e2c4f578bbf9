"""What earlier starts have shown of a workspace's faithfulness, so that it is not tried again."""

from __future__ import annotations

from pathlib import Path

from tui_loop.records import store

_FILE = "compared.json"


class StoredComparisons(store.Stored):
    # The person's commit and the settings for which `same_elsewhere` holds.
    conditions: str = ""
    time: float = 0  # since when it does
    # By check: the failures and skips that are no different outside the sandbox or the copy.
    same_elsewhere: dict[str, set[str]] = {}
    # By check: those that the person's own files have too, in the sandbox and outside it.
    same_for_persons: dict[str, set[str]] = {}
    declined: dict[str, set[str]] = {}  # by check: those that the person would not have compared
    hooks_tried: str = ""  # a hash of the commit hooks that were tried, and of the settings
    probed: set[str] = set()  # the checks that have failed on code that was broken in a workspace


def load(state_dir: Path) -> StoredComparisons:
    return store.load_if_whole(state_dir / _FILE, StoredComparisons) or StoredComparisons()


def save(state_dir: Path, comparisons: StoredComparisons) -> None:
    store.save(state_dir / _FILE, comparisons, sync=False)
