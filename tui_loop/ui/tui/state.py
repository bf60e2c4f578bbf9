"""All that the screen knows of a run, worked out from its events."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from itertools import islice

from tui_loop.agents.base import Window
from tui_loop.protocol import events as ev
from tui_loop.ui.tally import Tally
from tui_loop.ui.tui.paragraphs import BLANK, MUTED, Paragraph, indented, plain, prose
from tui_loop.ui.tui.trail import Trail, activity, heading, told

_TRAILS_KEPT = 24  # older ones are read back from the record when they are selected
_DETAIL_IN_LOG = 12


class RunState:
    def __init__(self, tally: Tally, clock: Callable[[], float]) -> None:
        self.tally = tally
        self.clock = clock
        self.log = Trail()  # the whole run, but for the talk of jobs that run side by side
        self.trails: dict[str, Trail] = {}
        self.branch = ""
        self.agent = ""
        self.windows: tuple[Window, ...] = ()
        self.states: dict[str, ev.StateChanged] = {}  # by item, the latest last
        self.attempts: dict[str, ev.AttemptStarted] = {}
        self.sessions: dict[str, float] = {}  # for each open one, when it last said anything
        self.questions: dict[str, ev.Question] = {}
        self.decisions: deque[ev.Decided] = deque(maxlen=50)
        self.passed_by_rule = 0
        self.latest = ""  # the item that work last began on
        self.board_changes = 0
        self.has_worked = False
        self._headed = ""  # the item whose heading is the log's last

    def __call__(self, event: ev.Event) -> None:
        item: str = getattr(event, "item", "")
        if isinstance(event, ev.Output):
            if item in self.sessions:
                self.sessions[item] = event.time
            lanes = self.tally.running or self.sessions
            is_alone = not lanes or (len(lanes) == 1 and item in lanes)
            self._tell(item, list(activity(event.activity)), in_log=is_alone)
            return
        self._note(event)
        attempt = self.attempts[item].number if item in self.attempts else 0
        self.log.note(event, attempt)
        if item:
            self._trail(item).note(event, attempt)
        if paragraphs := list(told(event)):
            is_news = isinstance(event, ev.Notice | ev.JobEnded | ev.WorkKept | ev.Committed)
            self._tell(item, paragraphs, in_log=is_news or len(self.lanes) < 2)

    def _note(self, event: ev.Event) -> None:
        match event:
            case ev.RunStarted():
                self.agent, self.log = f"{event.agent} {event.model or ''}".strip(), Trail()
                self.log.add(plain(f"{event.title}, in {event.project}", MUTED, "· "))
            case ev.OnBranch():
                self.branch = event.branch
            case ev.Board() | ev.ItemsChanged():
                self.board_changes += 1
            case ev.StateChanged():
                waits = ("paused", "failed", "idle")
                self.states = {
                    item: old
                    for item, old in self.states.items()
                    if item != event.item and (old.state not in waits or event.item in self.lanes)
                    if item in self.lanes or old.state in waits
                } | {event.item: event}
                self.latest = event.item if event.state == "failed" else self.latest
            case ev.JobStarted():
                self._begin(event)
            case ev.JobEnded():
                self.states.pop(event.item, None)
                self.attempts.pop(event.item, None)
            case ev.AttemptStarted():
                self.attempts[event.item] = event
            case ev.SessionStarted():
                self.sessions[event.item], self.has_worked = event.time, True
                if event.item in self.lanes:
                    self.latest = event.item
                    self.agent = f"{event.agent} {event.model or ''}".strip()
            case ev.SessionEnded():
                self.sessions.pop(event.item, None)
            case ev.Allowance():
                self.windows = event.windows
            case ev.Asked():
                self.questions[event.question.id] = event.question
            case ev.Answered():
                asked = self.questions.pop(event.question, None)
                if asked and asked.item in self.sessions:  # that silence was the person's
                    self.sessions[asked.item] = event.time
            case ev.Decided():
                self.passed_by_rule += event.allowed and event.by == "rule"
                self.decisions.appendleft(event)

    def _begin(self, job: ev.JobStarted) -> None:
        self.latest, self.has_worked = job.item, True
        self.states = {
            item: old
            for item, old in self.states.items()
            if item != job.item and (item in self.lanes or old.state == "failed")
        }
        item = self.tally.items.get(job.item)
        detail = islice(prose(item.detail), _DETAIL_IN_LOG) if item and item.detail else ()
        self._head(job)
        self.log.add(indented(detail))
        trail = self._trail(job.item)
        for member in job.items:  # a batch has one trail
            self.trails.pop(member, None)
            self.trails[member] = trail

    def _head(self, job: ev.JobStarted | ev.JobEnded) -> None:
        self.log.add([BLANK, heading(job.label, job.title)])
        self._headed = job.item

    def _trail(self, item: str) -> Trail:
        if item not in self.trails:
            backup = [key for key in self.trails if not self.job_of(key)]
            for key in backup[:-_TRAILS_KEPT]:
                del self.trails[key]
            self.trails[item] = Trail()
        return self.trails[item]

    def _tell(self, item: str, paragraphs: list[Paragraph], *, in_log: bool) -> None:
        if item:
            self._trail(item).add(paragraphs)
        if in_log or not item:
            job = self.tally.running.get(item) or self.tally.jobs.get(item)
            if job and item != self._headed:
                self._head(job)  # jobs that run side by side end in any order
            self.log.add(paragraphs)

    @property
    def lanes(self) -> list[str]:
        """The items that are being worked on."""
        return list(self.tally.running or self.sessions)

    def job_of(self, item: str) -> ev.JobStarted | None:
        running = self.tally.running
        return running.get(item) or next((j for j in running.values() if item in j.items), None)

    def label_of(self, item: str) -> str:
        known = self.tally.items.get(item) or self.job_of(item) or self.tally.jobs.get(item)
        return (known.label or known.title) if known else ""

    @property
    def failed(self) -> ev.StateChanged | None:
        """The failure that the run is waiting on."""
        waiting = (each for each in self.states.values() if each.state == "failed")
        return None if self.tally.ended else next(waiting, None)

    @property
    def elapsed(self) -> float:
        started, ended = self.tally.started, self.tally.ended
        return ended.seconds if ended else self.clock() - started.time if started else 0

    @property
    def estimate(self) -> float | None:
        """Seconds to go, at the pace of this run's finished jobs."""
        tally = self.tally
        if tally.ended or tally.is_open_ended or not tally.pace or not tally.open:
            return None
        spent = sum(min(self.clock() - job.time, tally.pace) for job in tally.running.values())
        return max(tally.pace * tally.open - spent, 0) / max(len(tally.running), 1) or None
