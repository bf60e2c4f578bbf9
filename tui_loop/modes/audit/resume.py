"""An interrupted audit: noting where it is as it goes, and asking about it on the next run."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tui_loop.engine.work.interruptions import describe_interruption
from tui_loop.engine.work.kept_work import LAST_LINES
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Paused
from tui_loop.protocol.events import Event, Item, Option, Output
from tui_loop.records.journal import Interruption
from tui_loop.text import join_nonempty, one_line

_OPTIONS = (
    Option("resume", "Resume", "r"),
    Option("skip", "Skip the audit", "s"),
    Option("quit", "Quit", "q"),
)
_NOTE_EVERY = 1.0  # seconds


async def wants_audit(space: Workspace) -> bool:
    """Return whether a plan run is to end with an audit."""
    return space.run.config.audit and await offer_resume(space)


async def offer_resume(space: Workspace) -> bool:
    """If the last run was interrupted in its audit, ask whether to resume.

    Return False to skip it.
    """
    run, earlier = space.run, space.shared.interruptions.earlier
    if earlier is None or earlier.kind != "audit":
        return True
    title = join_nonempty(": ", "The last run was interrupted in the audit", earlier.title)
    why = describe_interruption(earlier)
    run.notice(f"{one_line(title, 200)}. {why}", "warning")
    if earlier.resumable:
        return True  # it was waiting out a limit, and simply goes on
    answer = await run.questions.ask(
        "resume",
        one_line(title, 200),
        _OPTIONS,
        default="resume",
        wait=run.config.timeouts.approval,
        detail="\n".join(earlier.last_lines),
        why=why,
    )
    if answer.option == "quit":
        raise Paused("Nothing was run. The same command asks again.")
    if answer.option == "skip":
        space.shared.interruptions.forget()
        run.notice("The audit was skipped; 'tui-loop audit' runs it.", "warning", summary=True)
    return answer.option == "resume"


class AuditProgress:
    """Keeps an interruption on disk while the audit runs, so that even `kill -9` leaves one."""

    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._lines: deque[str] = deque(maxlen=LAST_LINES)
        self._at: tuple[Item, str, float] | None = None
        self._noted: Interruption | None = None
        self._timer: asyncio.TimerHandle | None = None
        space.run.subscribe(self._on_event)

    def enter(self, item: Item, phase: str) -> None:
        self._lines.clear()
        self._at = item, phase, time.time()
        self._note()
        if phase == "fix":  # a job that commits has the journal, which records more
            self._at = None

    def _on_event(self, event: Event) -> None:
        if self._at and isinstance(event, Output):
            said = event.activity.line
            self._lines.extend(line[:300] for line in said.splitlines())
            loop = asyncio.get_running_loop()
            self._timer = self._timer or loop.call_later(_NOTE_EVERY, self._note)

    def _note(self) -> None:
        self._timer = None
        if self._at:
            (item, phase, began), now = self._at, time.time()
            where = item.label, item.title, phase
            self._noted = Interruption("audit", *where, now, now - began, list(self._lines))
            with suppress(OSError):  # the run's own record reports a full disk
                self._space.shared.interruptions.save(self._noted)

    @contextmanager
    def kept(self) -> Iterator[None]:
        space, interruptions = self._space, self._space.shared.interruptions
        earlier = interruptions.earlier
        try:
            yield
        finally:
            if space.run.stopping:
                self._note()
            else:
                last = interruptions.stored()
                if last and last.kind == "audit" and not last.resumable:
                    interruptions.forget()
                    if earlier and earlier.kind != "audit":  # a task's, for the next plan run
                        interruptions.save(earlier)
            self._at = None
