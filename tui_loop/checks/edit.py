"""One file's text before and after a change."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Edit:
    path: str
    before: str | None  # None where there is no such file
    after: str | None
