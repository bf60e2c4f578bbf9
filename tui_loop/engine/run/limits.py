"""Which agents are at a usage limit, and until when. It is kept on disk across restarts."""

from __future__ import annotations

import time
from pathlib import Path

from tui_loop.records import store


class _StoredLimits(store.Stored):
    until: dict[str, float]


class Limits:
    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / "limits.json"
        stored = store.load_if_whole(self._path, _StoredLimits)
        self._until = stored.until if stored else {}

    def until(self, account: str) -> float | None:
        """Return when the account's limit ends, if it has one. Deleting the file ends them all."""
        if self._until and not self._path.exists():
            self._until = {}
        until = self._until.get(account, 0)
        return until if until > time.time() else None

    def set(self, account: str, until: float) -> None:
        if not self._path.exists():
            self._until = {}
        self._until[account] = until
        store.save(self._path, _StoredLimits(self._until))

    def clear(self) -> None:
        self._until = {}
        self._path.unlink(missing_ok=True)
