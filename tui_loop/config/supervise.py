"""Settings for supervised mode."""

from tui_loop.config.base import Count, Section


class Supervise(Section, frozen=True):
    max_cycles: Count = 100
