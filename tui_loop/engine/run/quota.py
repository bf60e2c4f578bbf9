"""`--max-quota`: how much of the weekly usage window is spent, as the sessions report it."""

from __future__ import annotations

import time
from collections.abc import Callable

from tui_loop.protocol.activity import Window
from tui_loop.protocol.events import Allowance, Event, SessionEnded

_WEEKLY = "7d"


class Quota:
    def __init__(self, most: float | None, warn: Callable[[str], None]) -> None:
        """Start with no usage known. `most` is a percentage, or None for no limit."""
        self._most = most
        self._warn = warn
        self._weekly: dict[str, Window] = {}  # by agent

    def on_event(self, event: Event) -> None:
        match event:
            case Allowance():
                for window in event.windows:
                    if window.name == _WEEKLY:
                        self._weekly[event.agent] = window
            case SessionEnded(problem="") if self._most and event.agent not in self._weekly:
                self._warn(
                    f"{event.agent} has not reported its weekly usage, so --max-quota does not "
                    "limit it. Only Claude Code on a subscription reports that."
                )

    def reason_to_pause(self) -> str | None:
        """Return a sentence that says which window is spent, or None if none is."""
        for agent, window in self._weekly.items():
            percent, resets = round(window.used * 100, 1), window.resets_at
            if not self._most or percent < self._most or (resets and resets <= time.time()):
                continue
            reason = (
                f"{percent:g}% of {agent}'s weekly usage window is spent, and --max-quota is "
                f"{self._most:g}."
            )
            if resets:
                reason += time.strftime(" It resets on %a at %H:%M.", time.localtime(resets))
            return reason
        return None
