"""The `[observe]` table: how `[AUTO:...]` tasks watch a program."""

from __future__ import annotations

from tui_loop.config.base import Seconds, Section


class Observe(Section, frozen=True):
    limit: Seconds = Seconds(30)  # for a command, a page or a desktop action
    silence: Seconds = Seconds(10)  # after this long with no sign of life, a program has hung
    watch: Seconds = Seconds(30)  # for which an app must stay up
    browser: str | None = None
