"""Settings for Telegram and for notices. docs/remote.md describes them."""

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
    """Use the bot."""
    token: str | None = None
    """The bot's token, which is a secret. `TELEGRAM_BOT_TOKEN` wins over it."""
    chat_id: int | str | None = None
    """Your user id, or a group's negative id. `TELEGRAM_CHAT_ID` wins over it."""
    users: list[int] = []
    """In a group, the ids of those who may answer."""
    events: list[Topic] | None = None
    """The notices to send. With `[]`, only questions and commands remain. Unset, it is the same as
    `notify.events`."""


class IMessage(_Private, frozen=True):
    to: str | None = None
    """An address or phone number, on macOS only. `IMESSAGE_ID` wins over it."""
    events: list[Topic] | None = None
    """The notices to send. Unset, it is the same as `notify.events`."""


class Target(_Private, frozen=True):
    url: str
    events: list[Topic] | None = None


class Notify(_Private, frozen=True):
    enabled: bool = True
    """With `false`, no notices are sent. Questions still reach Telegram."""
    events: list[Topic] | None = None
    """The notices to send, for each channel that has no list of its own. Unset, it is all."""
    urls: list[str] = []
    """apprise URLs. They are secrets."""
    targets: list[Target] = []
    """Tables with a `url` and its `events`. They are secrets."""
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
