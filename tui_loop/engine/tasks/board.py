"""The plan as work items for the front ends."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from tui_loop.engine.run.run import Run
from tui_loop.engine.tasks import briefing
from tui_loop.errors import BadInput
from tui_loop.files import has_content, signature
from tui_loop.plan import select
from tui_loop.plan.file import PlanFile
from tui_loop.plan.model import Plan, Section, Task
from tui_loop.protocol.events import Board, Item, ItemsChanged, ItemState

LOOK_EVERY = 0.4  # seconds between looks at the plan


class TaskDisplay:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._shown: dict[str, Item] = {}
        self._groups: dict[Section, str] = {}
        self._plan: Plan | None = None
        self._held_back: set[Task] = set()
        self.name_of: Callable[[Task], str] = lambda task: task.key

    def show(self, plan: Plan, changed: Iterable[Task] = ()) -> None:
        """Send the plan to the front ends.

        If it is already shown, only the `changed` tasks are compared.
        """
        before, self._held_back = self._held_back, select.held_back(plan)
        items = []
        if plan is self._plan:
            tasks = dict.fromkeys((*changed, *(before ^ self._held_back)))
            items = [self._item(task) for task in tasks]
        # A task that was reworded or tagged during its job gets a new id when that job ends.
        if plan is not self._plan or any(item.id not in self._shown for item in items):
            self._plan, items = plan, self._items(plan)
            if [item.id for item in items] != list(self._shown):
                self._shown = {item.id: item for item in items}
                self._run.emit(Board(tuple(items)))
                return
        if items := [item for item in items if self._shown.get(item.id) != item]:
            self._shown |= {item.id: item for item in items}
            self._run.emit(ItemsChanged(tuple(items)))

    async def show_edits(self, ours: PlanFile) -> None:
        """Show each edit that is saved to the plan, until cancelled. `ours` is not reread."""
        preview, seen = PlanFile(ours.path, ours.settings), signature(ours.path.resolve())
        while True:
            await asyncio.sleep(LOOK_EVERY)
            now = signature(ours.path.resolve())
            if now == seen:
                continue
            seen = now
            with suppress(BadInput, OSError):
                if not has_content(ours.path, ours.data):
                    preview.settings = ours.settings
                    self.show(preview.read())

    def _items(self, plan: Plan) -> list[Item]:
        self._groups = {}
        # A lone top heading is the plan's title, and would only indent everything.
        titled = sum(section.level == 1 for section in plan.sections) == 1
        items = []
        section = None
        for task in plan.tasks:
            if task.section is not section:
                section, above = task.section, ""
                for each in section.lineage():
                    if each.level > titled and each not in self._groups:
                        self._groups[each] = f"group-{len(self._groups) + 1}"
                        items.append(Item(self._groups[each], each.title, parent=above, group=True))
                    above = self._groups.get(each, "")
            items.append(self._item(task))
        return items

    def _item(self, task: Task) -> Item:
        state: ItemState = "skipped" if task.skipped and task.state != "done" else task.state
        parent = self.name_of(task.parent) if task.parent else self._groups.get(task.section, "")
        return Item(
            self.name_of(task),
            task.title,
            task.label,
            state,
            parent,
            tags=task.shown_tags,
            detail=briefing.details(task),
            held_back=task in self._held_back,
            is_criterion=task.criterion_of is not None,
        )
