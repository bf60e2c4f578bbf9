"""A job: the steps that do some work, what it adds to the pipeline, and what a pass commits."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from tui_loop.agents.choice import Choice
from tui_loop.checks.report import CheckReport
from tui_loop.engine.folders.failure import Failure as Failure
from tui_loop.engine.folders.folder import Folder
from tui_loop.engine.job.findings import Findings
from tui_loop.engine.job.judgment import Criterion, Judgment, Refusal
from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.request import Reply, ladder
from tui_loop.engine.work.candidate import Candidate
from tui_loop.engine.work.work import Work
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.files import as_on_disk, folded
from tui_loop.prompts.notes import SHARED_NOTES
from tui_loop.protocol.activity import Usage
from tui_loop.protocol.events import Committed, Ending
from tui_loop.repo.changes import Changes

# Steps, validators and the pipeline's stages have one shape: they pass by returning None.
Step = Callable[["Attempt"], Awaitable[Failure | None]]
StageName = Literal[
    "crash-block",
    "secrets",
    "guards",
    "setup",
    "validators",
    "checks",
    "full-checks",
    "evidence",
    "proof",
    "last-validators",
    "judge",
]


@dataclass(slots=True, kw_only=True)
class Job:
    space: Workspace
    item: str
    label: str
    title: str
    steps: Sequence[Step]
    validators: Sequence[Step] = ()  # the mode's own conditions; they run before the checks
    last_validators: Sequence[Step] = ()  # these run when the full checks have passed
    waived: Collection[StageName] = ()  # stages that do not run
    narrows_tests: bool = False  # the quick checks may run only the tests that the change can reach
    runs_checks: bool = False  # for a job that commits nothing; one that commits always does
    # The commit's subject. With None the job leaves git alone: nothing is folded, required to
    # change, committed or restored.
    subject: str | None = None
    kind: str = "task"
    brief: str = ""  # all that was asked, for guards that allow what the task asks for
    background: Callable[[], str] | None = None  # what else its sessions are told, for the judge
    criteria: Sequence[Criterion] = ()  # those of its `ticks` that need a verdict
    is_accepted: bool = False  # the person has overruled the judge
    model_wrote_title: bool = False  # so the title cannot ask for anything that a guard holds
    title_has_prefix: bool = False  # one of ours that says what the commit does, such as "Revise:"
    completes: str = ""  # the title of the split task whose last part this is
    is_last_part: bool = False  # of the person's whole task, and not only of one of its parts
    # Whether the person has allowed a change to our config or an agent's settings beforehand.
    allows_config: Callable[[Workspace], Awaitable[bool]] | None = None
    made_from: str = ""  # anything else that, if it changes, outdates the job's finished work
    items: Sequence[str] = ()  # further items that it works on
    ticks: Sequence[str] = ()  # plan tasks, by the names that the plan guard follows them under
    reopens: Sequence[str] = ()  # and those whose boxes its commit opens again
    reverts: Sequence[str] = ()  # the commits that it undoes
    revises: str = ""  # the commit that it follows up, as its trailer names it
    closes: Sequence[int] = ()  # the GitHub issues that its commit closes
    ladder: Sequence[Choice] = ()  # the configured model and its fallback, unless given
    attempts: int | None = None  # on each rung; `max_retries` unless given
    feedback: Failure | None = None  # for the first attempt
    if_unchanged: Step | None = None  # judges an attempt that changed nothing; else it fails
    on_report: Step | None = None  # acts on the statuses that only a plan's box can have
    on_begin: Callable[[Work], Awaitable[None]] | None = None  # whenever the work starts afresh
    is_optional: bool = False  # the mode can do without it, so no fault in it stops the run
    may_start_afresh: bool = False  # for its last attempt, once the checks have failed twice
    spared: Collection[str] = ()  # paths whose changes are never part of its work
    on_commit: Callable[[Attempt], Awaitable[None]] | None = None  # called before the push
    on_failure: Callable[[Attempt, Failure], None] | None = None  # after each failed attempt
    on_describe: Callable[[str], None] | None = None
    free_attempts: int = 0  # those so far that did not count, such as one that met a conflict
    has_landed: bool = False  # it was cut short, but only after its commit
    persons_notes: list[str] = field(default_factory=list)  # that its sessions were given
    refusal: Refusal | None = None  # the judge's latest, of work that is still in the tree
    passed_checks: dict[str, CheckReport] = field(default_factory=dict)  # the full ones, by tree
    _doubts: dict[str, int] = field(default_factory=dict)  # each with the last attempt that had it

    def note_doubts(self, attempt: int, doubts: Sequence[str]) -> None:
        self._doubts.update(dict.fromkeys(doubts, attempt))

    def doubts(self, last: Attempt | None) -> tuple[str, ...]:
        """Return the doubts of all attempts. One that the last did not have names its attempt."""
        if last is None:
            return tuple(self._doubts)
        earlier = []
        for doubt, number in self._doubts.items():
            if doubt not in last.doubts:
                earlier.append(doubt if number == last.number else f"{doubt} (attempt {number})")
        return (*last.doubts, *earlier)

    @property
    def binding_refusal(self) -> Refusal | None:
        """The refusal that limits the next verdict. A new note from the person lifts the limit."""
        refusal = self.refusal
        if refusal and refusal.tree and set(self.persons_notes) <= set(refusal.notes):
            return refusal
        return None

    @property
    def commits(self) -> bool:
        return self.subject is not None

    @property
    def asked(self) -> str:
        """The person's own words for this job."""
        return self.brief if self.model_wrote_title else f"{self.title}\n{self.brief}"

    @property
    def run(self) -> Run:
        return self.space.run

    @property
    def work(self) -> Work:
        assert self.space.work is not None, "the job has not begun"
        return self.space.work

    async def begin(self) -> Work:
        """Return the work in flight, and begin it first if there is none."""
        if self.space.work:
            return self.space.work
        work = await self.space.begin(self, self.ticks, spared=self.spared)
        if self.on_begin:
            await self.on_begin(work)
        return work

    @property
    def all_items(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.item, *self.items)))

    @property
    def rungs(self) -> Sequence[Choice]:
        return self.ladder or ladder(self.run.config)

    @property
    def attempts_per_rung(self) -> int:
        return self.attempts or self.run.config.max_retries

    @property
    def most_attempts(self) -> int:
        return self.attempts_per_rung * len(self.rungs) + self.free_attempts


