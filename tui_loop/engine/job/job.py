"""A job: the steps that do some work, the gates that judge it, and what a pass commits."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from tui_loop.agents.base import Usage
from tui_loop.config.model import Config
from tui_loop.engine.turn.request import Choice, Reply
from tui_loop.protocol.events import Ending
from tui_loop.repo.tree import Changes

if TYPE_CHECKING:
    from tui_loop.engine.run.run import Run
    from tui_loop.engine.workspace.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Failure:
    reason: str  # one line
    detail: str = ""
    advice: str = ""  # for the next attempt only
    final: bool = False  # another attempt would not help
    free: bool = False  # not this attempt's fault, so it is not counted


# Steps and gates have one shape: they pass by giving None.
Step = Callable[["Attempt"], Awaitable[Failure | None]]


@dataclass(slots=True, kw_only=True)
class Job:
    space: Workspace
    item: str
    label: str
    title: str
    steps: Sequence[Step]
    gates: Sequence[Step] = ()
    # The commit's subject. With None the job leaves git alone: nothing is folded, required to
    # change, committed or restored.
    subject: str | None = None
    kind: str = "task"
    brief: str = ""  # all that was asked, for guards that allow what the task asks for
    items: Sequence[str] = ()  # further items that it works on
    ticks: Sequence[str] = ()  # plan tasks, by the names that the keeper follows them under
    ladder: Sequence[Choice] = ()  # the configured model and its fallback, unless given
    attempts: int | None = None  # on each rung; `max_retries` unless given
    feedback: Failure | None = None  # for the first attempt
    if_unchanged: Step | None = None  # judges an attempt that changed nothing; else it fails
    land: Step | None = None  # replaces the usual commit
    on_describe: Callable[[str], None] | None = None

    @property
    def run(self) -> Run:
        return self.space.run

    @property
    def all_items(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.item, *self.items)))

    @property
    def rungs(self) -> Sequence[Choice]:
        return self.ladder or ladder(self.run.config)

    @property
    def attempts_per_rung(self) -> int:
        return self.attempts or self.run.config.max_retries


@dataclass(slots=True)
class Attempt:
    """One try at a job. Steps and gates read it, and fill it in."""

    job: Job
    number: int
    choice: Choice
    feedback: Failure | None
    resume: str | None = None  # a session that a usage limit cut short, in an earlier run
    reply: Reply | None = None  # the latest
    changes: Changes = field(default_factory=Changes)
    usage: Usage = field(default_factory=Usage)
    notes: list[str] = field(default_factory=list)  # for the commit's body
    checked: bool = False
    validated_by: str = ""  # a command that it passed, other than the project's checks
    commit: str | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    ending: Ending
    last: Attempt | None = None
    failure: Failure | None = None

    @property
    def passed(self) -> bool:
        return self.ending == "done"


def ladder(config: Config, first: Choice | None = None) -> list[Choice]:
    """The model to start with, then the fallback if that is another model of the same agent."""
    first = first or Choice.configured(config)
    if first.cli != config.cli or config.fallback_model in (None, first.model):
        return [first]
    return [first, replace(first, model=config.fallback_model)]


async def first_failure(steps: Sequence[Step], attempt: Attempt) -> Failure | None:
    for step in steps:
        if failure := await step(attempt):
            return failure
    return None
