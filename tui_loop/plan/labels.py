"""Finding the tasks that a person means by a label."""

from __future__ import annotations

import re

from tui_loop.errors import BadInput
from tui_loop.plan import select
from tui_loop.plan.dependencies import awaited
from tui_loop.plan.model import Plan, Task
from tui_loop.text import listing, one_line


def is_named(task: Task, name: str) -> bool:
    """Return whether this is the task's label, or the id that starts its title."""
    own_id = re.match(rf"{re.escape(name)}(?![\w.-])", task.title, re.IGNORECASE)
    return task.label == name or own_id is not None


def labelled(plan: Plan, label: str) -> list[Task]:
    """Return the task with this label, or those of a range such as `2.1-2.3`."""
    places = {task.label: place for place, task in enumerate(plan.tasks)}
    first, _, last = (label, "", label) if label in places else label.partition("-")
    return plan.tasks[places[first] : places[last] + 1] if {first, last} <= set(places) else []


def tasks_called(plan: Plan, typed: str) -> list[Task]:
    """Return the tasks that the label names. Raises `BadInput` if there is none."""
    name = typed.strip().removeprefix("#").rstrip(".")
    found = labelled(plan, name)
    if not found and not re.fullmatch(r"[\d.-]*", name):
        found = [task for task in plan.tasks if is_named(task, name)]
        if len(found) > 1:
            raise BadInput(f"Several tasks start with '{name}': {named(found)}. Give a label.")
    if not found:
        raise BadInput(
            f"The plan has no task '{one_line(typed, 60)}'. 'tui-loop --dry-run' shows the labels."
        )
    return found


def boxes_called(plan: Plan, typed: str) -> list[Task]:
    """Return the innermost boxes that the label stands for. Raises `BadInput` if there is none."""
    return innermost_of(tasks_called(plan, typed))


def innermost_of(tasks: list[Task]) -> list[Task]:
    below = (box for task in tasks for box in (task, *task.descendants()))
    innermost = (box for box in below if all(each.criterion_of for each in box.children))
    return list(dict.fromkeys(innermost))


def to_run_alone(boxes: list[Task]) -> list[Task]:
    """Return the unfinished ones of these boxes, with the tasks that are never run apart from them.

    Raises `BadInput` if they cannot run now.
    """
    left = [box for box in boxes if box.state != "done"]
    if not left:
        label = select.label_of(boxes)
        raise BadInput(
            f"Task {label} is done. 'tui-loop redo {label}' undoes it and runs it again."
        )
    if all(box.skipped for box in left):
        raise BadInput(f"Task {left[0].label} is skipped: {left[0].skipped}.")
    grouped = (task for box in left for task in (box.group.tasks if box.group else [box]))
    chosen = list(dict.fromkeys(task for task in grouped if task.is_unfinished))
    judged = (task for box in chosen if box.criterion_of for task in box.criterion_of.work)
    needs = [*(need for box in chosen for need in awaited(box)), *judged]
    if first := [
        need for need in dict.fromkeys(needs) if need.is_unfinished and need not in chosen
    ]:
        raise BadInput(
            f"Task {select.label_of(chosen)} depends on what is not done: {named(first)}. "
            "Run that first."
        )
    return chosen


def named(tasks: list[Task], most: int = 5) -> str:
    return listing([f"{task.label} {one_line(task.title, 60)}" for task in tasks], most)


def dropped_note(plan: Plan) -> str:
    """Return sentences that name the boxes which the plan rules out, or "" if it has none."""
    dropped = select.dropped(plan)
    if not dropped:
        return ""
    names = named(dropped, 20)
    return f"Not run, since {why_dropped(dropped)}: {names}. To run one, tag it [TASK]."


def why_dropped(boxes: list[Task]) -> str:
    reasons = (
        "under a ticked task"
        if any(each.state == "done" for each in box.ancestors())
        else "struck out or out of scope"
        for box in boxes
    )
    return ", or ".join(dict.fromkeys(reasons))
