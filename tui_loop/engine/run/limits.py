"""Which agents are at a usage limit, and until when. It is kept on disk across restarts."""

from __future__ import annotations

import time
from pathlib import Path

import msgspec

from tui_loop.files import write_atomic
from tui_loop.protocol.events import FORMAT


class _Stored(msgspec.Struct):
    until: dict[str, float]
    version: int = FORMAT


class Limits:
    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / "limits.json"
        try:
            self._until = msgspec.json.decode(self._path.read_bytes(), type=_Stored).until
        except (OSError, ValueError):
            self._until = {}

    def until(self, account: str) -> float | None:
        until = self._until.get(account, 0)
        return until if until > time.time() else None

    def set(self, account: str, until: float) -> None:
        self._until[account] = until
        write_atomic(self._path, msgspec.json.encode(_Stored(self._until)))

    def clear(self) -> None:
        self._until = {}
        self._path.unlink(missing_ok=True)
