"""What the plan says to one session: its tasks, their criteria, and the text around them."""

from __future__ import annotations

import os
import textwrap
from itertools import islice

from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.plan import phrases, select
from tui_loop.plan.model import Plan, Section, Task
from tui_loop.text import one_line

_MOST_FOLLOWING = 5
_OWN_SECTION_KEPT = 60_000
_WITH_OTHER_NOTES_KEPT = 20_000
_TESTS_FIRST = (
    "Some of these write tests that fail until the later ones are done. They land together, so "
    "every check must pass when you finish."
)


def cut(space: Workspace, text: str, limit: int, what: str) -> str:
    """Return the start of a long text with the plan's path for the rest, and warn the person."""
    if len(text) <= limit or not space.plan_guard:
        return text[:limit]
    path = space.place().plan or space.plan_guard.file.path
    name = os.path.relpath(path, space.project) if path.is_relative_to(space.git.root) else path
    warning = f"{what} is too long for a prompt, so it is cut. Sessions are told to read {name}."
    space.run.notice(warning, "warning", once=True)
    return (
        f"{text[:limit]}\n[… {len(text) - limit:,} more characters are cut. Read them in {name}.]"
    )


def written(task: Task, bullet: str = "", depth: int = 0) -> str:
    body = textwrap.indent(details(task), " " * len(bullet))
    return textwrap.indent(f"{bullet}{task.title}\n{body}".rstrip(), "  " * depth)


def details(task: Task) -> str:
    """Return the task's body, with the questions of its sessions and the person's answers."""
    lines = [task.body]
    for question in task.questions:
        lines.append(f"A session asked: {question.text}")
        if question.answer is not None:
            lines.append(f"The person answers: {question.answer}")
    return "\n".join(filter(None, lines))


def for_the_person(task: Task) -> str:
    """Return the body of a person's task, after the tasks of theirs that it is a part of."""
    above = (written(each, "Part of: ") for each in task.ancestors() if each.is_for_the_person)
    return "\n\n".join(filter(None, [*above, task.body]))


def following(plan: Plan, boxes: list[Task]) -> str:
    """Return the titles of the next few tasks after these boxes."""
    last = max(box.line for box in boxes)
    later = (task for task in plan.tasks if task.line > last and select.is_pending(task))
    titles = (f"- {task.label} {one_line(task.title, 200)}" for task in later)
    return "\n".join(islice(titles, _MOST_FOLLOWING))


def brief(plan: Plan, boxes: list[Task]) -> str:
    """Return all that the session is asked."""
    work = [box for box in boxes if not box.criterion_of]
    due = [box for box in boxes if box.criterion_of]
    lists = dict.fromkeys(criteria for task in work for criteria in task.criteria)
    later = [box for each in lists for box in each.boxes if box.is_unfinished and box not in due]
    parts = [_tasks(work) if work else _section_as_task(plan, boxes)]
    finished = select.completed_parents(work[-1], boxes) if work else []
    if asking := [each for each in finished if _may_ask_for_more(each)]:
        parts.append(_listed("This is the last part of the task below. Do what it lacks:", asking))
    if due:
        parts.append(_listed("The work is done only when all of these hold:", due))
    if later := [box for box in later if box.is_leaf]:
        parts.append(_listed("With the tasks still to come, the work must also meet these:", later))
    return "\n\n".join(parts)


def persons_words(plan: Plan, boxes: list[Task]) -> str:
    """Return the brief for the judge and the guards. It lacks the titles that sessions wrote."""
    wholes = list(dict.fromkeys(box.whole for box in boxes))
    added = (details(box) for box in boxes if box.is_part)
    return "\n\n".join(filter(None, [brief(plan, wholes), *added]))


def _may_ask_for_more(parent: Task) -> bool:
    """Return whether a parent is written as a task, so that its subtasks may not cover it."""
    if parent.is_split or (parent.is_heading and parent.body):
        return True
    return phrases.cites_requirements(parent.body_lines) and not parent.has_own_work


