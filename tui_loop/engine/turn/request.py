"""What goes into a turn, and what comes out."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tui_loop.agents.base import Fault, Json
from tui_loop.agents.choice import Choice
from tui_loop.config.model import Config
from tui_loop.engine.turn.report import SessionReport
from tui_loop.protocol.activity import Usage


@dataclass(frozen=True, slots=True)
class Place:
    """Where a session works."""

    project: Path  # its working directory
    root: Path  # of the work tree
    plan: Path | None = None
    checks: Sequence[str] = ()  # commands that pass the gate
    env: Mapping[str, str] = field(default_factory=dict)
    relocate: Callable[[str], str] = str  # turns the checkout's path in a line into `root`


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    prompt: str
    choice: Choice
    place: Place
    item: str = ""
    label: str = ""
    title: str = ""
    role: str = "worker"
    attempt: int = 1
    read_only: bool = False
    may_report: bool = False  # although read-only, it gets a scratch folder and a report
    may_commit: bool = False  # git is left to the agent: it may stage, commit and branch
    web: bool = False
    schema: Json | None = None
    system: str | None = None
    resume: str | None = None  # a session id; a lost session gives a fault of the kind "lost"
    in_background: bool = False  # it runs beside the work, so the run's state is not about it
    may_switch: bool = True  # to `fallback_cli`, during a usage limit
    env: Mapping[str, str] = field(default_factory=dict)
    on_limit: Callable[[Choice, str | None], None] | None = None  # told the session to resume
    before_session: Callable[[], Awaitable[None]] | None = None  # also after each wait

    @property
    def has_scratch(self) -> bool:
        return self.may_report or not self.read_only


@dataclass(slots=True)
class Reply:
    choice: Choice  # who answered: during a limit that may be the fallback
    message: str = ""
    structured: Any = None
    fault: Fault | None = None  # of the kind "failed" or "lost"
    session: str | None = None
    usage: Usage = field(default_factory=Usage)
    context: int = 0  # tokens in the session's latest request, where the CLI tells
    denied: list[str] = field(default_factory=list)
    log: Path | None = None
    has_last_word: bool = True  # False if its events show that it stopped without a message
    report: SessionReport = field(default_factory=SessionReport)


def ladder(config: Config, first: Choice | None = None) -> list[Choice]:
    """Return the first model, then the fallback if that is another model of the same agent."""
    first = first or Choice.configured(config)
    if first.cli != config.cli or config.fallback_model in (None, first.model):
        return [first]
    return [first, replace(first, model=config.fallback_model)]
