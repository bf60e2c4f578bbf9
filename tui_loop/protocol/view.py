"""A run's state, added up from its events. Every front end and report reads this one."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable

from msgspec.structs import replace

from tui_loop.protocol import events as ev
from tui_loop.protocol.activity import Usage, Window
from tui_loop.protocol.traits import Traits

_WAITS = ("paused", "failed", "idle")  # states of the whole run, and not of one job


class RunView:
    """A run's state.

    It also takes the events of several runs, where each resumed the one before.
    """

    def __init__(self, events: Iterable[ev.Event] = ()) -> None:
        self.started: ev.RunStarted | None = None
        self.ended: ev.RunEnded | None = None
        self.seconds = 0.0  # of the runs that have ended
        self.branch = ""
        self.agent = ""  # with its model
        self.plan = ""  # the path of the plan, while the person may change it
        self.pausing = False
        self.stopping = False
        self.states: dict[str, ev.StateChanged] = {}  # by item, the latest last
        self.questions: dict[str, ev.Question] = {}  # the open ones, by id

        self.items: dict[str, ev.Item] = {}
        self.board_changes = 0
        self._parents: set[str] = set()
        self._leaves: Counter[str] = Counter()  # how many are in each state

        self.began: dict[str, ev.JobStarted] = {}  # every job, by item
        self.running: dict[str, ev.JobStarted] = {}
        self.jobs: dict[str, ev.JobEnded] = {}
        self.attempts: dict[str, ev.AttemptStarted] = {}
        self.sessions: dict[str, float] = {}  # for each open one, when it last said anything
        self.latest = ""  # the item that work last began on
        self.has_worked = False
        self.pace = 0.0  # the mean seconds that a finished item took
        self._finished = 0

        self.usage = Usage()
        self.turns: list[ev.SessionEnded] = []
        self.windows: tuple[Window, ...] = ()
        self.decisions: deque[ev.Decided] = deque(maxlen=50)
        self.passed_by_rule = 0
        self.denied: dict[tuple[str, str, str], ev.Decided] = {}  # by item, tool and subject
        self.commits: list[ev.Committed] = []
        self.waits_on: dict[str, str] = {}  # the branch of each commit that has not landed yet
        self.audit_remarks: list[ev.AuditRemark] = []
        self.kept: list[ev.WorkKept] = []
        self.remarks: dict[str, ev.Notice] = {}  # the latest run's notices for the summary
        self.unchecked = 0
        self.evidence: Counter[ev.Evidence] = Counter()  # how many commits have each word
        self._failed: set[str] = set()
        self._names: dict[str, str] = {}  # of items that had a session, and may leave the board
        for event in events:
            self.apply(event)

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.Output():
                if event.item in self.sessions:
                    self.sessions[event.item] = event.time
            case ev.Decided():
                self.passed_by_rule += event.allowed and event.by == "rule"
                self.decisions.appendleft(event)
                if not event.allowed:
                    self.denied[event.item, event.tool, event.subject] = event
            case ev.RunStarted():
                self.started, self.ended, self.remarks = event, None, {}
                self.agent = f"{event.agent} {event.model or ''}".strip()
            case ev.RunEnded():
                self.ended, self.plan, self.questions = event, "", {}
                self.seconds += event.seconds
            case ev.OnBranch():
                self.branch = event.branch
            case ev.PlanEditable():
                self.plan = event.path
            case ev.PauseChanged():
                self.pausing = event.pausing
            case ev.Stopping():
                self.stopping = True
            case ev.StateChanged():
                self._change_state(event)
            case ev.Asked():
                self.questions[event.question.id] = event.question
                if event.question.kind == ev.FAILURE:
                    self.latest = event.question.item
            case ev.Answered():
                asked = self.questions.pop(event.question, None)
                if asked and asked.item in self.sessions:  # that silence was the person's
                    self.sessions[asked.item] = event.time
            case ev.Board():
                self.items = {item.id: item for item in event.items}
                self.board_changes += 1
                self._recount()
            case ev.ItemsChanged():
                self.board_changes += 1
                self._change_items(event.items)
            case ev.JobStarted():
                self._start_job(event)
            case ev.JobEnded():
                self._end_job(event)
            case ev.AttemptStarted():
                self.attempts[event.item] = event
            case ev.SessionStarted():
                self.sessions[event.item], self.has_worked = event.time, True
                if event.item in self.lanes:
                    self.latest = event.item
                    self.agent = f"{event.agent} {event.model or ''}".strip()
            case ev.SessionEnded():
                self.sessions.pop(event.item, None)
                self.usage += event.usage
                self.turns.append(event)
                self._names[event.item] = self.name_of(event.item)
            case ev.Allowance():
                self.windows = event.windows
            case ev.WorkKept():
                self.kept.append(event)
            case ev.AuditRemark():
                self.audit_remarks.append(event)
            case ev.Committed():
                self.commits.append(event)
                self.unchecked += bool(event.files) and not event.checked
                self.evidence.update([event.evidence] if event.evidence else [])
            case ev.WorkWaits():
                self.waits_on[event.commit] = event.branch
            case ev.Replayed():
                self._follow_replay(event.commits)
            case ev.WaitEnded():
                self.waits_on = {c: on for c, on in self.waits_on.items() if on != event.branch}
            case ev.Notice(summary=True):
                self.remarks[event.text] = event

    def _follow_replay(self, new: dict[str, str]) -> None:
        self.commits = [
            replace(each, commit=new.get(each.commit, each.commit)) for each in self.commits
        ]
        self.waits_on = {new.get(commit, commit): on for commit, on in self.waits_on.items()}
        for item, job in self.jobs.items():
            if job.commit and job.commit in new:
                self.jobs[item] = replace(job, commit=new[job.commit])

    def _change_state(self, event: ev.StateChanged) -> None:
        lanes = self.lanes
        self.states = {
            item: old
            for item, old in self.states.items()
            if item != event.item and (event.item if old.state in _WAITS else item) in lanes
        } | {event.item: event}

    def _start_job(self, job: ev.JobStarted) -> None:
        self.began[job.item] = self.running[job.item] = job
        self.latest, self.has_worked = job.item, True
        self.states = {
            item: old
            for item, old in self.states.items()
            if item != job.item and (item in self.running or old.state == "failed")
        }

    def _end_job(self, job: ev.JobEnded) -> None:
        started = self.running.pop(job.item, None)
        if started and job.ending == "done":
            spent = self.pace * self._finished + job.seconds
            self._finished += len(started.items) or 1
            self.pace = spent / self._finished
        for by_item in (self.states, self.attempts, self.jobs):
            by_item.pop(job.item, None)
        self.jobs[job.item] = job

    def _change_items(self, items: tuple[ev.Item, ...]) -> None:
        reshaped = False
        for item in items:
            old, self.items[item.id] = self.items.get(item.id), item
            self._failed.discard(item.id)
            if item.state == "failed" and not item.group:
                self._failed.add(item.id)
            if old is None or old.parent != item.parent or "skipped" in (old.state, item.state):
                reshaped = True
            elif self.is_leaf(item):
                self._leaves[old.state] -= 1
                self._leaves[item.state] += 1
        if reshaped:
            self._recount()

    def _recount(self) -> None:
        failed = (item for item in self.items.values() if item.state == "failed")
        self._failed = {item.id for item in failed if not item.group}
        self._parents = {item.parent for item in self.items.values()}
        self._leaves = Counter(item.state for item in self.items.values() if self.is_leaf(item))

    def is_leaf(self, item: ev.Item) -> bool:
        return not item.group and item.id not in self._parents and item.state != "skipped"

    @property
    def total(self) -> int:
        return self._leaves.total()

    @property
    def done(self) -> int:
        return self._leaves["done"]

    @property
    def failed(self) -> int:
        """How many items have failed. A task counts even if it has criteria under it."""
        above = {self.items[item].parent for item in self._failed}
        return len(self._failed - above)

    @property
    def remaining(self) -> list[ev.Item]:
        return [item for item in self.items.values() if self.is_leaf(item) and item.state != "done"]

    @property
    def traits(self) -> Traits:
        return self.started.traits if self.started else Traits()

    @property
    def is_billed(self) -> bool:
        """Whether someone pays the dollars in `usage`. On a subscription nobody does."""
        return self.started is not None and self.started.billing != "subscription"

    @property
    def state(self) -> ev.StateChanged | None:
        """The latest state that still holds."""
        return next(reversed(self.states.values()), None)

    @property
    def failure(self) -> ev.Question | None:
        """The question about a failed task that the run is waiting on."""
        return next((each for each in self.questions.values() if each.kind == ev.FAILURE), None)

    @property
    def lanes(self) -> list[str]:
        """The items that are being worked on."""
        return list(self.running or self.sessions)

    def job_of(self, item: str) -> ev.JobStarted | None:
        """Return the running job that works on this item, alone or in a batch."""
        in_batch = (job for job in self.running.values() if item in job.items)
        return self.running.get(item) or next(in_batch, None)

    def label_of(self, item: str) -> str:
        known = self.items.get(item) or self.job_of(item) or self.jobs.get(item)
        return (known.label or known.title) if known else ""

    def name_of(self, item: str) -> str:
        """Return the item's label and title, even if it has left the board."""
        known = self.items.get(item) or self.began.get(item)
        return f"{known.label} {known.title}" if known else self._names.get(item, "")

    def elapsed(self, now: float) -> float:
        if self.ended:
            return self.ended.seconds
        return now - self.started.time if self.started else 0

    def estimate(self, now: float) -> float | None:
        """Return the seconds to go, at the pace of the finished jobs."""
        if self.ended or self.traits.is_open_ended or not self.pace:
            return None
        spent = sum(min(now - job.time, self.pace) for job in self.running.values())
        return max(self.pace * self._leaves["open"] - spent, 0) / max(len(self.running), 1) or None
