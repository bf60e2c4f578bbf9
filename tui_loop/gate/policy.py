"""Which calls pass unasked, which never pass, and which go to the person."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tui_loop.config.load import STEERING
from tui_loop.config.model import Config
from tui_loop.gate.call import Call
from tui_loop.repo.screening import has_secret_name

_READS = ("Read", "Glob", "Grep")
_EDITS = ("Edit", "Write")
_PROTECTED = (*STEERING, ".git", ".claude", ".codex", ".mcp.json")


@dataclass(frozen=True, slots=True)
class Verdict:
    action: Literal["allow", "deny", "ask"]
    why: str


@dataclass(frozen=True, slots=True)
class Policy:
    config: Config
    root: Path  # of the work tree
    project: Path
    plan: Path | None
    checks: Sequence[str]
    read_only: bool = False
    web: bool = False

    def judge(self, call: Call) -> Verdict:
        if call.tool == "StructuredOutput":
            return Verdict("allow", "it is the session's answer")
        if self.web and call.tool in ("WebFetch", "WebSearch"):
            return Verdict("allow", "web tools are allowed")
        if self.read_only and call.tool not in _READS:
            return Verdict("deny", "this session only reads")
        if call.tool == "Bash" and str(call.input.get("command", "")).strip() in self.checks:
            return Verdict("allow", "it is one of the checks")
        if call.tool not in (*_READS, *_EDITS):
            return Verdict("ask", "no rule allows it")
        named = call.input.get("file_path") or call.input.get("path") or "."
        path = (call.cwd / Path(named).expanduser()).resolve()
        if not path.is_relative_to(self.root):
            return Verdict("ask", "it is outside the project")
        if has_secret_name(path.name):
            return Verdict("ask", "it looks like a secret")
        guarded = [folder / name for folder in (self.root, self.project) for name in _PROTECTED]
        if call.tool in _EDITS and (path == self.plan or any(map(path.is_relative_to, guarded))):
            return Verdict("ask", "that file steers the run")
        return Verdict("allow", "it is inside the project")
