"""What the panes show: the run's view, and the transcripts that are made from its events."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice

from tui_loop.protocol import events as ev
from tui_loop.protocol.view import RunView
from tui_loop.ui.tui.paragraphs import BLANK, MUTED, Paragraph, indented, plain, prose
from tui_loop.ui.tui.trail import ItemHistory, activity, heading, paragraphs_of

_TRAILS_KEPT = 24  # older ones are read back from the record when they are selected
_DETAIL_IN_LOG = 12


class ScreenState:
    def __init__(self, view: RunView, clock: Callable[[], float]) -> None:
        self.view = view
        self.clock = clock
        self.log = ItemHistory()  # the whole run, but for the talk of jobs that run side by side
        self.trails: dict[str, ItemHistory] = {}
        self._headed = ""  # the item whose heading is the log's last

    @property
    def questions(self) -> dict[str, ev.Question]:
        """The open questions, without a failed task's: that one is answered with the task keys."""
        return {id: each for id, each in self.view.questions.items() if each.kind != ev.FAILURE}

    def __call__(self, event: ev.Event) -> None:
        item: str = getattr(event, "item", "")
        if isinstance(event, ev.Output):
            lanes = self.view.running or self.view.sessions
            is_alone = not lanes or (len(lanes) == 1 and item in lanes)
            self._tell(item, list(activity(event.activity)), in_log=is_alone)
            return
        if isinstance(event, ev.RunStarted):
            self.log = ItemHistory()
            self.log.add(plain(f"{event.title}, in {event.project}", MUTED, "· "))
        elif isinstance(event, ev.JobStarted):
            self._begin(event)
        attempt = self.view.attempts[item].number if item in self.view.attempts else 0
        self.log.note(event, attempt)
        if item:
            self._trail(item).note(event, attempt)
        if paragraphs := list(paragraphs_of(event)):
            is_news = isinstance(event, ev.Notice | ev.JobEnded | ev.WorkKept | ev.Committed)
            self._tell(item, paragraphs, in_log=is_news or len(self.view.lanes) < 2)

    def _begin(self, job: ev.JobStarted) -> None:
        item = self.view.items.get(job.item)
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

    def _trail(self, item: str) -> ItemHistory:
        if item not in self.trails:
            backup = [key for key in self.trails if not self.view.job_of(key)]
            for key in backup[:-_TRAILS_KEPT]:
                del self.trails[key]
            self.trails[item] = ItemHistory()
        return self.trails[item]

    def _tell(self, item: str, paragraphs: list[Paragraph], *, in_log: bool) -> None:
        if item:
            self._trail(item).add(paragraphs)
        if in_log or not item:
            job = self.view.running.get(item) or self.view.jobs.get(item)
            if job and item != self._headed:
                self._head(job)  # jobs that run side by side end in any order
            self.log.add(paragraphs)
