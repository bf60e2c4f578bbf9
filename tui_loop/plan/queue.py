"""McLoop's BUGS.md of checkboxes: a second list of tasks, which runs before the plan."""

from __future__ import annotations

import re
from pathlib import Path

from tui_loop import limits
from tui_loop.files import as_on_disk, read_text
from tui_loop.plan import select
from tui_loop.plan.file import PlanFile

# What only an audit writes. A finding may quote a checkbox, and that is no task.
_AUDIT_ENTRY = re.compile(
    r"^## +\S.*:~?\d[\d,~ –-]*`? +(?:--|—|–) |^\*\*Severity(?:\*\*:|:\*\*)", re.MULTILINE
)


def bug_list(project: Path, plan: PlanFile) -> PlanFile | None:
    """Return the project's BUGS.md if it is a list of boxes, and is not the plan itself."""
    path = as_on_disk(project / "BUGS.md")
    if not path.is_file() or path.resolve() == plan.path.resolve():
        return None
    if _AUDIT_ENTRY.search(read_text(path, limits.PLAN)):
        return None
    file = PlanFile(path, plan.settings)
    return file if file.read().tasks else None


def has_work(bugs: PlanFile) -> bool:
    return any(select.pending(bugs.require_runnable()))