@dataclass(slots=True)
class Attempt:
    """One try at a job. Its steps fill it in, and the stages add `findings`."""

    job: Job
    number: int
    choice: Choice
    feedback: Failure | None
    resume: str | None = None  # a session that a usage limit cut short, in an earlier run
    reply: Reply | None = None  # the latest
    is_restored: bool = False  # an earlier run's session did the work, and `reply` is its reply
    candidate: Candidate | None = None  # its work, once the steps of a job that commits are done
    usage: Usage = field(default_factory=Usage)
    notes: list[str] = field(default_factory=list)  # for the commit's body
    approvals: list[str] = field(default_factory=list)  # the person's
    earlier_doubts: tuple[str, ...] = ()  # of its sessions before the latest
    # Stages whose failure is only a warning this time, each with the words that end that warning.
    may_fail: dict[StageName, str] = field(default_factory=dict)
    ending: Ending = "done"  # another one means that its work is put away, and is not checked
    for_the_person: str = ""  # its question, or what it found in a task that changes nothing
    # If its work is only a part of a task: the titles of what is left, by that task's name.
    parts: dict[str, list[str]] = field(default_factory=dict)
    failed_the_checks: bool = False
    claim: str = ""  # of its session, such as that nothing needs to change; it needs a verdict
    reasons_to_judge: list[str] = field(default_factory=list)  # the mode's own concerns
    # Set while the quick checks are held up by a slow one that cannot be narrowed.
    in_slow_check: asyncio.Event = field(default_factory=asyncio.Event)
    validated_by: str = ""  # a command that it passed, other than the project's checks
    # By its own files, since a verdict stands when the work only moves to a newer commit.
    judgments: dict[frozenset[tuple[str, str]], Judgment] = field(default_factory=dict)
    persons_plan: str = ""  # the plan, if the commit takes a command or a right that they added
    committed: Committed | None = None
    _findings: dict[tuple[str, str], Findings] = field(default_factory=dict)  # by base and tree

    @property
    def findings(self) -> Findings:
        """What is known of the candidate as it is now."""
        key = (self.candidate.base, self.candidate.tree) if self.candidate else ("", "")
        return self._findings.setdefault(key, Findings())

    @property
    def checks(self) -> CheckReport:
        return self.findings.checked.report

    @property
    def checked(self) -> bool:
        return self.findings.checked.passed

    @property
    def flaky(self) -> list[str]:
        """What was flaky in the checks of any of its candidates."""
        reports = (findings.checked.report for findings in self._findings.values())
        return list(dict.fromkeys(name for report in reports for name in report.flaky))

    @property
    def work(self) -> Candidate:
        assert self.candidate is not None, "the attempt has no candidate yet"
        return self.candidate

    @property
    def changes(self) -> Changes:
        return self.candidate.changes if self.candidate else Changes()

    @property
    def folder(self) -> Folder:
        """Where its work is checked: the clean folder, unless the job commits nothing."""
        return self.job.space.clean if self.candidate else self.job.space.folder

    @property
    def has_work(self) -> bool:
        """Whether more than the shared notes has changed."""
        if any(not _may_be_a_note(path) for path in self.changes.paths):
            return True
        # On a Mac, the project's NOTES.md may be its notes.md.
        project, root = self.job.space.project, self.job.space.git.root
        own = (os.path.relpath(as_on_disk(project / name), root) for name in SHARED_NOTES)
        notes = {*SHARED_NOTES, *own}
        names = ((path, path.rpartition("/")[2]) for path in self.changes.paths)
        return any(notes.isdisjoint((path, name)) for path, name in names)

    @property
    def doubts(self) -> tuple[str, ...]:
        """The doubts that its sessions reported."""
        latest = self.reply.report.doubts if self.reply else ()
        return tuple(dict.fromkeys((*self.earlier_doubts, *latest)))

    @property
    def unverified(self) -> list[str]:
        """The names of the job's criteria that no verdict has found met."""
        judgment = self.findings.judgment
        met = judgment.met if judgment else frozenset()
        return [each.name for each in self.job.criteria if each not in met]

    @property
    def commit(self) -> str | None:
        return self.committed.commit if self.committed else None


@dataclass(frozen=True, slots=True)
class Outcome:
    ending: Ending
    last: Attempt | None = None
    failure: Failure | None = None

    @property
    def passed(self) -> bool:
        return self.ending == "done"

    @property
    def is_a_part(self) -> bool:
        """Whether what passed is only a part of the task."""
        return self.passed and self.last is not None and bool(self.last.parts)


def _may_be_a_note(path: str) -> bool:
    return folded(path.rpartition("/")[2]) in map(folded, SHARED_NOTES)


async def first_failure(steps: Sequence[Step], attempt: Attempt) -> Failure | None:
    for step in steps:
        if failure := await step(attempt):
            return failure
    return None
