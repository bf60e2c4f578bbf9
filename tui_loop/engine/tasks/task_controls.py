"""What the person can do to the plan's tasks from a front end, while other work runs."""

from __future__ import annotations

from tui_loop.engine.tasks.board import TaskDisplay
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import BadInput
from tui_loop.plan.guard import PlanGuard
from tui_loop.plan.model import BoxState, Task
from tui_loop.protocol.controls import AddTask, Control, ControlReply, EditPlan, Steer, Tick


def steer(
    space: Workspace, plan_guard: PlanGuard, display: TaskDisplay, control: Control
) -> ControlReply | bool:
    """Change the plan as the control asks. The running task is steered by `converge`."""
    try:
        changed = _apply(plan_guard, control)
    except (BadInput, OSError) as error:
        text = f"The plan was not changed: {error}"
        space.run.notice(text, "error")
        return ControlReply(False, text)
    if changed is not None:
        space.note_plan_edit()
        display.show(plan_guard.plan, changed)
    return changed is not None


def _apply(plan_guard: PlanGuard, control: Control) -> list[Task] | None:
    if isinstance(control, EditPlan):
        # What a session ticked is reopened first, so that all later changes are the person's.
        plan_guard.current(trust=not control.is_open)
        plan_guard.in_editor = control.is_open
        return []
    if isinstance(control, AddTask) and (text := control.text.strip()):
        plan_guard.edit(lambda file: file.add_task(text))
        return []
    if not isinstance(control, Steer | Tick) or not (found := plan_guard.find([control.item])):
        return None
    task = found[0]
    subtree = [task, *task.descendants()]
    if isinstance(control, Tick):
        if task.state == "done":
            return _move(plan_guard, [*task.ancestors(), *subtree], ("done",), "open")
        return _move(plan_guard, subtree, ("open", "failed", "unknown"), "done")
    kind, text = control.kind, control.text.strip()
    if kind == "describe" and text and task.state != "done":
        plan_guard.rule_out(control.item, text)
        return _move(plan_guard, plan_guard.find([control.item]), ("failed",), "open")
    if kind == "retry":
        return _move(plan_guard, [*task.ancestors(), *subtree], ("failed",), "open") or None
    if kind == "skip":
        return _move(plan_guard, [task], ("open", "unknown"), "failed") or None
    return None


def _move(
    plan_guard: PlanGuard, tasks: list[Task], old: tuple[BoxState, ...], new: BoxState
) -> list[Task]:
    moved = [task for task in tasks if task.state in old]
    plan_guard.file.set_state(moved, new)
    return moved
