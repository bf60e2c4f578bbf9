"""Phases, steps and iterations as the work items that front ends show."""

from __future__ import annotations

from msgspec.structs import replace

from tui_loop.engine.run.run import Run
from tui_loop.modes.workflow.manifest import Manifest, PhaseRun
from tui_loop.modes.workflow.model import Phase, Workflow
from tui_loop.protocol.events import Board, Item, ItemsChanged, ItemState
from tui_loop.text import one_line, trim

VALIDATION = None  # in place of a step's id
_STATES: dict[str, ItemState] = {"converged": "done", "exhausted": "failed", "skipped": "skipped"}


class PhaseDisplay:
    def __init__(self, run: Run, workflow: Workflow, manifest: Manifest) -> None:
        self._run = run
        self._items: dict[str, Item] = {}
        self._labels = {phase.id: str(n) for n, phase in enumerate(workflow.reachable(), 1)}
        latest = manifest.latest
        for phase in workflow.reachable():
            before = latest.get(phase.id)
            state = _STATES[before.outcome] if before else "open"
            self._add(self._phase(phase), state)
            for row in self._rows(phase).values():
                self._add(row, state)
        run.emit(Board(tuple(self._items.values())))

    def _add(self, item: Item, state: ItemState) -> None:
        self._items[item.id] = replace(item, state=state)

    def label(self, phase: Phase) -> str:
        return self._labels.setdefault(phase.id, str(len(self._labels) + 1))

    def item(self, phase: Phase) -> str:
        return f"phase-{self.label(phase)}"

    def _phase(self, phase: Phase, note: str = "") -> Item:
        wanted = (("commit", phase.commit), ("approve", phase.approve))
        tags = tuple(name for name, is_on in wanted if is_on)
        return Item(self.item(phase), phase.id + note, self.label(phase), tags=tags)

    def _rows(self, phase: Phase) -> dict[str | None, Item]:
        rows: list[tuple[str | None, str, str]] = [
            (step.id, step.id, step.prompt or step.command) for step in phase.steps
        ]
        if phase.is_validated:
            rows.append((VALIDATION, "validation", phase.validation or "The project's checks."))
        parent, label = self.item(phase), self.label(phase)
        return {
            key: Item(
                f"{parent}.{n}", title, f"{label}.{n}", "open", parent, detail=trim(detail, 4000)
            )
            for n, (key, title, detail) in enumerate(rows, 1)
        }

    def _change(self, *items: Item) -> None:
        if changed := tuple(item for item in items if self._items.get(item.id) != item):
            self._items |= {item.id: item for item in changed}
            self._run.emit(ItemsChanged(changed))

    def iteration(self, phase: Phase, number: int) -> None:
        note = f" · iteration {number}/{phase.max_iterations}" if phase.max_iterations > 1 else ""
        self._change(self._phase(phase, note), *self._rows(phase).values())

    def step(self, phase: Phase, step: str | None, state: ItemState, *tags: str) -> None:
        if row := self._rows(phase).get(step):
            self._change(replace(row, state=state, tags=tags))

    def iteration_failed(self, phase: Phase, number: int, reason: str, detail: str) -> None:
        """Add a row for a failed iteration.

        It is a group, so it does not count as work that remains.
        """
        parent = self.item(phase)
        title = f"iteration {number}: {one_line(reason)}"
        name = f"{parent}.failure-{len(self._items)}"
        self._change(Item(name, title, "", "failed", parent, True, detail=trim(detail, 4000)))

    def finished(self, phase: Phase, result: PhaseRun) -> None:
        self._change(replace(self._phase(phase), state=_STATES[result.outcome]))

    def close(self, *, whole: bool) -> None:
        """Mark every item as not running.

        If the workflow reached its end, mark the open ones skipped.
        """
        for item in list(self._items.values()):
            tags = tuple(tag for tag in item.tags if tag != "running")
            state = "skipped" if whole and item.state == "open" else item.state
            self._change(replace(item, state=state, tags=tags))
