"""Which tasks may run at the same time. Only the plan's own word allows it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from itertools import islice

from tui_loop.plan import select
from tui_loop.plan.dependencies import awaited
from tui_loop.plan.model import Plan, Task

_LOOK_AHEAD = 500  # open tasks


@lru_cache(maxsize=1)
def _groups(plan: Plan) -> dict[Task, Task]:
    """For each task that may run beside its siblings, the first of those siblings."""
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
    """Where their lines of descent part, the two siblings must be in one group."""
    groups = _groups(plan)
    for a, b in zip([*one.ancestors(), one], [*other.ancestors(), other], strict=False):
        if a is not b:
            return a in groups and groups[a] is groups.get(b)
    return False


def ready(
    plan: Plan, running: Collection[Task] = (), passed_over: Collection[str] = ()
) -> Iterator[Task]:
    """The tasks that could start now, beside the running ones and each other."""
    ahead = [task for task in running if task.state == "open"]
    for task in islice(select.pending(plan, passed_over), _LOOK_AHEAD):
        if task in running:
            continue
        if select.observed(task):
            yield from () if ahead else [task]
            return
        if ahead and not _groups(plan).get([*task.ancestors(), task][0]) and not task.parent:
            return
        if all(may_overlap(plan, each, task) for each in ahead) and not any(awaited(task)):
            yield task
        ahead.append(task)


def waves(plan: Plan, lanes: int, batch_of: Callable[[Task], list[Task]]) -> Iterator[list[str]]:
    """The labels that would run together if every task took equally long. This uses the plan up."""
    while True:
        wave: list[list[Task]] = []
        for task in ready(plan):
            if all(task not in batch for batch in wave):
                wave.append(batch_of(task))
            if len(wave) == lanes:
                break
        if not wave:
            return
        yield [select.label_of(batch) for batch in wave]
        for task in (task for batch in wave for task in batch):
            task.state = "done"
