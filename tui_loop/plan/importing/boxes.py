"""Writing another tool's tasks as boxes. Its text is data: it adds no box, tag or dependency."""

from __future__ import annotations

import graphlib
import heapq
import re
from collections import defaultdict
from collections.abc import Iterator
from hashlib import blake2s

from tui_loop.errors import BadInput
from tui_loop.plan.importing.model import ForeignList, ForeignTask
from tui_loop.text import clean, listing, one_line

_LONGEST_TITLE = 300
_ORIGIN = re.compile(r"\] (T-\d{6}): .*<!-- imported (\w+)(?:, closes #\d+)? -->")
_OPEN_BOX = re.compile(r"\[ \] (T-\d{6}): ")
_ACTIVE = (
    (re.compile(r"\[(?=[A-Z]+\]|(?:AUTO|MODEL|CLI|ALLOW|accept):)([^\]]*)\]?"), r"(\1)"),
    (re.compile(r"\((\s*depends\s+)on", re.IGNORECASE), r"(\1upon"),
    (re.compile(r"@(?=deps)", re.IGNORECASE), "@ "),
    (re.compile(r"<!--"), "<! --"),
)


def inert(text: str) -> str:
    """Return the text as one line that the plan's scanner gives no meaning to."""
    text = one_line(text, 20_000)
    while any(pattern.search(text) for pattern, _ in _ACTIVE):
        for pattern, harmless in _ACTIVE:
            text = pattern.sub(harmless, text)
    return text


def quoted(text: str, margin: str = "") -> list[str]:
    """Return the text as lines that each start with a bar, so none is a box, heading or fence."""
    lines = clean(text).strip("\n").rstrip().splitlines()
    harmless = (re.sub(r"^(\s*(?:[-*+] )?)\[(.?)\]", r"\1(\2)", line) for line in lines)
    return [f"{margin}| {_without_orders(line)}".rstrip() for line in harmless]


def _without_orders(line: str) -> str:
    for pattern, harmless in _ACTIVE[1:]:
        line = pattern.sub(harmless, line)
    return line


