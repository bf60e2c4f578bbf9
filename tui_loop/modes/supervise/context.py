"""What every part of a supervised run works with: the task, its worktree, and the timeline."""

from __future__ import annotations

from dataclasses import dataclass

from tui_loop.engine.job.branch import Branch
from tui_loop.engine.run.run import Run
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Paused
from tui_loop.modes.supervise import timeline
from tui_loop.modes.supervise.task import (
    OVER,
    CycleCheck,
    CycleRecord,
    CycleStage,
    SupervisedTask,
    Turn,
)
from tui_loop.protocol.events import CheckEnded, Event, ItemsChanged, SessionEnded


@dataclass(frozen=True, slots=True)
class SuperviseContext:
    run: Run
    task: SupervisedTask
    space: Workspace
    branch: Branch

    @property
    def entry(self) -> CycleRecord:
        return self.task.entries[-1]

    def save(self) -> None:
        self.task.save(self.run.git.state_dir)

    def move(self, step: CycleStage, news: str = "") -> None:
        """Go on to the next step. From here, a kill repeats nothing that came before."""
        is_over, self.task.step = self.task.step in OVER, step
        if news:
            self.task.news.append(news)
        self.save()
        self.show()
        if is_over != (step in OVER):
            self.run.emit(ItemsChanged((timeline.heading(self.task),)))

    def show(self, *, running: bool = False) -> None:
        self.run.emit(ItemsChanged((timeline.item(self.entry, running=running),)))

    def pause(self, why: str, options: str = "") -> Paused:
        self.save()
        self.show()
        return Paused(f"Paused: {why}\nTo go on: {self.task.resume_command} {options}".strip())

    def note_event(self, event: Event) -> None:
        """Keep each turn's cost and each check's result with the entry that they belong to."""
        if not isinstance(event, SessionEnded | CheckEnded) or not self.task.entries:
            return
        if event.item != self.entry.id:
            return
        if isinstance(event, SessionEnded):
            model = event.model or event.agent
            self.entry.turns.append(Turn(event.role, model, event.seconds, event.usage))
        elif event.status != "stopped":
            self.entry.checks.append(CycleCheck(event.command, event.scope, event.status))
