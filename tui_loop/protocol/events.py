"""All that a run tells. Screens, summaries, `status` and history derive from these alone.

They are stored and printed as JSON, so a name here is public: add fields, with defaults, freely;
never rename or remove one. `item` is the id of the work item that an event belongs to, or "".
"""

from __future__ import annotations

import time
from typing import Literal

from msgspec import Struct, field

from tui_loop.agents.base import Activity, Usage, Window

FORMAT = 1

ItemState = Literal["open", "done", "failed", "skipped", "unknown"]
Ending = Literal["done", "failed", "skipped", "interrupted"]
State = Literal[
    "working", "checking", "committing", "limited", "retrying", "paused", "failed", "idle"
]


def _snake_case(name: str) -> str:
    return "".join(f"_{c.lower()}" if c.isupper() else c for c in name).lstrip("_")


class Event(Struct, frozen=True, kw_only=True, tag=_snake_case):
    time: float = field(default_factory=time.time)


class Item(Struct, frozen=True, omit_defaults=True):
    """A piece of work on the screen: a task, a finding, a cycle, a phase. A group is a heading."""

    id: str
    title: str
    label: str = ""
    state: ItemState = "open"
    parent: str = ""
    group: bool = False
    tags: tuple[str, ...] = ()
    detail: str = ""


class Option(Struct, frozen=True):
    id: str
    label: str
    key: str  # one letter
    text: str = ""  # when set, the option wants free text, and this asks for it
    draft: str = ""  # text to start from
    screen_only: bool = False


class Question(Struct, frozen=True):
    id: str
    kind: str  # "approval" is queued in its pane; any other kind is a dialog
    title: str
    options: tuple[Option, ...]
    detail: str = ""  # shown whole: the command, the diff, the instruction
    syntax: str = ""  # how to highlight the detail: "bash", "diff", "markdown"
    why: str = ""
    item: str = ""
    label: str = ""
    deadline: float | None = None
    default: str | None = None  # the option taken when nobody answers


class Answer(Struct, frozen=True):
    option: str
    text: str = ""
    by: str = ""  # a front end's name; or "nobody", "timeout", "away" or "withdrawn"

    @property
    def unanswered(self) -> bool:
        return self.by in ("nobody", "timeout", "away", "withdrawn")


class RunStarted(Event, frozen=True):
    run: str
    mode: str
    title: str
    project: str
    agent: str
    model: str | None
    billing: str
    version: int = FORMAT


class OnBranch(Event, frozen=True):
    branch: str


class Board(Event, frozen=True):
    """All the work items, parents before their children. It replaces any earlier board."""

    items: tuple[Item, ...]


class ItemsChanged(Event, frozen=True):
    """Each replaces the item with its id, or is added under its parent."""

    items: tuple[Item, ...]


class StateChanged(Event, frozen=True):
    state: State
    item: str = ""
    until: float | None = None
    detail: str = ""


class Notice(Event, frozen=True):
    text: str
    level: Literal["info", "warning", "error"] = "info"
    item: str = ""
    topic: str = ""  # "limit", "resumed", "stage" or "git", for those who subscribe by topic
    summary: bool = False  # repeat it when the run ends


class JobStarted(Event, frozen=True):
    item: str
    label: str
    title: str
    items: tuple[str, ...]  # every item that the job works on: a batch has several


class JobEnded(Event, frozen=True):
    item: str
    label: str
    title: str
    ending: Ending
    seconds: float
    attempts: int = 0
    commit: str | None = None
    reason: str = ""
    detail: str = ""


class AttemptStarted(Event, frozen=True):
    item: str
    number: int
    most: int
    agent: str
    model: str | None


class AttemptEnded(Event, frozen=True):
    item: str
    number: int
    passed: bool
    seconds: float
    usage: Usage
    reason: str = ""
    detail: str = ""


class SessionStarted(Event, frozen=True):
    item: str
    label: str
    role: str
    agent: str
    model: str | None
    attempt: int
    log: str  # paths
    prompt: str


class Output(Event, frozen=True):
    item: str
    activity: Activity


class Allowance(Event, frozen=True):
    agent: str
    windows: tuple[Window, ...]


class SessionEnded(Event, frozen=True):
    item: str
    role: str
    agent: str
    model: str | None
    seconds: float
    usage: Usage
    problem: str = ""


class CheckStarted(Event, frozen=True):
    item: str
    name: str  # the check as configured
    command: str  # as run
    scope: str  # "start", "targeted", "full", "rerun", "setup", "build"


class CheckOutput(Event, frozen=True):
    """What a running check has printed since the last such event. A flood is cut."""

    item: str
    name: str
    text: str


class CheckEnded(Event, frozen=True):
    item: str
    name: str
    command: str
    scope: str
    status: Literal["passed", "failed", "empty", "stopped"]  # empty: it found no tests
    seconds: float
    output: str = ""
    failed_tests: tuple[str, ...] = ()  # the first hundred, where the runner names them
    excused: bool = False  # it failed, and only in ways that were accepted at the start


class Asked(Event, frozen=True):
    question: Question


class Answered(Event, frozen=True):
    question: str
    answer: Answer


class Decided(Event, frozen=True):
    """The gate's decision on one tool call."""

    item: str
    tool: str
    subject: str
    allowed: bool
    by: str  # "rule", or who answered
    why: str


class Committed(Event, frozen=True):
    item: str
    commit: str
    subject: str
    files: tuple[str, ...]
    checked: bool


class WorkKept(Event, frozen=True):
    """Work that was not committed was taken out of the tree."""

    item: str
    ref: str | None
    paths: tuple[str, ...]
    aside: dict[str, str]
    cure: str  # the command that brings it back


class RunEnded(Event, frozen=True):
    code: int
    message: str
    seconds: float


def kinds() -> list[type[Event]]:
    """Every kind of event, with those that a mode has added."""
    return Event.__subclasses__()
