"""What a run of the plan would do: its sessions, where it stops, and what waits for a person."""

from __future__ import annotations

from msgspec import Struct

from tui_loop.config.model import Config
from tui_loop.plan import select
from tui_loop.plan.model import Plan, Section, Task


class Outlook(Struct):
    sessions: list[list[Task]] = []  # the boxes of each, if none needs a second attempt
    checks_only: list[Task] = []
    for_the_person: list[Task] = []
    sessions_before_the_person: int = 0
    behind_the_person: list[Task] = []  # they depend on such a task, or follow its [HOLD]
    stops_after: Section | None = None
    stops_at_most_tasks: bool = False
    later: int = 0  # tasks that this run does not reach


def outlook(plan: Plan, config: Config, checks: list[str]) -> Outlook:
    found, stop, done = Outlook(), None, 0
    for boxes in select.sessions(plan, batches=config.batch):
        first, count = boxes[0], len(select.work_in(boxes))
        section = first.stage
        stop = stop or section
        if section and stop and section.line > stop.line and not config.all_stages:
            found.stops_after = None if found.stops_at_most_tasks else stop
        elif config.max_tasks and done >= config.max_tasks:
            found.stops_at_most_tasks = not found.stops_after
        if found.stops_after or found.stops_at_most_tasks:
            found.later += count
            continue
        done += count
        if first.is_for_the_person or first.open_question:
            found.for_the_person.append(first)
        elif select.needs_only_checks(boxes, checks):
            found.checks_only += boxes
        elif not first.is_observation:
            found.sessions.append(boxes)
            found.sessions_before_the_person += not found.for_the_person
    found.behind_the_person = _behind(plan, found.for_the_person)
    return found


def _behind(plan: Plan, persons: list[Task]) -> list[Task]:
    """Return the agents' tasks that cannot start while these tasks of the person's are open."""
    if not persons:
        return []
    free = {*select.pending(plan, {task.key for task in persons}), *select.held_back(plan)}
    rest = (task for task in plan.tasks if select.is_pending(task) and task not in free)
    return [task for task in rest if not select.observed(task)]