def _listed(introduction: str, criteria: list[Task]) -> str:
    return "\n".join([introduction, *(written(box, "- ") for box in criteria)])


def _tasks(tasks: list[Task]) -> str:
    above = dict.fromkeys(parent for task in tasks for parent in task.ancestors())
    parents = [parent for parent in above if parent.has_own_work and parent.state != "done"]
    if parents:
        tasks = sorted({*tasks, *parents}, key=lambda task: task.line)
    if len(tasks) == 1:
        return written(tasks[0])
    known, section = [*tasks[0].ancestors(), *parents], tasks[0].section
    lines = ["Do each of these, in this order:", ""]
    for number, task in enumerate(tasks, 1):
        if task.section is not section:
            section = task.section
            lines.append(f"Under: {section.title}")
        lines += (written(each, "Under: ") for each in task.ancestors() if each not in known)
        known += task.ancestors()
        lines.append(written(task, f"{number}. "))
    if any(task.group and task.group.reason == "tests first" for task in tasks):
        lines += ["", _TESTS_FIRST]
    return "\n".join(lines)


def _section_as_task(plan: Plan, criteria: list[Task]) -> str:
    title, owner = select.title_of(plan, criteria), criteria[0].criterion_of
    if owner and owner.work:
        return f"{title}\nIts tasks are ticked. Check each point below, and do what is missing."
    return f"{title}\nDo what the plan's text above describes for this."


def section_text(space: Workspace, plan: Plan, boxes: list[Task], shown: str) -> str:
    """Return the prose around the tasks, nearest first, without what the prompt has `shown`."""
    with_tasks = {each for s in plan.sections if s.has_tasks for each in s.lineage()}
    near: dict[Section, None] = {}
    for own in dict.fromkeys(box.section for box in boxes):
        for section in reversed(own.lineage()):
            near[section] = None
            if section.level > 1:  # its subsections that hold only text are part of it
                near |= {
                    s: None for s in plan.sections if _section_with_tasks(s, with_tasks) is section
                }
    first_line = plan.tasks[0].line
    notes = [s for s in plan.sections if s not in with_tasks and s not in near]
    notes = [section for section in notes if section.line > first_line]
    # Notes for the whole plan come before those of other phases.
    notes.sort(
        key=lambda s: (_section_with_tasks(s, with_tasks).level > 1, abs(s.line - boxes[0].line))
    )
    own_text = _joined(list(near), shown, with_tasks)
    room = max(_WITH_OTHER_NOTES_KEPT - len(own_text), _WITH_OTHER_NOTES_KEPT // 4)
    parts = (
        cut(space, own_text, _OWN_SECTION_KEPT, f"The text of '{boxes[0].section.title}'"),
        cut(
            space, _joined(notes, shown, with_tasks), room, "The text of the plan's other sections"
        ),
    )
    return "\n\n".join(filter(None, parts))


def _section_with_tasks(section: Section, with_tasks: set[Section]) -> Section:
    """Return the nearest section, from this one outward, that has tasks somewhere under it."""
    return next(each for each in reversed(section.lineage()) if each in with_tasks)


def _prose_with_places(section: Section) -> str:
    """Return the section's prose. Text that stands between boxes says which box it follows."""
    lines = []
    for index, line in enumerate(section.prose):
        if title := section.box_before.get(index):
            lines.append(f"After the box '{one_line(title, 200)}':")
        lines.append(line)
    return "\n".join(lines).strip()


def _joined(sections: list[Section], description: str, with_tasks: set[Section]) -> str:
    parts = []
    for section in sections:
        prose = ""
        if "\n".join(section.prose).strip() not in description:
            prose = _prose_with_places(section)
        if prose or (section.level > 1 and section in with_tasks):
            path = " > ".join(each.title for each in section.lineage() if each.level > 1)
            title = path or section.title
            heading = f"## {title}" if title else ""
            parts.append(f"{heading}\n\n{prose}".strip())
    return "\n\n".join(parts)
