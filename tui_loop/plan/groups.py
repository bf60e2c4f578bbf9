"""Finding the boxes that cannot be commits of their own, by tags and by other tools' fixed forms.

For any other box, its session says so, with the status `with_next`.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby, islice, pairwise, takewhile

from tui_loop.plan import forms, phrases
from tui_loop.plan.dependencies import awaited
from tui_loop.plan.model import Group, Plan, Task, Warning


def form(plan: Plan) -> None:
    """Give each such box its group."""
    groups = [
        *_steps(plan),
        *_tagged_red(plan),
        *_spec_kit_tests(plan),
        *_conductor_tests(plan),
        *_kiro_bug_fixes(plan),
    ]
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
    for group in (each for each in merged if len(each.tasks) > 1 or _has_parents_work(each)):
        for task in group.tasks:
            task.group = group
        _share_needs(group)


def _has_parents_work(group: Group) -> bool:
    return any(each.has_own_work for each in group.tasks[0].ancestors())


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
        and not task.is_dropped
    ]


def _steps(plan: Plan) -> Iterator[Group]:
    for task in plan.tasks:
        is_parent = task.children and "PARALLEL" not in task.tags
        if task.has_own_work or (is_parent and phrases.lists_its_steps(task.title)):
            yield Group(task.title, "steps of one task", _leaves(task))


def _tagged_red(plan: Plan) -> Iterator[Group]:
    """Yield each run of tasks that are tagged `[RED]`, with the task after it."""
    red = {task for task in plan.tasks if "RED" in task.tags and _leaves(task)}
    for task in sorted(red, key=lambda each: -each.depth):
        for parent in reversed(task.ancestors()):
            if parent.children[-1] in red:  # so the parent leaves the checks failing too
                red.add(parent)
    outermost = [task for task in red if not red.intersection(task.ancestors())]
    tops = [task for task in plan.tasks if not task.parent] if outermost else []
    for task in outermost:
        siblings = task.parent.children if task.parent else tops
        later = siblings[bisect_left(siblings, task.line, key=lambda each: each.line) :]
        runs = (run for _, run in groupby(filter(_leaves, later), red.__contains__))
        tests = list(next(runs))
        if green := list(islice(next(runs, ()), 1)):
            yield Group(green[0].title, "tests first", _leaves(*tests, *green))
        elif task.parent:
            yield Group(task.parent.title, "steps of one task", _leaves(task.parent))
        else:
            _warn_of_no_green(plan, [task])


def _spec_kit_tests(plan: Plan) -> Iterator[Group]:
    """Yield a group for each of spec-kit's headings of tests, with the next heading's tasks."""
    red = [each for each in plan.sections if forms.is_spec_kit_tests_heading(each.title)]
    tops = [task for task in plan.tasks if not task.parent] if red else []
    for section in (each for each in red if each.level > 1):
        tests = [task for task in tops if section in task.section.lineage()]
        if not tests or not phrases.is_spec_kit_task(tests[0].title):
            continue
        later = [task for task in tops if task.line > tests[-1].line and _leaves(task)]
        later = [task for task in later if not any(each in red for each in task.section.lineage())]
        if not later:
            _warn_of_no_green(plan, tests)
            continue
        lineage = later[0].section.lineage()
        green = next((each for each in lineage if each.level >= section.level), lineage[-1])
        if section.level > 2 and section.parent not in lineage:
            continue  # these tests end their phase, so its code comes before them
        last = [task for task in later if green in task.section.lineage()][-1]
        members = [task for task in tops if tests[0].line <= task.line <= last.line]
        # Their phase says what is built, and "Implementation for User Story 1" does not.
        named = green
        if green.parent and green.parent is section.parent and green.level > 2:
            named = green.parent
        yield Group(named.title, "tests first", _leaves(*members))


def _conductor_tests(plan: Plan) -> Iterator[Group]:
    """Yield each "Task: Write tests" with the "Task: Implement" boxes that follow it at once."""
    tops = (task for task in plan.tasks if not task.parent)
    for _, tasks in groupby(tops, lambda task: task.section):
        runs = [(kind, list(run)) for kind, run in groupby(tasks, forms.conductor_step)]
        if next((kind for kind, _ in runs if kind), None) != "tests":
            continue  # this phase writes its tests after its code
        for (kind, tests), (next_kind, code) in pairwise(runs):
            if (kind, next_kind) == ("tests", "code"):
                yield Group(code[0].title, "tests first", _leaves(*tests, *code))


def _kiro_bug_fixes(plan: Plan) -> Iterator[Group]:
    """Yield the tasks from Kiro's test of the unfixed code up to the one in which it passes."""
    tops = [task for task in plan.tasks if not task.parent]
    for place, task in enumerate(tops):
        if forms.is_kiro_bug_test(task):
            rest = tops[place + 1 :]
            between = list(takewhile(lambda each: not forms.is_kiro_bug_fix(each), rest))
            if len(between) < len(rest):
                fix = rest[len(between)]
                yield Group(fix.title, "tests first", _leaves(task, *between, fix))


def _warn_of_no_green(plan: Plan, tests: list[Task]) -> None:
    if open_tests := [task for task in _leaves(*tests) if task.state == "open"]:
        message = (
            "this writes failing tests, and no later task makes them pass, so it could never be "
            "committed. Add that task after it"
        )
        plan.warnings.append(Warning(open_tests[0].line, message))
