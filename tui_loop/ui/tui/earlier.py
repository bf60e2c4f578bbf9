"""Reading back, from the records of runs, what happened to an item. It blocks: use a thread."""

from __future__ import annotations

import time
from pathlib import Path

from tui_loop.protocol import events as ev
from tui_loop.records import record
from tui_loop.ui.tui.paragraphs import BLANK, Paragraph
from tui_loop.ui.tui.trail import ItemHistory, paragraphs_of

_BULKY = (ev.Output, ev.Board, ev.ItemsChanged)
_RUNS_SHOWN = 5


class EarlierRuns:
    def __init__(self, current: Path) -> None:
        self._current = current
        # For each finished run: the item that led the job of each item, and that job's title.
        self._jobs: dict[Path, dict[str, tuple[str, str]]] = {}

    def trail(self, item: ev.Item, *, this_run_too: bool) -> ItemHistory:
        folders = record.run_folders(self._current.parents[1])
        ours = record.read_info(self._current)
        found = []
        for folder in folders:
            if ours and (folder != self._current or this_run_too):
                leader, title = self._jobs_in(folder, ours).get(item.id, ("", ""))
                # Only a plan's ids are unique to their work: every supervised run has a cycle 1.
                is_ours = folder == self._current or ours.traits.runs_plan
                if leader and (is_ours or title == item.title):
                    found.append((folder, leader))
        trail = ItemHistory()
        for folder, leader in found[-_RUNS_SHOWN:]:
            _replay(folder, leader, trail)
        return trail

    def _jobs_in(self, folder: Path, ours: record.RunInfo) -> dict[str, tuple[str, str]]:
        if folder in self._jobs:
            return self._jobs[folder]
        info = record.read_info(folder)
        jobs: dict[str, tuple[str, str]] = {}
        alike = info and (info.mode, info.project) == (ours.mode, ours.project)
        if info and alike and (ours.traits.runs_plan or info.title == ours.title):
            for event in record.read_events(folder, without=_BULKY):
                if isinstance(event, ev.JobStarted):
                    jobs |= dict.fromkeys((event.item, *event.items), (event.item, event.title))
        if folder != self._current:
            self._jobs[folder] = jobs
        return jobs


def _replay(folder: Path, item: str, trail: ItemHistory) -> None:
    attempt = 0
    for event in record.read_events(folder, without=_BULKY[1:]):
        if getattr(event, "item", "") == item:
            if isinstance(event, ev.JobStarted):
                when = time.strftime("%Y-%m-%d %H:%M", time.localtime(event.time))
                trail.add([BLANK, Paragraph(f"Run of {when}", "bold", "▌ ")])
            if isinstance(event, ev.AttemptStarted):
                attempt = event.number
            trail.note(event, attempt)
            trail.add(paragraphs_of(event))
