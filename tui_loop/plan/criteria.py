"""Finding the task or phase that each list of criteria belongs to."""

from __future__ import annotations

from collections import defaultdict

from tui_loop.plan import phrases
from tui_loop.plan.model import Criteria, Plan, Section, Task, Warning

_HINT = "Move them under the task that they belong to, or tag a box [TASK] to run it by itself"


def attach(plan: Plan, lists: list[Criteria]) -> None:
    """Fill in the work that each list judges, and tell each task of its criteria."""
    work = [task for task in plan.tasks if _is_agent_work(task)]
    under: dict[Section, list[Task]] = defaultdict(list)
    for task in work:
        for section in task.section.lineage():
            under[section].append(task)
    latest: dict[Section | Task, Criteria] = {}
    for criteria in lists:
        if not criteria.parent and not under[criteria.section]:
            criteria.section = _section_without_tasks(plan, criteria, lists, bool(work))
        owner = criteria.parent or criteria.section
        previous = latest.get(owner)
        if criteria.parent:
            subtree = (criteria.parent, *criteria.parent.descendants())
            criteria.work = list(filter(_is_agent_work, subtree))
        else:
            after = previous.boxes[0].line if previous else 0
            line = criteria.boxes[0].line
            criteria.work = [task for task in under[criteria.section] if after < task.line < line]
        if previous and (criteria.parent or not criteria.work):
            _merge(criteria, previous)
            continue
        if not criteria.parent and not criteria.work and under[criteria.section]:
            criteria.work = under[criteria.section]
            _warn(plan, criteria, "no task stands above these criteria, so they go to all below")
        latest[owner] = criteria
        for task in criteria.work:
            task.criteria.append(criteria)


def _is_agent_work(task: Task) -> bool:
    if task.criterion_of or task.is_for_the_person or task.is_observation or task.section.is_bugs:
        return False
    return task.is_leaf or (task.state == "done" and all(c.criterion_of for c in task.children))


def _merge(criteria: Criteria, into: Criteria) -> None:
    into.boxes += criteria.boxes
    for box in criteria.boxes:
        box.criterion_of = into


def _section_without_tasks(
    plan: Plan, criteria: Criteria, lists: list[Criteria], plan_has_work: bool
) -> Section:
    """Return the section that is itself the task, for criteria with no box of work beside them."""
    section = criteria.section
    if before := _numbered_heading_before(plan, criteria):
        siblings = (each for each in plan.sections if each.parent is section)
        numbered = {each for each in siblings if phrases.is_numbered_heading(each.title)}
        if numbered <= {_numbered_heading_before(plan, each) for each in lists}:
            return before  # "Task 1", "Criteria", "Task 2", "Criteria", all at one level
    if plan_has_work and not phrases.is_numbered_heading(section.title):
        if criteria.heading is None and section.level > 1:
            _warn(plan, criteria, f"'{section.title}' has no task, so these go to the whole plan")
        return plan.sections[0]
    return section


def _numbered_heading_before(plan: Plan, criteria: Criteria) -> Section | None:
    if criteria.heading is None:
        return None
    parent, line = criteria.heading.parent, criteria.heading.line
    earlier = [each for each in plan.sections if each.parent is parent and each.line < line]
    return earlier[-1] if earlier and phrases.is_numbered_heading(earlier[-1].title) else None


def _warn(plan: Plan, criteria: Criteria, message: str) -> None:
    if open_boxes := [box for box in criteria.boxes if box.state == "open" and not box.skipped]:
        plan.warnings.append(Warning(open_boxes[0].line, f"{message}. {_HINT}"))
