"""Where each channel goes: from the environment, then our config, then McLoop's file."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tui_loop import limits
from tui_loop.config.channels import TOPICS, Topic, secrets_in
from tui_loop.config.load import read_toml, user_file
from tui_loop.config.model import Config
from tui_loop.files import read_text

TELEGRAM_API = "https://api.telegram.org"
SET_UP = "Run 'tui-loop init --telegram'."

_ASSIGNMENT = re.compile(
    r"""\s*(?:export\s+)?(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|((?:\s*+\S)*?))\s*+(?:(?<=\s)#.*)?"""
)


@dataclass(frozen=True, slots=True)
class CredentialProblem:
    text: str
    hint: str

    def __str__(self) -> str:
        return f"{self.text} {self.hint}"


@dataclass(frozen=True, slots=True)
class BotAccount:
    """A bot, and the chat that it serves."""

    token: str = field(repr=False)
    api: str = field(repr=False)
    chat: int | str
    users: tuple[int, ...]  # whose taps and messages count; with none, it only sends notices
    topics: frozenset[Topic]


@dataclass(frozen=True, slots=True)
class Address:
    """Where apprise sends notices."""

    name: str  # fit to show
    to: str = field(repr=False)
    topics: frozenset[Topic]
    imessage: bool = False


@dataclass(slots=True)
class Credentials:
    telegram: BotAccount | None = None
    addresses: list[Address] = field(default_factory=list)
    flaws: list[CredentialProblem] = field(default_factory=list)


def mcloop_file() -> Path:
    return Path.home() / ".claude/telegram-hook.env"


def read_env_file(path: Path) -> dict[str, str]:
    with suppress(OSError):
        lines = read_text(path, limits.SETTINGS).splitlines()
        found = filter(None, map(_ASSIGNMENT.fullmatch, lines))
        return {each[1]: (each[2] or each[3] or each[4] or "").strip() for each in found}
    return {}


def variable(name: str, configured: object = None) -> str:
    given = os.environ.get(name, "").strip() or str(configured or "").strip()
    return given or read_env_file(mcloop_file()).get(name, "")


def telegram_api() -> str:
    return (variable("TELEGRAM_API_URL") or TELEGRAM_API).rstrip("/").removesuffix("/bot")


def bot_flaw(token: str, api: str) -> CredentialProblem | None:
    """Return what is wrong with the token or the API's address, if anything.

    The message quotes neither value, since a mistyped secret is still most of a secret.
    """
    if not re.fullmatch(r"[\w:-]+", token, re.ASCII):
        return CredentialProblem(
            "The Telegram token is not shaped like one.", "Copy it again from @BotFather."
        )
    if not re.fullmatch(r"https?://[^\s/?#]+[^\s?#]*", api):
        return CredentialProblem(
            "TELEGRAM_API_URL is no URL.", "Write it as http://HOST:PORT, or unset it."
        )
    return None


def credentials(config: Config) -> Credentials:
    found, notify = Credentials(), config.notify

    def topics(chosen: list[Topic] | None) -> frozenset[Topic]:
        wanted = next(each for each in (chosen, notify.events, TOPICS) if each is not None)
        return frozenset(wanted if notify.enabled else ())

    if config.telegram.enabled:
        found.telegram = _account(config, topics(config.telegram.events), found.flaws)
    if to := variable("IMESSAGE_ID", notify.imessage.to):
        found.addresses.append(Address("iMessage", to, topics(notify.imessage.events), True))
    urls = [*((url, None) for url in notify.urls), *((t.url, t.events) for t in notify.targets)]
    for number, (url, chosen) in enumerate(urls, 1):
        scheme = re.match(r"\s*(\w{1,20})://", url)
        name = f"notice URL {number}{f' ({scheme[1]})' if scheme else ''}"
        found.addresses.append(Address(name, url.strip(), topics(chosen)))
    found.addresses = [address for address in found.addresses if address.topics]
    with suppress(OSError):
        path = user_file()
        if path.stat().st_mode & 0o077 and secrets_in(read_toml(path)):
            found.flaws.append(
                CredentialProblem(
                    f"Other users can read the secrets in {path}.", f"Run 'chmod 600 {path}'."
                )
            )
    return found


def _account(
    config: Config, topics: frozenset[Topic], flaws: list[CredentialProblem]
) -> BotAccount | None:
    settings, api = config.telegram, telegram_api()
    token = variable("TELEGRAM_BOT_TOKEN", settings.token)
    chat = variable("TELEGRAM_CHAT_ID", settings.chat_id)
    if not token and not chat:
        return None
    if not token or not chat:
        missing = "chat id (TELEGRAM_CHAT_ID)" if token else "token (TELEGRAM_BOT_TOKEN)"
        flaws.append(CredentialProblem(f"Telegram is off: it has no {missing}.", SET_UP))
    elif flaw := bot_flaw(token, api):
        flaws.append(flaw)
    elif re.fullmatch(r"@\w+", chat):
        return BotAccount(token, api, chat, (), topics)  # a channel, where nobody can answer
    elif not re.fullmatch(r"-?[0-9]{1,20}", chat):
        flaws.append(CredentialProblem("Telegram is off: its chat id is no number.", SET_UP))
    else:
        # A private chat has its user's id; a group's is negative.
        users = (int(chat),) if int(chat) > 0 else tuple(settings.users)
        if not users:
            flaws.append(
                CredentialProblem(
                    "The Telegram chat is a group with no users listed, so it gets only notices.",
                    f"Put their ids under [telegram], as users = [...]. Or: {SET_UP}",
                )
            )
        return BotAccount(token, api, int(chat), users, topics)
    return None
