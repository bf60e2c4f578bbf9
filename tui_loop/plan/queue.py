"""McLoop's BUGS.md of checkboxes: a second list of tasks, which runs before the plan."""

from __future__ import annotations

import re
from pathlib import Path

from tui_loop import limits
from tui_loop.config.model import PlanSettings
from tui_loop.files import as_on_disk, read_text
from tui_loop.plan import select
from tui_loop.plan.file import PlanFile
from tui_loop.plan.syntax import LINE_END

# What only an audit writes. A finding may quote a checkbox, and that is no task.
_AUDIT_ENTRY = re.compile(
    r"^## +\S.*:~?\d[\d,~ –-]*`? +(?:--|—|–) |^\*\*Severity(?:\*\*:|:\*\*)", re.MULTILINE
)


def bug_list(project: Path, plan: Path, settings: PlanSettings) -> PlanFile | None:
    """Return the project's BUGS.md if it is a list of boxes, and is not the plan itself.

    Both paths are in the person's checkout.
    """
    path = as_on_disk(project / "BUGS.md")
    if not path.is_file() or path.resolve() == plan.resolve():
        return None
    if _AUDIT_ENTRY.search(LINE_END.sub("\n", read_text(path, limits.PLAN))):
        return None
    file = PlanFile(path, settings)
    return file if file.read().tasks else None


def has_work(bugs: PlanFile) -> bool:
    return any(select.pending(bugs.require_runnable()))
