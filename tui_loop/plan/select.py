"""Which task runs next."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import chain, takewhile

from tui_loop.plan.dependencies import awaited
from tui_loop.plan.model import Plan, Section, Task


def blocked(task: Task) -> bool:
    """Whether the task lies under one that is marked `[!]`."""
    return any(ancestor.state == "failed" for ancestor in task.ancestors())


def is_pending(task: Task) -> bool:
    """Whether this is an open leaf that a run would reach."""
    return task.state == "open" and not (task.children or task.skipped or blocked(task))


def pending(plan: Plan, passed_over: Collection[str] = ()) -> Iterator[Task]:
    """Return the open leaves in the order in which they run: bugs first, then as written.

    Tasks with a key in `passed_over` are left out, and so is whatever depends on them.
    """
    rest = (task for task in plan.tasks if task.state == "open" and not task.section.is_bugs)
    tasks = filter(is_pending, chain(plan.bugs, rest))
    if plan.has_dependencies and not plan.faults:
        return _needs_first(tasks, passed_over)
    return (task for task in tasks if task.key not in passed_over)


def _needs_first(tasks: Iterator[Task], passed_over: Collection[str]) -> Iterator[Task]:
    """Bring forward what a task depends on; leave out what depends on a failed task."""
    runs: dict[Task, bool] = {}
    for first in tasks:
        stack = [first]
        while stack:
            task = stack[-1]
            may_run = is_pending(task) and task.key not in passed_over
            needs = list(awaited(task)) if may_run else []
            if undecided := [need for need in needs if need not in runs]:
                stack += reversed(undecided)
            elif stack.pop() not in runs:
                runs[task] = may_run and all(runs[need] for need in needs)
                if runs[task]:
                    yield task


def with_batch(plan: Plan, task: Task, singly: Collection[str] = ()) -> list[Task]:
    """The task, and those that share its session. Keys in `singly` never share one."""
    owner = next((each for each in task.ancestors() if "BATCH" in each.tags), None)
    if owner:
        group = list(owner.descendants())
    elif task.section.is_batch:
        group = [each for each in plan.tasks if each.section is task.section]
    else:
        return [task]
    rest = filter(is_pending, group[group.index(task) :])

    def joins(other: Task) -> bool:
        same_agent = all(inherited(other, tag) == inherited(task, tag) for tag in ("MODEL", "CLI"))
        in_order = all(task.line <= need.line < other.line for need in awaited(other))
        return same_agent and in_order and not observed(other) and other.key not in singly

    return list(takewhile(joins, rest)) or [task]


def observed(task: Task) -> bool:
    """Whether the task is for a person or a probe. `[USER]` on a parent covers its children."""
    return task.is_observation or any("USER" in each.tags for each in task.ancestors())


def inherited(task: Task, tag: str) -> str | None:
    """The value of a `[TAG:value]` on the task, or on the nearest parent that has one."""
    return next(filter(None, (each.tag(tag) for each in [task, *task.ancestors()[::-1]])), None)


def completed_parents(task: Task, also_done: Collection[Task] = ()) -> list[Task]:
    """The open ancestors of a task that have nothing left under them, innermost first."""
    complete: list[Task] = []
    for parent in reversed(task.ancestors()):
        settled = all(
            each.state == "done" or each.skipped or each in also_done or each in complete
            for each in parent.descendants()
        )
        if settled and parent.state == "open" and not parent.skipped:
            complete.append(parent)
    return complete


def up_to(plan: Plan, stage: Section | None) -> list[Task]:
    """The tasks that a run which stops after `stage` answers for; all of them for None."""
    return [
        task
        for task in plan.tasks
        if stage is None or task.stage is None or task.stage.line <= stage.line
    ]


def label_of(tasks: list[Task]) -> str:
    return tasks[0].label if len(tasks) == 1 else f"{tasks[0].label}-{tasks[-1].label}"
