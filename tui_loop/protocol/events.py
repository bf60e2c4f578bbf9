"""Every kind of event that a run emits. All that a front end shows comes from these.

They are stored and printed as JSON, so tags and field names are public. Add fields with defaults;
never rename or remove one. `item` is the id of the work item that an event belongs to, or "".
"""

from __future__ import annotations

import time
from typing import Literal

from msgspec import Struct, field

from tui_loop.protocol.activity import Activity, Usage, Window
from tui_loop.protocol.traits import Traits, of_old_record

FORMAT = 1
FAILURE = "failure"  # the kind of question that follows a failed task
OLD_CODE = "old code"  # the scope of new tests that run without the change, where they should fail
NOT_PUSHED = "not-pushed"  # the topic of a notice that says why a push is held back
UNDO = "undo-"  # with a commit's id after it, the item of the job that reverts that commit
REVISE = "revise-"  # and of the job that follows it up
AUDIT_ITEMS = ("audit-", "bug-")  # how the items of an audit start
AUDIT_FIX = "B"  # with a number after it, the label of a bug that the audit works on

ItemState = Literal["open", "done", "failed", "skipped", "unknown"]
Evidence = Literal["proven", "tested", "checked", "unchecked"]  # the strongest first
Judged = Literal["approved", "overruled", "no"]  # "overruled" is by the person
# "asked": the task waits for the person. "carried": its work goes on in the next task's job.
Ending = Literal["done", "failed", "skipped", "interrupted", "asked", "carried"]
RunState = Literal[
    "working", "checking", "committing", "limited", "retrying", "paused", "failed", "idle"
]


class Event(Struct, frozen=True, kw_only=True, tag_field="type"):
    time: float = field(default_factory=time.time)
    seq: int = 0  # counts a run's events from 1; it is 0 in records from before it was added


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
    held_back: bool = False  # it is open, but depends on a task that failed
    is_criterion: bool = False  # it gets no session of its own


class Option(Struct, frozen=True):
    id: str
    label: str
    key: str  # one letter
    text: str = ""  # when set, the option wants free text, and this asks for it
    draft: str = ""  # text to start from
    screen_only: bool = False
    must_be_chosen: bool = False  # it passes work, so words alone never count as this option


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

    def option_called(self, typed: str) -> Option | None:
        """Return the option that has this letter, id or label."""
        word = typed.strip().lower()
        return next((o for o in self.options if word in (o.key, o.id, o.label.lower())), None)

    @property
    def option_for_words(self) -> Option | None:
        """The option that free words count as, when the person has chosen none.

        It is never one with a draft that the person has not seen.
        """
        if any(option.must_be_chosen for option in self.options):
            return None  # the words may mean that option, or its opposite
        return next((o for o in self.options if o.text and not (o.draft or o.screen_only)), None)


class Answer(Struct, frozen=True):
    option: str
    text: str = ""
    by: str = ""  # a front end's name; or "nobody", "timeout", "away" or "withdrawn"

    @property
    def unanswered(self) -> bool:
        return self.by in ("nobody", "timeout", "away", "withdrawn")


class RunStarted(Event, frozen=True, tag="run_started"):
    run: str
    mode: str
    title: str
    project: str
    agent: str
    model: str | None
    billing: str
    version: int = FORMAT
    declared_traits: Traits | None = field(default=None, name="traits")

    @property
    def traits(self) -> Traits:
        return self.declared_traits or of_old_record(self.mode)


class OnBranch(Event, frozen=True, tag="on_branch"):
    branch: str


class Board(Event, frozen=True, tag="board"):
    """All the work items, parents before their children. It replaces any earlier board."""

    items: tuple[Item, ...]


class ItemsChanged(Event, frozen=True, tag="items_changed"):
    """Some work items changed. Each replaces the item with its id, or is added under its parent."""

    items: tuple[Item, ...]


class StateChanged(Event, frozen=True, tag="state_changed"):
    state: RunState
    item: str = ""
    until: float | None = None
    detail: str = ""


class Notice(Event, frozen=True, tag="notice"):
    text: str
    level: Literal["info", "warning", "error"] = "info"
    item: str = ""
    topic: str = ""  # "limit", "resumed", "stage" or "git", for those who subscribe by topic
    summary: bool = False  # repeat it when the run ends
    names: tuple[str, ...] = ()  # flaky tests, allow rules or a verdict: the summary has each once


class JobStarted(Event, frozen=True, tag="job_started"):
    item: str
    label: str
    title: str
    items: tuple[str, ...]  # every item that the job works on: a batch has several


class JobEnded(Event, frozen=True, tag="job_ended"):
    item: str
    label: str
    title: str
    ending: Ending
    seconds: float
    attempts: int = 0
    commit: str | None = None
    reason: str = ""
    detail: str = ""
    blocked: bool = False  # it failed because its session reported so, and `reason` says why
    doubts: tuple[str, ...] = ()  # what its sessions were not sure of
    evidence: Evidence | None = None  # of its commit
    refused: bool = False  # it failed for want of the judge's approval, which `accept` overrules
    remaining: dict[str, list[str]] = {}  # if its last work was only a part: what is left, by item
    problems: str = ""  # if it was refused: the judge's latest, as a list


