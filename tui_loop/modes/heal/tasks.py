"""A crash's tasks under `## Bugs`. They are also the record of how often it has been repaired."""

from __future__ import annotations

import re

from tui_loop.crash.model import Crash
from tui_loop.plan.model import Plan, Task
from tui_loop.text import join_nonempty


def title_for(crash: Crash) -> str:
    """Return the title of the crash's task.

    It has no free text, since a title can ask the guards to allow things and a crash may not.
    """
    kind = re.match(r"[\w.]{0,60}", crash.exception_type)
    file = re.fullmatch(r"[\w.-]{1,60}\.(py|swift)", crash.source_file.rpartition("/")[2])
    what = f"{kind[0] if kind else ''}{f' in {file[0]}' if file else ''}".strip()
    again = f" (repair {crash.fix_attempts + 1})" if crash.fix_attempts else ""
    return join_nonempty(": ", f"Fix crash {crash.id}{again}", what)


def tasks_for(plan: Plan | None, crash: Crash) -> list[Task]:
    bugs = plan.bugs if plan else []
    return [task for task in bugs if task.title.startswith(f"Fix crash {crash.id}")]


def is_repaired(plan: Plan | None, crash: Crash) -> bool:
    """Return whether the crash's latest task is done. That does not say that the crash is gone."""
    return [task.state for task in tasks_for(plan, crash)][-1:] == ["done"]


def recount(plan: Plan | None, crash: Crash) -> None:
    """Bring the crash into line with the plan, where the person may have changed things.

    A crash that is back after a finished repair shows that the repair failed.
    """
    tasks = tasks_for(plan, crash)
    last = tasks[-1].state if tasks else None
    crash.repairing = crash.repairing and last in ("open", "done")
    finished = [task for task in tasks if task.state != "open"]
    unconfirmed = crash.repairing and last == "done"
    crash.fix_attempts = max(crash.fix_attempts, len(finished) - unconfirmed)
