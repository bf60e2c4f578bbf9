"""Every action's name and meaning: the source of the help, the palette and the footer."""

from __future__ import annotations

from collections.abc import Iterator

from tui_loop.ui.tui.paragraphs import BLANK, MUTED, Paragraph

GROUPS = {
    "The selected task": {
        "retry": "Retry the task",
        "skip": "Skip the task, and keep its work on a ref",
        "describe": "Describe what went wrong, then retry",
        "tick": "Tick or untick the task",
        "diff": "View the diff, live or committed",
        "output": "View the failing check's output",
        "prompt": "View the prompt that was sent",
        "log": "View the session's log",
    },
    "The run": {
        "pause": "Pause after this task, or go on",
        "message": "Add a message to the next prompt",
        "add": "Add a task",
        "edit": "Edit the plan in $EDITOR",
        "quit": "Quit: leave the run going, or stop it",
    },
    "Questions": {
        "approve": "Approve the waiting call",
        "deny": "Deny the waiting call",
        "allow": "Allow the waiting call for 24 hours",
        "answer": "Open the waiting question, or the summary",
    },
    "The screen": {
        "follow": "Follow the running task",
        "next_job": "Watch the next running job",
        "previous_job": "Watch the previous running job",
        "search": "Filter the plan, or search the session",
        "copy": "Copy the selection, or the pane",
        "next_pane": "Go to the next pane",
        "previous_pane": "Go to the previous pane",
        "zoom": "Zoom the pane",
        "theme": "Switch between light and dark",
        "palette": "Open the command palette",
        "help": "Show the keys",
    },
}
SUPERVISION = {
    "review": "Mode: review every step",
    "plan-first": "Mode: approve the plan first",
    "auto": "Mode: automatic",
}
_FIXED = {
    "↑ ↓ j k": "Move; also PgUp, PgDn, Home and End",
    "← → space": "Fold and unfold",
    "enter": "Open what is selected",
    "esc": "Leave the zoom, the filter or the selection",
    "ctrl+c": "Stop at once, and keep the work",
}


def help_text(keys: dict[str, str]) -> Iterator[Paragraph]:
    groups = {
        title: [(keys[action] or "none", meaning) for action, meaning in group.items()]
        for title, group in GROUPS.items()
    }
    for title, rows in (groups | {"Always": list(_FIXED.items())}).items():
        yield Paragraph(title, "bold")
        yield from (Paragraph(meaning, "", f"{key:>11}  ", "bold blue") for key, meaning in rows)
        yield BLANK
    yield Paragraph("Rebind them under [screen.keys] in tui-loop.toml.", MUTED)
