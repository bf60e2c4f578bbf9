"""Finding the boxes that cannot be commits of their own: small steps, and tests written first."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, islice, pairwise, takewhile

from tui_loop.plan import phrases
from tui_loop.plan.dependencies import awaited
from tui_loop.plan.model import Group, Plan, Section, Task, Warning

_FARTHEST_GREEN = 8  # tasks between failing tests and a box that says that they pass
_FARTHEST_NAMED = 30  # and one that names them by their id
_LONG_WORD = re.compile(r"\b\w{4,}\b(?!/)")
_NAMED_GREEN = re.compile(r"\b[Mm]ake (T\d{3}\w?) pass|\b(T\d{3}\w?) (?:\w+ )?now pass")


def form(plan: Plan, words: dict[Task, str]) -> None:
    """Give each such box its group. `words` has the noteworthy titles, as `phrases` takes them."""
    groups = [
        *_steps(plan, words),
        *_folders(plan, words),
        *_red_sections(plan),
        *_red_tasks(plan, words),
        *_tests_named_later(plan, words),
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


def _steps(plan: Plan, words: dict[Task, str]) -> Iterator[Group]:
    small = [task for task, text in words.items() if phrases.is_micro_step(text)]
    parents = {task.parent for task in small}
    for task in plan.tasks:
        is_parent = task.children and "PARALLEL" not in task.tags
        if task.has_own_work or (
            is_parent and (task in parents or phrases.lists_its_steps(task.title))
        ):
            yield Group(task.title, "steps of one task", _leaves(task))
    for section in {task.section: None for task in small if not task.parent}:
        if phrases.is_task_heading(section.title):
            yield Group(section.title, "steps of one task", _leaves(*_top_tasks(plan, section)))


def _folders(plan: Plan, words: dict[Task, str]) -> Iterator[Group]:
    """Yield each box that makes an empty folder, which git cannot commit, with the next task."""
    folders = {t for t, text in words.items() if phrases.only_makes_a_folder(text) and not t.body}
    for task, after in pairwise(plan.tasks if folders else ()):
        is_next = after.parent is task.parent and after.section is task.section
        if task in folders and is_next and _leaves(task):
            yield Group(after.title, "steps of one task", [task, *_leaves(after)[:1]])


def _top_tasks(plan: Plan, section: Section) -> list[Task]:
    return [task for task in plan.tasks if not task.parent and task.section is section]


def _red_sections(plan: Plan) -> Iterator[Group]:
    """Yield a group for each heading of tests that must fail, with the next heading's tasks."""
    red = [each for each in plan.sections if phrases.is_red_section(each.title, each.prose)]
    red += (each for each in _test_sections_before_code(plan) if each not in red)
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
        # Their phase says what is built, and "Implementation for User Story 1" does not.
        phase = green.parent if green.parent is section.parent and green.level > 2 else None
        named = phase if phase and phrases.heading_names_code(green.title) else green
        yield Group(named.title, "tests first", _leaves(*members))


def _test_sections_before_code(plan: Plan) -> Iterator[Section]:
    """Yield the "Tests" subheadings straight above their phase's first "Implementation"."""
    phases: dict[Section | None, list[Section]] = defaultdict(list)
    for section in {each: None for s in plan.sections if s.has_tasks for each in s.lineage()}:
        if section.level > 2:
            phases[section.parent].append(section)
    for parts in phases.values():
        code = next((n for n, s in enumerate(parts) if phrases.heading_names_code(s.title)), 0)
        before = reversed(parts[:code])
        yield from takewhile(lambda each: phrases.heading_names_tests(each.title), before)


