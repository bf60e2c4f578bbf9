"""The files that sessions keep for one another and for the person, and the orders about them."""

from __future__ import annotations

import re
from pathlib import Path

from tui_loop.files import read_text

NOTES = "NOTES.md"
MANIFEST = "CLAUDE.md"
# Every session may add to these. So a change to them alone is no work, and never a conflict.
SHARED_NOTES = (NOTES, MANIFEST)
INSTRUCTIONS = (MANIFEST, "AGENTS.md")

_ENTRY = re.compile(r"[\W_]*?[\w.@-]*(?:[\w-]\.[A-Za-z]\w*|/|file\b)[^\s:]*(?:$|:|\s+[^\w\s]|\s\s)")


def is_shared_note(path: str) -> bool:
    return path.rpartition("/")[2] in SHARED_NOTES


def rule_books(project: Path) -> list[str]:
    """Return the names of the project's instruction files that hold rules, not a list of files."""
    texts = {name: read_text(project / name) for name in INSTRUCTIONS}
    return [name for name, text in texts.items() if not _is_file_list(text)]


def _is_file_list(text: str) -> bool:
    """Return whether at least half of the lines, headings aside, start by naming a file."""
    lines = [line.rstrip()[:300] for line in text.splitlines() if re.search(r"\w", line)]
    if lines and re.match(r"#.*\bmanifest\b", lines[0], re.IGNORECASE):
        return True
    lines = [line for line in lines if not line.startswith(("#", "```"))]
    entries = [line for line in lines if _ENTRY.match(line) and line[0] != "@"]  # @ imports rules
    return 2 * len(entries) >= len(lines)
