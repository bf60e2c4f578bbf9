"""Which task runs next."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import chain, takewhile

from tui_loop.plan.dependencies import awaited
from tui_loop.plan.model import Criteria, Plan, Section, Task


def blocked(task: Task) -> bool:
    """Return whether the task lies under one that is marked `[!]`."""
    return any(ancestor.state == "failed" for ancestor in task.ancestors())


def is_pending(task: Task) -> bool:
    """Return whether a run would start a session for this box.

    Criteria go with the work they judge.
    """
    if task.criterion_of and (task.awaits_verifying or any(task.criterion_of.unfinished_work())):
        return False
    return is_open(task) and task.is_leaf


def is_open(task: Task) -> bool:
    return task.state == "open" and not task.skipped and not blocked(task)


def pending(plan: Plan, skipped_keys: Collection[str] = ()) -> Iterator[Task]:
    """Return the open leaves in the order in which they run: bugs first, then as written.

    Tasks with a key in `skipped_keys` are left out, and so is whatever depends on them.
    """
    rest = (task for task in plan.tasks if task.state == "open" and not task.section.is_bugs)
    tasks = filter(is_pending, chain(plan.bugs, rest))
    if held := after_a_hold(plan):
        skipped_keys = {*skipped_keys, *held}
    if plan.has_dependencies and not plan.faults:
        return _needs_first(tasks, skipped_keys)
    return (task for task in tasks if task.key not in skipped_keys)


def after_a_hold(plan: Plan) -> list[str]:
    """Return the keys of the boxes after the first open `[HOLD]`, in the order of a run."""
    holding = {
        task
        for task in plan.asked
        if task.open_question and task.open_question.holds and is_pending(task)
    }
    if not holding:
        return []
    order = [*plan.bugs, *(task for task in plan.tasks if not task.section.is_bugs)]
    first = next(place for place, task in enumerate(order) if task in holding)
    return [task.key for task in order[first + 1 :]]


def held_back(plan: Plan) -> set[Task]:
    """Return the open leaves that cannot run, because they depend on a failed task."""
    if not plan.has_dependencies or all(task.state != "failed" for task in plan.tasks):
        return set()
    return set(filter(is_pending, plan.tasks)).difference(pending(plan))


def _needs_first(tasks: Iterator[Task], skipped_keys: Collection[str]) -> Iterator[Task]:
    """Bring forward what a task depends on; leave out what depends on a failed task."""
    runs: dict[Task, bool] = {}
    for first in tasks:
        stack = [first]
        while stack:
            task = stack[-1]
            may_run = is_pending(task) and task.key not in skipped_keys
            needs = list(awaited(task)) if may_run else []
            if undecided := [need for need in needs if need not in runs]:
                stack += reversed(undecided)
            elif stack.pop() not in runs:
                runs[task] = may_run and all(runs[need] for need in needs)
                if runs[task]:
                    yield task


def with_batch(
    plan: Plan,
    task: Task,
    singly: Collection[str] = (),
    *,
    most: int | None = None,
    earlier: Collection[Task] = (),
) -> list[Task]:
    """Return the task and the boxes that share its session, criteria last.

    A batch takes `most` tasks at most, and none whose key is in `singly`. A group is always whole.
    The `earlier` tasks count as done.
    """
    if task.criterion_of:
        return _open_boxes(task.criterion_of)
    together: dict[Task, None] = {}
    for each in _batch(plan, task, singly)[:most]:
        if each not in together:
            together |= dict.fromkeys(
                filter(is_pending, each.group.tasks if each.group else [each])
            )
    lists = {criteria: None for each in together for criteria in each.criteria}
    completed = (
        each for each in lists if all(t in together or t in earlier for t in each.unfinished_work())
    )
    return [*(together or [task]), *(box for each in completed for box in _open_boxes(each))]


def _open_boxes(criteria: Criteria) -> list[Task]:
    return [box for box in criteria.boxes if box.is_leaf and is_open(box)]


def _batch(plan: Plan, task: Task, singly: Collection[str]) -> list[Task]:
    if owner := batch_parent(task):
        members = list(owner.descendants())
    elif task.section.is_batch:
        members = [each for each in plan.tasks if each.section is task.section]
    else:
        return [task]
    rest = (each for each in members[members.index(task) :] if is_pending(each))

    def joins(other: Task) -> bool:
        same_agent = all(inherited(other, tag) == inherited(task, tag) for tag in ("MODEL", "CLI"))
        in_order = all(task.line <= need.line < other.line for need in awaited(other))
        runs_alone = observed(other) or other.is_part or other.key in singly
        return same_agent and in_order and not runs_alone

    return list(takewhile(joins, rest)) or [task]


def batch_parent(task: Task) -> Task | None:
    return next((each for each in task.ancestors() if "BATCH" in each.tags), None)


def work_in(boxes: list[Task]) -> list[Task]:
    """Return the boxes of one session without its criteria; if it has no others, the first."""
    return [box for box in boxes if not box.criterion_of] or boxes[:1]


def can_run_apart(boxes: list[Task]) -> bool:
    """Return whether the boxes of one session are a batch, which smaller sessions could also do."""
    return len({task.group or task for task in work_in(boxes)}) > 1


def needs_only_checks(boxes: list[Task], checks: list[str]) -> bool:
    """Return whether running the project's checks is all that these boxes ask for."""
    return bool(checks) and all(box.only_checks for box in boxes)


