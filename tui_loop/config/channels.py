"""Settings for Telegram and for notices."""

from tui_loop.config.base import Section


class Telegram(Section, frozen=True):
    token: str | None = None
    chat_id: int | str | None = None


class Notify(Section, frozen=True):
    enabled: bool = True