def _red_tasks(plan: Plan, words: dict[Task, str]) -> Iterator[Group]:
    """Yield groups of tasks that write failing tests, with the tasks that make those tests pass."""
    red = {task for task, text in words.items() if phrases.leaves_tests_red(text, task.body_lines)}
    red |= {task for task in plan.tasks if "RED" in task.tags}
    red |= _tests_before_code(plan, words)
    red = {task for task in red if _leaves(task)}
    for task in sorted(red, key=lambda each: -each.depth):
        # A parent whose last step sees the tests fail is red as a whole.
        for parent in reversed(task.ancestors()):
            steps = [t for t in parent.children if not phrases.only_commits(words.get(t, ""))]
            if steps and steps[-1] in red and not _builds_first(plan, parent, steps):
                red.add(parent)
    outermost = [task for task in red if not red.intersection(task.ancestors())]
    tops = [task for task in plan.tasks if not task.parent] if outermost else []
    for task in outermost:
        siblings = task.parent.children if task.parent else tops
        later = siblings[bisect_left(siblings, task.line, key=lambda each: each.line) :]
        runs = (run for _, run in groupby(filter(_leaves, later), red.__contains__))
        tests = list(next(runs))
        following = list(islice(next(runs, ()), _FARTHEST_GREEN))
        if green := _whole_bug_fix(tests, later) or _green_tasks(tests, following):
            yield Group(green[0].title, "tests first", _leaves(*tests, *green))
        elif task.parent:
            yield Group(task.parent.title, "steps of one task", _leaves(task.parent))
        else:
            _warn_of_no_green(plan, [task])


def _builds_first(plan: Plan, parent: Task, steps: list[Task]) -> bool:
    """Return whether a task's earlier steps build what its last step, a "failing" test, tests."""
    if "RED" in steps[-1].tags or phrases.mentions_tests(parent.title):
        return False
    if all(phrases.mentions_tests(step.title) for step in steps):
        return False
    after = bisect_left(plan.tasks, parent.line + 1, key=lambda each: each.line)
    following = (task for task in islice(plan.tasks, after, None) if task.depth <= parent.depth)
    return not any(map(_implements, islice(following, 1)))


def _tests_before_code(plan: Plan, words: dict[Task, str]) -> set[Task]:
    """Return the "Write tests" boxes that are red by their place: before any "Implement"."""
    candidates = {task for task, text in words.items() if phrases.only_changes_tests(text)}
    candidates |= {
        parent
        for parent in {task.parent for task in candidates}
        if parent and phrases.is_conductor_task(parent.title) and candidates >= {*parent.children}
    }
    lists: dict[tuple[Section, Task | None], list[Task]] = defaultdict(list)
    for task in plan.tasks if candidates else ():
        lists[task.section, task.parent].append(task)
    found: set[Task] = set()
    for siblings in lists.values():
        tests = [task for task in siblings if task in candidates]
        if tests and any(phrases.is_conductor_task(t.title) for t in _with_parents(tests[0])):
            found.update(_conductors_red_tests(siblings, set(tests)))
            continue
        tests = [task for task in tests if phrases.only_writes_tests(words.get(task, ""))]
        if tests and phrases.is_spec_kit_task(tests[0].title):
            found.update(_tests_of_the_next_box(siblings, set(tests)))
        code = [task for task in siblings if _implements(task)] if tests else []
        if code and code[0].line < tests[0].line:  # only a contract is then still tested first
            tests = [task for task in tests if "contract test" in words[task]]
        if not code or not tests:
            continue
        if tests[0] is siblings[0] or phrases.is_spec_kit_task(tests[0].title):
            # Other plans also test old code first, so the code must follow at once.
            runs = [list(run) for _, run in groupby(siblings, set(tests).__contains__)]
            for run, after in pairwise(runs):
                found.update(run if run[0] in tests and _implements(after[0]) else ())
    return found


def _with_parents(task: Task) -> list[Task]:
    return [*task.ancestors(), task]


def _conductors_red_tests(siblings: list[Task], tests: set[Task]) -> Iterator[Task]:
    """Yield the tests that code follows. Conductor writes tests first, unless a plan differs.

    Tests that stand between two pieces of code go with the one whose title is more like theirs.
    """
    work = [task for task in siblings if task in tests or _changes_code(task)]
    runs = [list(run) for _, run in groupby(work, tests.__contains__)]
    is_test_first = False
    for before, run, after in zip([[], *runs], runs, runs[1:], strict=False):
        if run[0] in tests and not _only_documents(after):
            built = [task for task in before if _implements(task)]
            if is_test_first or not built or _likeness(run, after) > _likeness(run, built):
                is_test_first = True
                yield from run


