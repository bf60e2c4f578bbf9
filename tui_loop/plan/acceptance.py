"""McLoop's `[accept: ...]` at the end of a title: how that one task is to be judged."""

from __future__ import annotations

import re

from tui_loop.plan.model import Task

# Its value may hold brackets of its own, and other annotations may follow it.
_ANNOTATION = re.compile(r"\s\[accept:\s+((?:[^\[\]]|\[[^\[\]]*\]){1,2000})\]")
_COMMAND = "command-exit:"
_NOT_SUPPORTED = {
    "coverage": "tui-loop measures no coverage, so the usual checks judge this task",
    "waived": "tui-loop waives no check, so the usual checks judge this task",
}


def value_of(task: Task) -> str:
    found = _ANNOTATION.search(task.title) if "[accept:" in task.title else None
    return found[1].strip() if found else ""


def command_of(task: Task) -> str | None:
    """Return the command that must exit 0 before this task is committed, if it names one."""
    value = value_of(task)
    return value.removeprefix(_COMMAND).strip() or None if value.startswith(_COMMAND) else None


def warning_for(task: Task) -> str | None:
    value = value_of(task)
    if value in ("", "pytest") or command_of(task):
        return None
    known = "tui-loop knows only [accept: pytest] and [accept: command-exit: COMMAND]"
    return _NOT_SUPPORTED.get(value.partition(":")[0], known)


def without_annotation(title: str) -> str:
    return _ANNOTATION.sub("", title)
