"""The plan that `init` writes, and taking its placeholders out again."""

from __future__ import annotations

import re

from tui_loop.files import decode
from tui_loop.plan.file import PlanFile

_DESCRIPTION = """\
Say here what the project is, what it is built with, and what every session must keep in mind.
All the text above the first task goes into every prompt."""
_HELP = """\
<!--
Each box is one agent session and one commit. Indent boxes to group them, and indent plain lines
under a box to add detail. Replace the task below with your own, then run: tui-loop
-->"""
_TASK = "- [ ] [USER] Replace this task with your own"


def starter_plan(name: str) -> str:
    return f"# {name}\n\n{_DESCRIPTION}\n\n{_HELP}\n\n{_TASK}\n"


def remove_placeholders(file: PlanFile) -> None:
    """Remove each part of the starter that is still as `init` wrote it."""
    text = before = decode(file.data)
    for part in (_DESCRIPTION, _HELP, _TASK):
        words = r"\s+".join(map(re.escape, part.split()))  # an editor may have wrapped the lines
        nothing_under_it = r"(?!\s*\n[ \t]+\S)"
        blank_lines = r"[ \t]*(?:\r?\n|\Z)(?:[ \t]*\r?\n)*"
        text = re.sub(f"^{words}{nothing_under_it}{blank_lines}", "", text, flags=re.MULTILINE)
    if text != before:
        file.replace_text(text)
