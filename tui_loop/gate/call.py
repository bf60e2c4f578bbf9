"""A tool call that an agent wants to make, and what becomes of it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

EDITS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
READS = ("Read", "Glob", "Grep")
TO_DO = ("TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate")


@dataclass(frozen=True, slots=True)
class Call:
    tool: str
    input: dict[str, Any]
    cwd: Path

    def text(self, key: str) -> str:
        value = self.input.get(key)
        return "" if value is None else str(value)

    @property
    def path(self) -> str:
        """The file or folder that a file tool works on, read as Claude Code reads it."""
        keys = ("path",) if self.tool in ("Glob", "Grep") else ("file_path", "notebook_path")
        named = next(filter(None, map(self.text, keys)), ".").strip()
        if named == "~" or named.startswith("~/"):
            named = f"{Path.home()}{named[1:]}"
        return str(self.cwd / named)


@dataclass(frozen=True, slots=True)
class Ruling:
    """What the rules say."""

    action: Literal["allow", "deny", "ask"]
    why: str
    input: dict[str, Any] | None = None  # allowed in this form: a search that leaves secrets out
    rules: tuple[str, ...] = ()  # allow rules, fit to suggest, that would spare the question


TOO_MANY_FILES = Ruling("ask", "it reaches too many files to look through")


@dataclass(frozen=True, slots=True)
class Decision:
    allowed: bool
    reason: str  # told to the agent
    ends_session: bool = False
    input: dict[str, Any] | None = None  # replaces the call's own
