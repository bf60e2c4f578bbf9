"""Settings for Telegram and for notices. docs/telegram.md describes them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Literal, get_args

from msgspec import field

from tui_loop.config.base import ConfigSection

Topic = Literal["done", "failed", "limit", "resumed", "needed", "stage", "finished", "git"]
TOPICS: tuple[Topic, ...] = get_args(Topic)

_SECRET_KEYS = ("telegram.token", "notify.urls", "notify.targets", "env.set.TELEGRAM_BOT_TOKEN")


class _Private(ConfigSection, frozen=True):
    """Settings whose repr hides their values, so that no crash report leaks them."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"

    def __rich_repr__(self) -> Iterator[Any]:  # type: ignore[override]
        yield ...


class TelegramSettings(_Private, frozen=True):
    enabled: bool = True
    token: str | None = None
    chat_id: int | str | None = None
    users: list[int] = []
    events: list[Topic] | None = None


class IMessage(_Private, frozen=True):
    to: str | None = None
    events: list[Topic] | None = None


class Target(_Private, frozen=True):
    url: str
    events: list[Topic] | None = None


class Notify(_Private, frozen=True):
    enabled: bool = True
    events: list[Topic] | None = None  # for each channel that makes no choice of its own
    urls: list[str] = []
    targets: list[Target] = []
    imessage: IMessage = field(default_factory=IMessage)


def secrets_in(table: Mapping[str, Any]) -> list[str]:
    """Return the keys of a config file that hold secrets."""
    found = []
    for key in _SECRET_KEYS:
        value: Any = table
        for name in key.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        if value:
            found.append(key)
    return found


def may_be_secret(key: str) -> bool:
    """Return whether the key's value may be a secret.

    Whole sections count, in case a key is misspelt.
    """
    return key.partition(".")[0] in ("telegram", "notify", "env")