def dropped(plan: Plan) -> list[Task]:
    """Return the open boxes that do not run as the plan rules them out.

    A parent stands for the boxes under it.
    """
    found = (task for task in plan.tasks if task.is_dropped and task.state != "done")
    return [task for task in found if not (task.parent and task.parent.is_dropped)]


def sessions(plan: Plan, *, batches: bool = True) -> Iterator[list[Task]]:
    """Yield the boxes of each session, and each person's task, in the order of a faultless run."""
    taken: set[Task] = set()
    for task in list(pending(plan)):
        if task not in taken:
            boxes = with_batch(plan, task, most=None if batches else 1, earlier=taken)
            taken.update(boxes)
            yield boxes


def observed(task: Task) -> bool:
    """Return whether the task is for a person or a probe.

    `[USER]` on a parent covers its children. A task with an open question is the person's too.
    """
    return task.is_observation or task.is_for_the_person or task.open_question is not None


def inherited(task: Task, tag: str) -> str | None:
    """Return the value of a `[TAG:value]` on the task, or on the nearest parent that has one."""
    return next(filter(None, (each.tag(tag) for each in [task, *task.ancestors()[::-1]])), None)


def completed_parents(task: Task, also_done: Collection[Task] = ()) -> list[Task]:
    """Return the open ancestors of a task that have nothing left under them, innermost first."""
    complete: list[Task] = []
    for parent in reversed(task.ancestors()):
        all_closed = all(
            each.state == "done" or each.skipped or each in also_done or each in complete
            for each in parent.descendants()
        )
        if all_closed and parent.state == "open" and not parent.skipped:
            complete.append(parent)
    return complete


def up_to(plan: Plan, stage: Section | None) -> list[Task]:
    """Return the tasks that a run which stops after `stage` must finish; all of them for None."""
    return [
        task
        for task in plan.tasks
        if stage is None or task.stage is None or task.stage.line <= stage.line
    ]


def title_of(plan: Plan, boxes: list[Task]) -> str:
    """Return what one session's boxes are called, on the screen and in the commit."""
    first, *others = work_in(boxes)
    if criteria := first.criterion_of:
        owner = criteria.parent.title if criteria.parent else criteria.section.title
        name = owner or plan.title or "Carry out the plan"
        return f"Meet the criteria of '{name}'" if criteria.work else name
    if not others and not (first.group and first.parent and first.parent.has_own_work):
        return first.title
    if first.group and not can_run_apart(boxes) and not first.section.is_batch:
        return first.group.title
    return (batch_parent(first) or first.section).title


def label_of(boxes: list[Task]) -> str:
    tasks = boxes if all(box.criterion_of for box in boxes) else work_in(boxes)
    return tasks[0].label if len(tasks) == 1 else f"{tasks[0].label}-{tasks[-1].label}"
