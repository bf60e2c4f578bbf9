"""Which stage of the plan a run is working on."""

from __future__ import annotations

from tui_loop.plan.guard import PlanGuard
from tui_loop.plan.model import Section, Task


class Stages:
    def __init__(self, plan_guard: PlanGuard) -> None:
        self._plan_guard = plan_guard
        self._entered: tuple[str, int] | None = None  # its title, and its place among the stages

    @property
    def current(self) -> Section | None:
        if self._entered is None:
            return None
        title, place = self._entered
        stages = self._all()
        # Its heading may have been reworded, or moved, or may not be the only one of its title.
        titled = [n for n, each in enumerate(stages) if each.title == title]
        place = min(titled, key=lambda n: abs(n - place), default=place)
        return stages[place] if place < len(stages) else None

    def enter(self, stage: Section) -> None:
        self._entered = stage.title, self._all().index(stage)

    def leave(self) -> None:
        self._entered = None

    def has_reached(self, task: Task) -> bool:
        """Return whether the task is in no stage, in the current one, or in an earlier one."""
        if task.stage is None:
            return True
        stage = self.current
        return stage is not None and task.stage.line <= stage.line

    def not_done_in(self, stage: Section) -> list[Task]:
        tasks = (task for task in self._plan_guard.plan.tasks if task.stage is stage)
        return [t for t in tasks if t.state != "done" and not (t.skipped or t.children)]

    def _all(self) -> list[Section]:
        return [each for each in self._plan_guard.plan.sections if each.is_stage]