class AttemptStarted(Event, frozen=True, tag="attempt_started"):
    item: str
    number: int
    most: int
    agent: str
    model: str | None


class AttemptEnded(Event, frozen=True, tag="attempt_ended"):
    item: str
    number: int
    passed: bool
    seconds: float
    usage: Usage
    reason: str = ""
    detail: str = ""


class SessionStarted(Event, frozen=True, tag="session_started"):
    item: str
    label: str
    role: str
    agent: str
    model: str | None
    attempt: int
    log: str  # paths
    prompt: str


class Output(Event, frozen=True, tag="output"):
    item: str
    activity: Activity


class Allowance(Event, frozen=True, tag="allowance"):
    agent: str
    windows: tuple[Window, ...]


class SessionEnded(Event, frozen=True, tag="session_ended"):
    item: str
    role: str
    agent: str
    model: str | None
    seconds: float
    usage: Usage
    problem: str = ""


class CheckStarted(Event, frozen=True, tag="check_started"):
    item: str
    name: str  # the check as configured
    command: str  # as run
    scope: str  # "start", "targeted", "full", "rerun", "clean", OLD_CODE, "setup", "build"


class CheckOutput(Event, frozen=True, tag="check_output"):
    """What a running check has printed since the last such event. A flood is cut."""

    item: str
    name: str
    text: str


class CheckEnded(Event, frozen=True, tag="check_ended"):
    item: str
    name: str
    command: str
    scope: str
    status: Literal["passed", "failed", "empty", "stopped"]  # empty: it found no tests
    seconds: float
    output: str = ""
    failed_tests: tuple[str, ...] = ()  # the first hundred, where the runner names them
    excused: bool = False  # it failed, and only in ways that were accepted at the start


class Asked(Event, frozen=True, tag="asked"):
    question: Question


class Answered(Event, frozen=True, tag="answered"):
    question: str
    answer: Answer


class Decided(Event, frozen=True, tag="decided"):
    """The gate's decision on one tool call."""

    item: str
    tool: str
    subject: str
    allowed: bool
    by: str  # "rule", or who answered
    why: str
    rules: tuple[str, ...] = ()  # for a denied call, the allow rules that would let it pass


class Committed(Event, frozen=True, tag="committed"):
    item: str
    commit: str
    subject: str
    files: tuple[str, ...]
    checked: bool
    evidence: Evidence | None = None  # None for an edit of tui-loop's own, such as to the plan
    changed_tests: tuple[str, ...] = ()  # the files in which it changes what was expected
    verdicts: tuple[str, ...] = ()  # what the judge or the person decided on it, and why
    flaky: tuple[str, ...] = ()  # the first hundred, as in the next field
    known_failing: tuple[str, ...] = ()
    changes_code: bool = True  # and not only tests, prose or dependencies
    reverts: tuple[str, ...] = ()  # the commits that it undoes
    judged: Judged | None = None  # None for a commit that is not a session's work
    no_verdict: str = ""  # why the judge gave none, although one was wanted
    left_out: dict[str, str] = {}  # the files that no commit may hold, each with why


class WorkWaits(Event, frozen=True, tag="work_waits"):
    """A checked commit could not land, and waits on a branch of ours."""

    branch: str
    commit: str


class Replayed(Event, frozen=True, tag="replayed"):
    """Commits were made again: on newer commits of the person's, or as a merge."""

    commits: dict[str, str]  # the new id of each


class WaitEnded(Event, frozen=True, tag="wait_ended"):
    """All the commits that waited on this branch have landed."""

    branch: str


class WorkKept(Event, frozen=True, tag="work_kept"):
    """Work that was not committed was taken out of the tree."""

    item: str
    ref: str | None
    paths: tuple[str, ...]
    aside: dict[str, str]
    hint: str = field(name="cure")  # the command that brings it back
    redo: str = ""  # for a task of a plan, the command that runs it again from this work
    objections: dict[str, str] = {}  # why no commit may hold a path, on the ref or aside


class AuditRemark(Event, frozen=True, tag="audit_remark"):
    """Something of the audit's for the report. The text of a screenshot is its path."""

    item: str
    kind: Literal["older", "not_tried", "screenshot"]
    text: str


class Proposed(Event, frozen=True, tag="proposed"):
    """An edit to the plan. Nothing is written yet."""

    path: str
    diff: str


class PlanEditable(Event, frozen=True, tag="plan_editable"):
    """The person may now change this plan from a front end. An empty path ends that."""

    path: str


class PauseChanged(Event, frozen=True, tag="pause_changed"):
    """The person asked for a pause after the current task, or took that back."""

    pausing: bool


class Stopping(Event, frozen=True, tag="stopping"):
    """The run was told to stop, and is saving its work."""


class RunEnded(Event, frozen=True, tag="run_ended"):
    code: int
    message: str
    seconds: float
    topic: str = ""  # "git" if a git fault ended it


def kinds() -> list[type[Event]]:
    """Return every kind of event."""
    return Event.__subclasses__()
