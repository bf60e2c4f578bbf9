"""Settings for the screen."""

from tui_loop.config.base import Section


class Screen(Section, frozen=True):
    theme: str | None = None
    keys: dict[str, str] = {}
