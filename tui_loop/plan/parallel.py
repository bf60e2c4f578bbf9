"""Which tasks may run at the same time. They may only where the plan says so."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache, partial
from itertools import islice, takewhile

from tui_loop.plan import select
from tui_loop.plan.dependencies import awaited
from tui_loop.plan.model import Plan, Task

_LOOK_AHEAD = 500  # open tasks


@lru_cache(maxsize=1)
def _groups(plan: Plan) -> dict[Task, Task]:
    """Return, for each task that may run beside its siblings, the first of those siblings."""
    groups: dict[Task, Task] = {}
    previous: dict[Task | None, Task] = {}
    for task in plan.tasks:
        before, previous[task.parent] = previous.get(task.parent), task
        allowed = "P" in task.tags or (task.parent is not None and "PARALLEL" in task.parent.tags)
        if allowed and not task.is_observation:
            adjoins = before in groups and before is not None and before.section is task.section
            groups[task] = groups[before] if adjoins and before else task
    return groups


def may_overlap(plan: Plan, one: Task, other: Task) -> bool:
    """Return whether two tasks may run at once.

    The first ancestors that differ must be in one group.
    """
    groups = _groups(plan)
    for a, b in zip([*one.ancestors(), one], [*other.ancestors(), other], strict=False):
        if a is not b:
            return a in groups and groups[a] is groups.get(b)
    return False


def _may_start(plan: Plan, task: Task, ahead: Iterable[Task]) -> bool:
    """Return whether the task may start while those before it are unfinished."""
    is_observed = select.observed(task)
    return all(
        not (is_observed or select.observed(each)) and may_overlap(plan, each, task)
        for each in ahead
    )


def _is_barrier(plan: Plan, task: Task) -> bool:
    """Return whether nothing after this task may start before it has ended."""
    return select.observed(task) or not (task.parent or task in _groups(plan))


def ready(
    plan: Plan, running: Collection[Task] = (), skipped_keys: Collection[str] = ()
) -> Iterator[Task]:
    """Yield the tasks that could start now, beside the running ones and each other."""
    ahead = [task for task in running if task.state == "open"]
    for task in islice(select.pending(plan, skipped_keys), _LOOK_AHEAD):
        if task in running:
            continue
        if not any(awaited(task)) and _may_start(plan, task, ahead):
            yield task
        if _is_barrier(plan, task):
            return
        ahead.append(task)


def waves(plan: Plan, lanes: int, batch_of: Callable[[Task], list[Task]]) -> Iterator[list[str]]:
    """Yield the labels that would run together if all tasks took equally long.

    This changes `plan`.
    """
    left = {task: place for place, task in enumerate(select.pending(plan))}
    waiting: dict[Task, list[Task]] = defaultdict(list)
    for task in left:
        for need in awaited(task):
            waiting[need].append(task)
    free = [task for task in left if not any(awaited(task))]  # kept in the order of `left`
    while free:
        wave: list[list[Task]] = []
        for task in islice(free, _LOOK_AHEAD):
            ahead = takewhile(partial(operator.is_not, task), left)
            if all(task not in batch for batch in wave) and _may_start(plan, task, ahead):
                wave.append(batch_of(task))
            if len(wave) == lanes or _is_barrier(plan, task):
                break
        if not wave:
            return
        yield [select.label_of(batch) for batch in wave]
        done = [task for batch in wave for task in batch]
        for task in done:
            task.state = "done"
            left.pop(task, None)
        freed = (each for task in done for each in waiting[task] if not any(awaited(each)))
        free = sorted(left.keys() & {*free, *freed}, key=left.__getitem__)