class Writer:
    """Writes the tasks of one list that the plan does not have yet."""

    def __init__(self, found: ForeignList, source: str, plan_text: str) -> None:
        """Name the new tasks.

        `source` names the list, the same at every import, so none is added twice.
        """
        self._found = found
        self._source = source
        everything = [each for task in found.tasks for each in task.with_subtasks()]
        earlier = {origin: name for name, origin in _ORIGIN.findall(plan_text)}
        last = max(map(int, re.findall(r"\bT-(\d{6})\b", plan_text)), default=0)
        self._names = {
            t: earlier[self._origin(t)] for t in everything if self._origin(t) in earlier
        }
        self._is_first_import = not self._names
        self._by_id = {task.id: task for task in everything}
        self._parents = {each: task for task in everything for each in task.subtasks}
        self.tasks = list(self._new(found.tasks))
        # A new subtask of an imported task is written apart from it, and must still keep its place.
        self._apart = {task for task in self.tasks if task in self._parents}
        self._apart_under: dict[str, list[str]] = defaultdict(list)
        for task in self.tasks:
            for ancestor in self._ancestors(task):
                self._apart_under[ancestor.id].append(task.id)
        for number, task in enumerate(self._in_order(self.tasks), last + 1):
            self._names[task] = f"T-{number:06}"
        unknown = {need for t in everything if not t.done for need in t.needs} - self._by_id.keys()
        self.left_out = list(found.left_out)
        if names := listing(sorted(unknown)):
            self.left_out.append(f"Needed, but not in the list, and so not waited for: {names}.")
        if names := listing(self._outdated(earlier, set(_OPEN_BOX.findall(plan_text)))):
            self.left_out.append(
                f"Imported earlier and still open in the plan, so a run does them: {names}. "
                "Tick or remove them there."
            )

    def _outdated(self, earlier: dict[str, str], open_names: set[str]) -> list[str]:
        """Name the plan's open tasks that the list now holds back, or has as done."""
        finished = (task for task in self._by_id.values() if task.done)
        return [
            f"{name} ({'done' if task.done else task.held})"
            for task in (*self._found.held, *finished)
            if (name := earlier.get(self._origin(task))) in open_names
        ]

    def _needs(self, task: ForeignTask) -> list[str]:
        """Return the ids of what the task waits for, with those that the nesting cannot show."""
        ancestors = list(self._ancestors(task))
        needs = list(task.needs)
        if task in self._apart:
            needs += (need for each in ancestors for need in each.needs)
        above = {each.id for each in ancestors}
        parts = (self._apart_under.get(need, ()) for need in needs if need not in above)
        return list(dict.fromkeys([*needs, *(name for names in parts for name in names)]))

    def _text(self, task: ForeignTask) -> str:
        texts = [task.title if len(task.title) > _LONGEST_TITLE else "", task.details]
        if task in self._apart:
            for each in self._ancestors(task):
                texts += [f"It is a part of {self._names[each]}: {each.title}", each.details]
        return "\n\n".join(filter(None, texts))

    def _origin(self, task: ForeignTask) -> str:
        title = "" if self._found.has_lasting_ids else task.title
        named = f"{self._source}\n{task.id}\n{title}"
        return blake2s(named.encode(errors="replace"), digest_size=4).hexdigest()

    def _new(self, tasks: list[ForeignTask]) -> Iterator[ForeignTask]:
        """Yield the tasks that the plan lacks.

        A new subtask of an imported task becomes a task of its own.
        """
        for task in tasks:
            yield from self._new(task.subtasks) if task in self._names else [task]

    def _in_order(self, tasks: list[ForeignTask]) -> Iterator[ForeignTask]:
        """Sort these tasks and their subtasks as their tool would run them, and yield them all."""
        place = {
            each.id: n
            for n, task in enumerate(tasks)
            for each in task.with_subtasks()
            if not (task.done or each.done)  # nothing waits for what is done
        }
        graph = {
            n: {
                place.get(need, n)
                for each in task.with_subtasks()
                if not each.done
                for need in self._needs(each)
            }
            - {n}
            for n, task in enumerate(tasks)
        }
        sorter = graphlib.TopologicalSorter(graph)
        try:
            sorter.prepare()
        except graphlib.CycleError as error:
            cycle = " -> ".join(tasks[n].id for n in error.args[1])
            raise BadInput(f"These tasks wait for each other: {cycle}. Fix that first.") from None
        ready: list[tuple[tuple[float, ...], int]] = []
        order = []
        while sorter.is_active():
            for n in sorter.get_ready():
                heapq.heappush(ready, (tasks[n].rank, n))
            order.append(tasks[n := heapq.heappop(ready)[1]])
            sorter.done(n)
        tasks[:] = order
        for task in order:
            yield task
            yield from self._in_order(task.subtasks)

    def lines(self) -> list[str]:
        found = self._found
        lines = [f"## {inert(found.title or self._source)[:100]} (imported)", ""]
        if self._is_first_import and found.context.strip():
            lines += [*quoted(found.context), ""]
        for task in self.tasks:
            lines += self._boxes(task, "")
        all_done = all(task.done for task in self.tasks)
        criteria = _criteria(found.criteria if self._is_first_import else [], "", all_done)
        return [*lines, "", *criteria] if criteria else lines

    def _ancestors(self, task: ForeignTask) -> Iterator[ForeignTask]:
        while task in self._parents:
            task = self._parents[task]
            yield task

    def _boxes(self, task: ForeignTask, margin: str) -> list[str]:
        inside = f"{margin}  "
        title = one_line(inert(task.title), _LONGEST_TITLE) or "Untitled"
        own_id = f" ({inert(task.id)})" if re.fullmatch(r"\w+-[\w.]*\d[\w.]*|#\d+", task.id) else ""
        closes = f", closes #{task.closes}" if task.closes else ""
        tag = "[USER] " if task.by_person else ""
        lines = [
            f"{margin}- [{'x' if task.done else ' '}] {self._names[task]}: {tag}"
            f"{title}{own_id} <!-- imported {self._origin(task)}{closes} -->"
        ]
        needs = [self._by_id[need] for need in self._needs(task) if need in self._by_id]
        family = {*task.with_subtasks(), *self._ancestors(task)}
        if needs := [need for need in needs if need not in family]:
            lines.append(f"{inside}@deps {' '.join(self._names[need] for need in needs)}")
        lines += quoted(self._text(task), inside)
        for subtask in task.subtasks:
            lines += self._boxes(subtask, inside)
        return lines + _criteria(task.criteria, inside, task.done)


def _criteria(texts: list[str], margin: str, done: bool) -> list[str]:
    items = (inert(re.sub(r"^\s*(?:[-*+]|\d+[.)])\s+(?:\[.\]\s*)?", "", text)) for text in texts)
    boxes = [f"{margin}- [{'x' if done else ' '}] {item}" for item in items if item]
    return [f"{margin}**Acceptance criteria:**", *boxes] if boxes else []
