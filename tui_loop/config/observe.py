"""The `[observe]` table: how `[AUTO:...]` tasks watch a program."""

from __future__ import annotations

import math

from tui_loop.config.base import ConfigSection, Seconds

_LIMIT = Seconds(30)
_REPLAY_LIMIT = Seconds(300)


class Observe(ConfigSection, frozen=True):
    limit: Seconds = _LIMIT
    """The longest that a command, a page or a desktop action may take."""
    silence: Seconds = Seconds(10)
    """A program has hung if it shows no sign of life for this long."""
    watch: Seconds = Seconds(30)
    """How long an app must stay up."""
    browser: str | None = None
    """The browser's program. Unset, it is detected."""

    def for_replay(self) -> Observe:
        """Return the settings for a reproduction's command, which may be a slow, silent test."""
        limit = _REPLAY_LIMIT if self.limit == _LIMIT else self.limit
        return Observe(limit=limit, silence=Seconds(math.inf))
