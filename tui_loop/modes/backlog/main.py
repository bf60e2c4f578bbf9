"""`backlog`: one `--issue` run for each labelled issue, each in a process of its own."""

from __future__ import annotations

import asyncio
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from tui_loop import errors
from tui_loop.engine.run.run import Run
from tui_loop.errors import Paused, SetupFault, Stop
from tui_loop.forges.api import ForgeFault
from tui_loop.modes.backlog.issue_text import claim_for
from tui_loop.modes.backlog.survey import Standing, Survey
from tui_loop.process import run as process
from tui_loop.protocol.activity import Usage
from tui_loop.protocol.events import Item, ItemsChanged, ItemState, StateChanged
from tui_loop.text import first_line, listing, one_line, plural

_MOST_KILLS = 3  # of one issue's run
_MOST_FAULTS = 10  # of the forge, in a row
_OUTPUT_KEPT = 20_000


class _Event(msgspec.Struct):
    """What the backlog reads of any event of an issue's run."""

    type: str
    state: str = ""
    title: str = ""
    message: str = ""
    usage: Usage | None = None


@dataclass(slots=True)
class _Lane:
    standing: Standing
    is_waiting: bool = False  # for news of its pull request, so another issue may start
    closing_message: str = ""
    unread: bytes = b""


class Backlog:
    def __init__(self, run: Run, survey: Survey, command: Sequence[str], *, watch: bool) -> None:
        """`command`, with an issue's number after it, runs that issue and prints its events."""
        self._run = run
        self._survey = survey
        self._command = command
        self._watch = watch
        self._lanes: dict[int, _Lane] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._tried: dict[int, str] = {}
        self._kills: Counter[int] = Counter()
        self._failed: set[int] = set()
        self._shown: dict[int, Item] = {}
        self._news = asyncio.Event()

    async def work(self) -> str:
        try:
            await self._until_nothing_is_left()
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
        left = [f"#{number}" for number, item in self._shown.items() if item.state != "done"]
        if self._failed:
            raise Stop(f"Failed: {listing([f'#{number}' for number in sorted(self._failed)])}.")
        if left:
            raise Paused(f"Not finished here: {listing(left)}. {self._run.resume_hint}")
        if not self._shown:
            return f"No open issue has the label {self._survey.label}."
        return f"Nothing is left to do for {plural(len(self._shown), 'issue')}."

    async def _until_nothing_is_left(self) -> None:
        run, faults = self._run, 0
        while True:
            self._news.clear()
            for task in [task for task in self._tasks if task.done()]:
                self._tasks.remove(task)
                task.result()
            await run.between_jobs()
            try:
                await self._start_what_is_ready()
                faults = 0
            except ForgeFault as fault:
                faults += 1
                if not fault.may_pass or faults == _MOST_FAULTS:
                    raise
                run.notice(f"The forge is asked again later. {fault}", "warning", once=True)
            if not (self._tasks or self._watch or faults):
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), run.config.forge.poll)

    async def _start_what_is_ready(self) -> None:
        running = set(self._lanes)
        free = self._run.config.jobs - sum(not lane.is_waiting for lane in self._lanes.values())
        standings = await self._survey.standings(running, dict(self._tried), free)
        for standing in standings:
            number = standing.issue.number
            if standing.is_ready:
                self._lanes[number] = lane = _Lane(standing)
                self._failed.discard(number)
                self._show(standing, "is starting")
                task = asyncio.create_task(self._run_issue(lane))
                task.add_done_callback(lambda _: self._news.set())
                self._tasks.add(task)
            elif number not in running:
                self._show(standing, standing.says, "done" if standing.is_delivered else "open")
        still_open = {standing.issue.number for standing in standings}
        for number, item in self._shown.items():
            if number not in still_open | running and item.state == "open":
                self._shown[number] = Item(
                    item.id, "It is closed or unlabelled", item.label, "done"
                )
                self._run.emit(ItemsChanged((self._shown[number],)))
        self._tell_state()

    def _tell_state(self) -> None:
        is_busy = any(not lane.is_waiting for lane in self._lanes.values())
        state = StateChanged("working") if is_busy else StateChanged("idle", detail="watching")
        if self._run.view.state is None or self._run.view.state.state != state.state:
            self._run.emit(state)

    def _show(self, standing: Standing, says: str, state: ItemState = "open") -> None:
        issue = standing.issue
        if issue.number in self._failed:
            state = "failed"
        title = one_line(issue.title, 60)
        # A narrow pane cuts off the end, and the number already says which issue it is.
        item = Item(f"issue-{issue.number}", f"{says} · {title}", f"#{issue.number}", state)
        if self._shown.get(issue.number) != item:
            self._shown[issue.number] = item
            self._run.emit(ItemsChanged((item,)))
            self._run.notice(f"{item.label} {title}: {says}", item=item.id)

    async def _run_issue(self, lane: _Lane) -> None:
        standing, number = lane.standing, lane.standing.issue.number
        finished = await process.run(
            [*self._command, str(number)],
            cwd=self._run.project,
            env=os.environ,  # it is a run of ours, and needs our own secrets too
            timeout=None,
            keep=_OUTPUT_KEPT,
            on_output=lambda chunk: self._read(lane, chunk),
            gentle=True,
        )
        code = finished.code
        message = lane.closing_message or finished.err.decode(errors="replace").strip()
        if code in (errors.BAD_INPUT, errors.SETUP_FAULT):  # the next issue would meet it too
            raise SetupFault(f"Issue {number}: {message}")
        was_killed = code < 0 and self._kills[number] < _MOST_KILLS
        self._kills[number] += code < 0
        claim = claim_for(self._survey.git, self._survey.forge, number)
        if not (was_killed or await claim.is_held_elsewhere()):
            self._tried[number] = standing.version
            if code not in (errors.OK, errors.PAUSED):
                self._failed.add(number)
        said = first_line(message, 200) or "its run was killed"
        self._show(standing, said, "done" if code == errors.OK else "open")
        del self._lanes[number]

    def _read(self, lane: _Lane, chunk: bytes) -> None:
        *lines, lane.unread = (lane.unread + chunk).split(b"\n")
        for line in lines:
            with suppress(msgspec.MsgspecError):  # another kind of event, with other fields
                self._on_event(lane, msgspec.json.decode(line, type=_Event))

    def _on_event(self, lane: _Lane, event: _Event) -> None:
        if event.type == "session_ended" and event.usage:
            self._run.budget.add(event.usage)  # so that --max-cost is for the whole backlog
        elif event.type == "job_started":
            self._show(lane.standing, one_line(event.title, 80))
        elif event.type == "run_ended":
            lane.closing_message = event.message
        elif event.type == "state_changed":
            lane.is_waiting = event.state == "idle"
            if lane.is_waiting:
                self._show(lane.standing, "its pull request is followed")
                self._news.set()
