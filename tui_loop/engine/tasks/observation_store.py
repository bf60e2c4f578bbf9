"""What `[AUTO]`, `[USER]` and `no_change` tasks showed, kept for the task that is to act on it.

That task may run much later, or in another run: a failed observation usually ends its run.
"""

from __future__ import annotations

from itertools import takewhile
from pathlib import Path

from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.plan import select
from tui_loop.plan.guard import PlanGuard
from tui_loop.plan.model import Task
from tui_loop.records import store
from tui_loop.text import encodable

_MOST_KEPT = 100
_MOST_TOLD = 8


class StoredObservations(store.Stored):
    by_task: dict[str, str] = {}  # by the plan's path and the task's key, the latest last


def remember(space: Workspace, plan_guard: PlanGuard, task: Task, entry: str) -> None:
    """Pass the entry on to the sessions of this run, and keep it for later runs."""
    entry = encodable(entry)
    space.shared.earlier.append(entry)
    name = _name(space, plan_guard, task)
    others = [(key, text) for key, text in _load(space).items() if key != name]
    kept = dict([*others, (name, entry)][-_MOST_KEPT:])
    store.save(_path(space), StoredObservations(kept), mode=0o600)


def for_prompt(space: Workspace, plan_guard: PlanGuard, task: Task) -> list[str]:
    """Return the entries that the rolling summary has lost, and that this task may need.

    They are those of the boxes just above the task, and of each that is still marked [!].
    """
    tasks, stored = plan_guard.plan.tasks, _load(space)
    if not stored:
        return []

    def changed_nothing(box: Task) -> bool:
        return select.observed(box) or _name(space, plan_guard, box) in stored

    above = (each for each in reversed(tasks) if each.line < task.line and not each.children)
    just_above = set(takewhile(changed_nothing, above))
    wanted = (t for t in tasks if t.state == "failed" or (t.state == "done" and t in just_above))
    entries = (stored.get(_name(space, plan_guard, each)) for each in wanted)
    return [entry for entry in entries if entry and entry not in space.shared.earlier][-_MOST_TOLD:]


def _name(space: Workspace, plan_guard: PlanGuard, task: Task) -> str:
    path, root = plan_guard.file.path, space.run.git.root
    if path.is_relative_to(root):
        path = path.relative_to(root)
    return f"{path}:{task.key}"


def _path(space: Workspace) -> Path:
    return space.run.git.state_dir / "observations.json"


def _load(space: Workspace) -> dict[str, str]:
    return (store.load_if_whole(_path(space), StoredObservations) or StoredObservations()).by_task
