"""The tasks that run a command or grant a right, and whether a session wrote them."""

from __future__ import annotations

from pathlib import Path

from tui_loop.errors import BadInput
from tui_loop.observe.actions import Action
from tui_loop.plan import acceptance, select
from tui_loop.plan.model import Plan, Task
from tui_loop.plan.syntax import ALLOW_CONFIG, without_code

# This tag is in the task's title, so it outlasts a restart and a fresh clone.
GATED = "[GATED]"


def action_of(task: Task) -> Action:
    """Return the task's action. Raises ValueError if it names none that can be done."""
    name = task.tag("AUTO") or ""
    tag = f"[AUTO:{name}]"
    return Action.parse(name, task.title[without_code(task.title).index(tag) + len(tag) :])


def is_gated(task: Task) -> bool:
    return task.title.startswith(GATED)


def _pending(plan: Plan) -> list[Task]:
    return [task for task in plan.tasks if _needs_trust(task) and _may_run(task)]


def _needs_trust(task: Task) -> bool:
    return ALLOW_CONFIG in task.tags or _names_a_command(task)


def _names_a_command(task: Task) -> bool:
    return bool(task.tags and task.tag("AUTO")) or acceptance.command_of(task) is not None


def _may_run(task: Task) -> bool:
    return task.state in ("open", "unknown") and not (task.skipped or select.blocked(task))


def require_known(plan: Plan, path: Path) -> None:
    problems = []
    for task in (task for task in _pending(plan) if task.tag("AUTO")):
        try:
            action_of(task)
        except ValueError as error:
            problems.append(f"{path}, line {task.line}: {error}")
    if problems:
        raise BadInput("\n".join(problems[:10]))


def newly_runnable(old: Plan, new: Plan) -> list[Task]:
    """Return the ungated commands and rights that an edit added, changed, reopened or uncovered."""
    before = [task.title for task in _pending(old) if task.is_leaf]
    found = []
    for task in _pending(new):
        if task.title in before:
            before.remove(task.title)
        elif not is_gated(task) and task.is_leaf:
            found.append(task)
    return list(dict.fromkeys([*found, *_reworded_rights(old, new)]))


def _reworded_rights(old: Plan, new: Plan) -> list[Task]:
    """Return the tasks with a right that now ask for something else than it was granted for."""
    granted = {_wording(task) for task in old.tasks if ALLOW_CONFIG in task.tags}
    rights = (task for task in new.tasks if ALLOW_CONFIG in task.tags and task.state != "done")
    return [task for task in rights if not is_gated(task) and _wording(task) not in granted]


def _wording(task: Task) -> tuple[str, ...]:
    """Return the text of the task and of those above and below it, which its session is given."""
    family = (*task.ancestors(), task, *task.descendants())
    return tuple(text for each in family for text in (each.title, each.body, *each.ruled_out))


def has_new_orders(old: Plan, new: Plan) -> bool:
    """Return whether `new` has an ungated command or right that `old` lacks."""
    known = {task.title for task in old.tasks}
    added = (task for task in new.tasks if task.title not in known)
    return any(_needs_trust(task) and not is_gated(task) for task in added)
