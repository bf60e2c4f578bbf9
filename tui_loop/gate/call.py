"""A tool call that an agent wants to make, and what became of it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True, slots=True)
class Call:
    tool: str
    input: dict[str, Any]
    cwd: Path


@dataclass(frozen=True, slots=True)
class Decision:
    allowed: bool
    reason: str  # told to the agent
    ends_session: bool = False
