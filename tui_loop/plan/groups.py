"""Finding the boxes that cannot be commits of their own: small steps, and tests written first."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby, takewhile

from tui_loop.plan import phrases
from tui_loop.plan.dependencies import awaited
from tui_loop.plan.model import Group, Plan, Section, Task, Warning

_FARTHEST_GREEN = 8  # tasks between failing tests and a box that says that they pass


def form(plan: Plan, words: dict[Task, str]) -> None:
    """Give each such box its group. `words` has the noteworthy titles, as `phrases` takes them."""
    groups = [*_steps(plan, words), *_red_sections(plan), *_red_tasks(plan, words)]
    merged: list[Group] = []
    for group in sorted((each for each in groups if each.tasks), key=lambda g: g.tasks[0].line):
        last = merged[-1] if merged else None
        if last and group.tasks[0].line <= last.tasks[-1].line:
            is_wider = group.tasks[-1].line > last.tasks[-1].line
            last.tasks += [task for task in group.tasks if task.line > last.tasks[-1].line]
            if is_wider and group.reason == "tests first":
                last.title, last.reason = group.title, group.reason
        else:
            merged.append(group)
    for group in (each for each in merged if len(each.tasks) > 1):
        for task in group.tasks:
            task.group = group
        _share_needs(group)


def _share_needs(group: Group) -> None:
    """Make the whole group wait for whatever one of its tasks waits for outside it."""
    needs = (need for task in group.tasks for need in awaited(task) if need.group is not group)
    outside = list(dict.fromkeys(needs))
    for task in group.tasks:
        task.needs += outside


def _leaves(*tasks: Task) -> list[Task]:
    """Return the boxes that an agent does, among these tasks and under them."""
    everything = (each for task in tasks for each in (task, *task.descendants()))
    return [
        task
        for task in everything
        if task.is_leaf
        and not (task.criterion_of or task.is_for_the_person or task.is_observation)
        and "TASK" not in task.tags
    ]


def _steps(plan: Plan, words: dict[Task, str]) -> Iterator[Group]:
    small = [task for task, text in words.items() if phrases.is_micro_step(text)]
    parents = {task.parent for task in small}
    for task in plan.tasks:
        is_parent = task.children and "PARALLEL" not in task.tags
        if is_parent and (task in parents or phrases.lists_its_steps(task.title)):
            yield Group(task.title, "steps of one task", _leaves(task))
    for section in {task.section: None for task in small if not task.parent}:
        if phrases.is_task_heading(section.title):
            yield Group(section.title, "steps of one task", _leaves(*_top_tasks(plan, section)))


def _top_tasks(plan: Plan, section: Section) -> list[Task]:
    return [task for task in plan.tasks if not task.parent and task.section is section]


def _red_sections(plan: Plan) -> Iterator[Group]:
    """Yield a group for each heading of tests that must fail, with the next heading's tasks."""
    red = [each for each in plan.sections if phrases.is_red_section(each.title, each.prose)]
    tops = [task for task in plan.tasks if not task.parent] if red else []
    for section in (each for each in red if each.level > 1):
        tests = [task for task in tops if section in task.section.lineage()]
        if not tests or any(map(_implements, tests)):
            continue  # the heading has the code's tasks too, and the titles tell them apart
        later = [task for task in tops if task.line > tests[-1].line and _leaves(task)]
        later = [task for task in later if not any(each in red for each in task.section.lineage())]
        if not later:
            _warn_of_no_green(plan, tests)
            continue
        lineage = later[0].section.lineage()
        green = next((each for each in lineage if each.level >= section.level), lineage[-1])
        last = [task for task in later if green in task.section.lineage()][-1]
        members = [task for task in tops if tests[0].line <= task.line <= last.line]
        yield Group(green.title, "tests first", _leaves(*members))


def _red_tasks(plan: Plan, words: dict[Task, str]) -> Iterator[Group]:
    """Yield groups of tasks that write failing tests, with the tasks that make those tests pass."""
    red = {task for task, text in words.items() if phrases.leaves_tests_red(text)}
    red |= {task for task in plan.tasks if "RED" in task.tags}
    red |= _conductor_tests(plan, words)
    red = {task for task in red if _leaves(task)}
    for task in sorted(red, key=lambda each: -each.depth):
        # A parent whose last step sees the tests fail is red as a whole.
        for parent in reversed(task.ancestors()):
            steps = [t for t in parent.children if not phrases.only_commits(words.get(t, ""))]
            if steps and steps[-1] in red:
                red.add(parent)
    outermost = [task for task in red if not red.intersection(task.ancestors())]
    tops = [task for task in plan.tasks if not task.parent] if outermost else []
    for task in outermost:
        siblings = task.parent.children if task.parent else tops
        later = [each for each in siblings[siblings.index(task) :] if _leaves(each)]
        tests = list(takewhile(red.__contains__, later))
        if green := _green_tasks(
            task, list(takewhile(lambda t: t not in red, later[len(tests) :]))
        ):
            yield Group(green[0].title, "tests first", _leaves(*tests, *green))
        else:
            _warn_of_no_green(plan, [task])


def _conductor_tests(plan: Plan, words: dict[Task, str]) -> set[Task]:
    """Return Conductor's "Task: Write tests" boxes that come before any "Implement"."""
    candidates = {task for task, text in words.items() if phrases.only_writes_tests(text)}
    found: set[Task] = set()
    for _, in_section in groupby(plan.tasks if candidates else (), lambda task: task.section):
        tasks = list(in_section)
        for task in candidates.intersection(tasks):
            siblings = [each for each in tasks if each.parent is task.parent]
            implementing = [each for each in siblings if _implements(each)]
            tests_lead = implementing and any(
                each in candidates and each.line < implementing[0].line for each in siblings
            )
            in_form = any(phrases.is_conductor_task(t.title) for t in (*task.ancestors(), task))
            if in_form and tests_lead and task.line < implementing[-1].line:
                found.add(task)
    return found


def _implements(task: Task) -> bool:
    return phrases.bare_words(task.title).startswith("implement")


def _green_tasks(red: Task, following: list[Task]) -> list[Task]:
    """Return the tasks that make the red tests pass: the next, or all up to one that says so."""
    if not following or "RED" in red.tags:
        return following[:1]
    near = [task for task in following[:_FARTHEST_GREEN] if task.section is following[0].section]
    count = next((n for n, task in enumerate(near, 1) if phrases.turns_tests_green(task.title)), 1)
    if phrases.is_conductor_task(red.title):
        count += len(list(takewhile(_implements, near[count:])))
    return near[:count]


def _warn_of_no_green(plan: Plan, tests: list[Task]) -> None:
    if open_tests := [task for task in _leaves(*tests) if task.state == "open"]:
        message = (
            "this writes failing tests, and no later task makes them pass, so it could never be "
            "committed. Add that task after it"
        )
        plan.warnings.append(Warning(open_tests[0].line, message))
