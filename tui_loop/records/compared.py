"""What earlier starts have shown of a workspace's faithfulness, so that it is not tried again."""

from __future__ import annotations

from pathlib import Path

from tui_loop.records import store

_FILE = "compared.json"


class StoredComparisons(store.Stored):
    # The person's commit and the settings for which `same_elsewhere` holds.
    conditions: str = ""
    # By check: the failures and skips that are no different outside the sandbox or the copy.
    same_elsewhere: dict[str, set[str]] = {}
    probed: set[str] = set()  # the checks that have failed on code that was broken in a workspace


def load(state_dir: Path) -> StoredComparisons:
    return store.load_if_whole(state_dir / _FILE, StoredComparisons) or StoredComparisons()


def save(state_dir: Path, comparisons: StoredComparisons) -> None:
    store.save(state_dir / _FILE, comparisons, sync=False)