def _tests_of_the_next_box(siblings: list[Task], tests: set[Task]) -> Iterator[Task]:
    """Yield each test that names what the next box builds, and not what the box before built."""
    for number, (test, after) in enumerate(pairwise(siblings)):
        if test in tests and _builds(after):
            before = siblings[max(number - 1, 0) : number]
            if _likeness([test], [after]) > max(1, _likeness([test], before)):
                yield test


def _only_documents(tasks: list[Task]) -> bool:
    titles = (phrases.bare_words(task.title) for task in tasks)
    return all(phrases.tidies_up(each) and not each.startswith("refactor") for each in titles)


def _likeness(these: list[Task], those: list[Task]) -> int:
    """Count the longer words that the two lists of titles share, apart from folders' names."""
    ours, theirs = (
        {word for task in tasks for word in _LONG_WORD.findall(phrases.bare_words(task.title))}
        for tasks in (these, those)
    )
    return len(ours & theirs)


def _tests_named_later(plan: Plan, words: dict[Task, str]) -> Iterator[Group]:
    """Yield a group from each test up to a later box such as "Make T012 pass"."""
    for end, last in enumerate(plan.tasks):
        if "pass" not in last.title or not (named := _NAMED_GREEN.search(last.title)):
            continue
        near = plan.tasks[max(end - _FARTHEST_NAMED, 0) : end]
        for at, test in enumerate(near):
            is_named = (named[1] or named[2]) in re.findall(r"\w+", test.title[:20])
            is_test = is_named and phrases.only_changes_tests(words.get(test, ""))
            if is_test and test.section is last.section:
                boxes = list(dict.fromkeys(_leaves(*near[at:], last)))
                yield Group(test.section.title or last.title, "tests first", boxes)


def _changes_code(task: Task) -> bool:
    """Return whether the box changes code. A parent's title may be only a name, so steps count."""
    return any(phrases.changes_code(phrases.bare_words(t.title)) for t in (task, *task.children))


def _builds(task: Task) -> bool:
    """Return whether the title orders code that failing tests may need."""
    words = phrases.bare_words(task.title)
    return phrases.changes_code(words) and not phrases.tidies_up(words)


def _implements(task: Task) -> bool:
    return phrases.bare_words(task.title).startswith("implement")


def _whole_bug_fix(tests: list[Task], later: list[Task]) -> list[Task]:
    """Return the tasks from a test of unfixed code up to the box that says that it passes."""
    if not phrases.reproduces_a_bug(tests[0].body_lines):
        return []
    fix = [task for task in later if task.line > tests[-1].line]
    return fix[: next((n for n, task in enumerate(fix, 1) if _says_green(task)), 0)]


def _green_tasks(tests: list[Task], following: list[Task]) -> list[Task]:
    """Return the tasks that make the red tests pass: all up to one that says so, or one each."""
    red = tests[0]
    if not following or "RED" in red.tags:
        return following[:1]
    near = [task for task in following if task.section is following[0].section]
    count = next((n for n, task in enumerate(near, 1) if _says_green(task)), len(tests))
    if phrases.is_conductor_task(red.title) or phrases.is_spec_kit_task(red.title):
        # Their tests cover a phase, so all its code follows unless a box says that they pass.
        goes_on = _implements if any(map(_says_green, near[:count])) else _builds
        count += len(list(takewhile(goes_on, near[count:])))
    return near[:count]


def _says_green(task: Task) -> bool:
    return any(phrases.turns_tests_green(each.title) for each in (task, *task.descendants()))


def _warn_of_no_green(plan: Plan, tests: list[Task]) -> None:
    if open_tests := [task for task in _leaves(*tests) if task.state == "open"]:
        message = (
            "this writes failing tests, and no later task makes them pass, so it could never be "
            "committed. Add that task after it"
        )
        plan.warnings.append(Warning(open_tests[0].line, message))
