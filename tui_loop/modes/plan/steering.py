"""What the person can do to the plan's tasks from a front end, while other work runs."""

from __future__ import annotations

from tui_loop.engine.controls import Control
from tui_loop.engine.workspace import Workspace
from tui_loop.errors import BadInput
from tui_loop.modes.plan.board import Display
from tui_loop.plan.keeper import Keeper
from tui_loop.plan.model import State, Task


def steer(space: Workspace, keeper: Keeper, display: Display, control: Control) -> bool:
    """Says whether the control meant anything. The running task is steered by `converge`."""
    try:
        changed = _apply(keeper, control)
    except (BadInput, OSError) as error:
        space.run.notice(f"The plan was not changed: {error}", "error")
        return True
    if changed is not None:
        space.trust_plan()
        display.show(keeper.plan, changed)
    return changed is not None


def _apply(keeper: Keeper, control: Control) -> list[Task] | None:
    kind, text = control.kind, control.text.strip()
    if kind in ("editing", "edited"):
        # What a session ticked is reopened first, so that all later changes are the person's.
        keeper.current(trust=kind == "edited")
        keeper.in_editor = kind == "editing"
        return []
    if kind == "add" and text:
        keeper.edit(lambda file: file.add_task(text))
        return []
    found = keeper.find([control.item]) if kind in ("retry", "skip", "describe", "tick") else []
    if not found:
        return None
    task = found[0]
    if kind == "describe" and text and task.state != "done":
        keeper.rule_out(control.item, text)
        return _move(keeper, keeper.find([control.item]), ("failed",), "open")
    family = [task, *task.descendants()]
    if kind == "retry":
        return _move(keeper, [*task.ancestors(), *family], ("failed",), "open") or None
    if kind == "skip":
        return _move(keeper, [task], ("open", "unknown"), "failed") or None
    if kind == "tick" and task.state == "done":
        return _move(keeper, [*task.ancestors(), *family], ("done",), "open")
    return _move(keeper, family, ("open", "failed", "unknown"), "done") if kind == "tick" else None


def _move(keeper: Keeper, tasks: list[Task], old: tuple[State, ...], new: State) -> list[Task]:
    moved = [task for task in tasks if task.state in old]
    keeper.file.set_state(moved, new)
    return moved
