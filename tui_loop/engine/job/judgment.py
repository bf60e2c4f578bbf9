"""What the judge is asked about, and what it decides."""

from __future__ import annotations

from dataclasses import dataclass

from msgspec import Struct

from tui_loop.protocol.events import Judged


@dataclass(frozen=True, slots=True)
class Criterion:
    name: str  # that the plan guard follows its box under
    text: str


@dataclass(frozen=True, slots=True)
class Concerns:
    """Why a change cannot land on its checks alone."""

    reasons: tuple[str, ...] = ()  # each is a clause
    failures: tuple[str, ...] = ()  # what the previous tests printed


class CriterionCommand(Struct):
    criterion: int
    line: str


class JudgeVerdict(Struct):
    approved: bool
    problems: list[str] = []
    reason: str = ""
    for_person: list[int] = []
    commands: list[CriterionCommand] = []
    asks_person: bool = False


class LaterVerdict(JudgeVerdict):
    """A verdict on work that was refused before."""

    noticed: list[str] = []  # faults that it may no longer refuse for; the person is told


@dataclass(frozen=True, slots=True)
class Refusal:
    """A verdict against the work, which the next verdict on it is held to."""

    tree: str  # empty if the work is no longer what was refused, and must be judged as a whole
    problems: str
    notes: tuple[str, ...] = ()  # the person's, that the verdict knew of


@dataclass(frozen=True, slots=True)
class Judgment:
    """Why a candidate may land."""

    judged: Judged = "no"
    met: frozenset[Criterion] = frozenset()  # only these are ticked
    note: str = ""  # one sentence, for the commit's body
    reasons: tuple[str, ...] = ()  # the concerns that it answers
    no_verdict: str = ""  # why there is none, although one was wanted
