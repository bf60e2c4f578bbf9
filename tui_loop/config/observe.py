"""The `[observe]` table: how `[AUTO:...]` tasks watch a program."""

from __future__ import annotations

import math

from tui_loop.config.base import ConfigSection, Seconds

_LIMIT = Seconds(30)
_REPLAY_LIMIT = Seconds(300)


class Observe(ConfigSection, frozen=True):
    limit: Seconds = _LIMIT  # for a command, a page or a desktop action
    silence: Seconds = Seconds(10)  # after this long with no sign of life, a program has hung
    watch: Seconds = Seconds(30)  # for which an app must stay up
    browser: str | None = None

    def for_replay(self) -> Observe:
        """Return the settings for a reproduction's command, which may be a slow, silent test."""
        limit = _REPLAY_LIMIT if self.limit == _LIMIT else self.limit
        return Observe(limit=limit, silence=Seconds(math.inf))
