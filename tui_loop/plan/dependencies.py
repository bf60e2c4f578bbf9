"""`(depends on T012, T013)` and `@deps T-000001`: which tasks must be done before which."""

from __future__ import annotations

import graphlib
import re
from collections import defaultdict
from collections.abc import Iterator

from tui_loop.plan.model import Plan, Task, Warning
from tui_loop.plan.syntax import without_code

_NAME = r"(?:[Tt]-[A-Za-z]{2}-|[A-Za-z]{0,8}-?)\d+(?:\.\d+)*"
_OWN_ID = re.compile(rf"(?:\[[^\]]*\]\s*)*[*_\[]*({_NAME})(?:[*_\]]*[.:)]?[*_]*(?:\s|$))")
_SAID = re.compile(r"\(\s*depends\s+on:?\s+([^()]*)|@deps:?[ \t]+([^\n@(]*)", re.IGNORECASE)
_FILLER = ("and", "&", "task", "tasks", "")
_RANGE = re.compile(rf"({_NAME})(?:-|–|\.\.)({_NAME})")


def resolve(plan: Plan) -> None:
    """Fill in `needs` for every task that is not done. What is wrong goes to `plan.faults`."""
    names = _Names(plan)
    for task in plan.tasks:
        if task.state == "done" or task.skipped:
            continue
        if task.is_part:
            task.needs += _part_before(task)
        else:
            for prose, listed in _SAID.findall(without_code(f"{task.title}\n{task.body}")):
                task.needs += names.read(task, prose or listed, strict=not prose)
    plan.has_dependencies = any(task.needs for task in plan.tasks)


def _part_before(part: Task) -> list[Task]:
    """Return the part that this one follows. A session's words name no other dependency."""
    siblings = part.parent.children if part.parent else []
    earlier = [each for each in siblings if each.is_part and each.line < part.line]
    return earlier[-1:]


class _Names:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._tasks: dict[str, list[Task]] = defaultdict(list)
        for task in plan.tasks:
            if not task.is_part and (own := _OWN_ID.match(task.title)):
                self._tasks[own[1].casefold()].append(task)
        self._prefixes = {"", "t", *map(_prefix, self._tasks)}
        for task in plan.tasks:  # a number written in a title beats a label
            self._tasks.setdefault(task.label, [task])

    def read(self, task: Task, text: str, *, strict: bool) -> Iterator[Task]:
        """Yield the tasks in a list of names. In brackets the list ends where prose begins."""
        words = [word.strip("#*.").casefold() for word in re.split(r"[\s,;]+", text)]
        for count, word in enumerate(word for word in words if word not in _FILLER):
            span = None if word in self._tasks else _RANGE.fullmatch(word)
            ends = span.groups() if span else (word,)
            is_name = re.fullmatch(_NAME, ends[0]) and _prefix(ends[0]) in self._prefixes
            if not is_name and (count or not strict):
                if not count:
                    message = "this 'depends on' names no task id or label, so it sets no order"
                    self._plan.warnings.append(Warning(task.line, message))
                return
            found = [self._one(task, name) for name in ends]
            if found[0] and found[-1]:
                tasks = self._plan.tasks
                yield from (
                    tasks[tasks.index(found[0]) : tasks.index(found[-1]) + 1]
                    if span
                    else [found[0]]
                )

    def _one(self, task: Task, name: str) -> Task | None:
        found = self._tasks.get(name, [])
        if len(found) > 1:  # numbering may start again under each heading
            found = [each for each in found if each.section is task.section] or found
        if len(found) == 1:
            return found[0]
        lines = ", ".join(str(each.line) for each in found)
        what = f"the tasks on lines {lines} share" if found else "no task has"
        message = f"this depends on '{name.upper()}', and {what} that id or label"
        self._plan.faults.append(Warning(task.line, message))
        return None


def _prefix(name: str) -> str:
    return name.rstrip("0123456789.-")


def awaited(task: Task) -> Iterator[Task]:
    """Yield the unfinished leaves that this task, or one of its parents, depends on."""
    for owner in (*task.ancestors(), task):
        for need in owner.needs:
            for each in (need, *need.descendants()):
                is_work = each.is_leaf and (each is need or not each.criterion_of)
                if (is_work or each.state == "failed") and each.is_unfinished:
                    yield each


def impossible(plan: Plan) -> Iterator[Warning]:
    """Yield a warning for each cycle, and each dependency on a later stage."""
    leaves = (task for task in plan.tasks if task.is_leaf and task.state != "done")
    graph = {task: list(awaited(task)) for task in leaves}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        cycle: list[Task] = error.args[1][::-1]
        path = " -> ".join(f"{task.label} (line {task.line})" for task in cycle)
        yield Warning(cycle[0].line, f"these tasks wait for each other: {path}")
    for task, needs in graph.items():
        if task.state == "open" and (failed := [n.label for n in needs if n.state == "failed"]):
            message = f"skipped: it depends on {failed[0]}, which is marked [!]"
            plan.warnings.append(Warning(task.line, message))
        for need in needs:
            if task.stage and need.stage and need.stage.line > task.stage.line:
                yield Warning(task.line, f"this depends on line {need.line}, in a later stage")
                break
