"""A call as the person sees it. Nothing that it would do is left out."""

from __future__ import annotations

import difflib
import json
import os
from dataclasses import dataclass
from pathlib import Path

from tui_loop.files import read_text
from tui_loop.gate.call import EDITS, READS, Call
from tui_loop.gate.paths import within
from tui_loop.repo.screening import has_secret_name

_LARGEST_COMPARED = 300_000


@dataclass(frozen=True, slots=True)
class CallDescription:
    title: str
    subject: str  # what the record names
    identity: str  # the same for calls that one lasting answer covers


def shown(call: Call, root: Path, project: Path) -> CallDescription:
    def short(path: str | Path) -> str:
        real, base = os.path.realpath(path), os.path.realpath(project)
        return os.path.relpath(real, base) if within(real, os.path.realpath(root)) else real

    if call.tool == "Bash":
        command, folder = call.text("command"), short(call.cwd)
        where = "" if folder == "." else f" in {folder}"
        if call.input.get("dangerouslyDisableSandbox"):
            where += " outside the sandbox"
        return CallDescription(f"Run this command{where}?", command, f"Bash{where}: {command}")
    if call.tool in (*EDITS, *READS) and "\0" not in call.path:
        path = short(call.path)
        if call.tool in EDITS:
            verb = "Edit"
        elif call.tool == "Read":
            verb = "Read"
        else:
            verb = "Search"
        subject = f"{call.text('pattern')} {path}".strip()
        return CallDescription(f"{verb} {path}?", subject, f"{verb}: {subject}")
    subject = call.text("url") or json.dumps(call.input, sort_keys=True, ensure_ascii=False)
    return CallDescription(f"Allow this {call.tool} call?", subject, f"{call.tool}: {subject}")


def detail(call: Call) -> tuple[str, str]:
    """Return the whole call as text, and the syntax to highlight it in."""
    if call.tool == "Bash":
        return call.text("command"), "bash"
    if call.tool == "Read":
        return call.path, ""
    if call.tool not in ("Write", "Edit"):
        return json.dumps(call.input, indent=1, ensure_ascii=False), "json"
    path = os.path.realpath(call.path)
    before = _present_text(path)
    old, new = call.text("old_string"), call.text("new_string")
    everywhere, note = bool(call.input.get("replace_all")), ""
    if call.tool == "Write":
        after = call.text("content")
        if before is None and os.path.lexists(path):
            note = " (all that it holds now is replaced)"
    elif before and old and old in before:
        after = before.replace(old, new, -1 if everywhere else 1)
    else:
        before, after = old, new
        note = " (every occurrence)" if everywhere else ""
    sides = ((before or "").splitlines(keepends=True), after.splitlines(keepends=True))
    lines = difflib.unified_diff(
        *sides, path if os.path.lexists(path) else "/dev/null", path + note
    )
    diff = "\n".join(line.removesuffix("\n") for line in lines)
    return diff or f"--- {path}\n+++ {path}{note or ' (no lines change)'}", "diff"


def _present_text(path: str) -> str | None:
    """Return the file's text, or None if it is private, too large or missing.

    A secret's own lines must not travel to a chat as the context of a diff.
    """
    private = has_secret_name(path) or not os.path.isfile(path)
    try:
        if private or os.stat(path).st_mode & 0o044 == 0:
            return None
        return read_text(Path(path)) if os.path.getsize(path) <= _LARGEST_COMPARED else None
    except OSError:
        return None
