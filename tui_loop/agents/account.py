"""How an agent's sessions sign in, where their requests go, and who is billed."""

from __future__ import annotations

import os
from dataclasses import dataclass
from urllib.parse import urlsplit

from tui_loop.config.model import Config
from tui_loop.errors import SetupFault
from tui_loop.text import one_line

OPENROUTER = "https://openrouter.ai/api"


@dataclass(frozen=True, slots=True)
class Account:
    env: dict[str, str]  # the whole environment of a session
    key: str = ""  # where its key comes from; with none, the CLI uses its login
    gateway: str = ""  # the host that gets the requests, if that is not the CLI's maker
    sends_login: bool = False  # the person's login would go to the gateway
    give_key: str = ""  # a sentence on how to give the gateway a key of its own

    @property
    def route(self) -> str:
        """Return words such as "the gateway at HOST, with the key in NAME"."""
        key = f"the key in {self.key}" if self.key else "no key"
        return f"the gateway at {self.gateway}, with {'your login' if self.sends_login else key}"

    def needs_consent(self, config: Config) -> bool:
        """Return whether the login would go to a gateway that the settings do not trust."""
        return self.sends_login and self.gateway not in map(host_of, config.env.trusted_gateways)

    @property
    def consent_hint(self) -> str:
        return (
            f"{self.give_key} If you trust that gateway with your login, set "
            f'env.trusted_gateways = ["{self.gateway}"].'
        )


@dataclass(frozen=True, slots=True)
class Login:
    """What a CLI says of its sign-in. No CLI tests its key, so this only advises."""

    signed_in: bool | None  # None when the CLI did not say
    account: str  # an address and organisation, or how it authenticates
    billed: str  # words such as "billed to your subscription"
    hint: str  # how to sign in


def host_of(address: object) -> str:
    """Return an address's host and port, without any password that it holds."""
    text = str(address or "").strip()
    try:
        place = urlsplit(text if "://" in text else f"//{text}").netloc
    except ValueError:
        place = text
    return one_line((place or text).rpartition("@")[2].lower()).removesuffix(":443")


def gateway_of(address: object, *makers: str) -> str:
    """Return the address's host, or "" if it is one of the maker's own."""
    return "" if host_of(address) in makers else host_of(address)


def billed_to(account: Account, config: Config, login_is_key: bool) -> str:
    """Return words that say who pays for the account's sessions."""
    if config.billing == "openrouter":
        return "billed through OpenRouter"
    if account.gateway and not account.sends_login:
        return f"billed by {account.route}"
    payer = "the API key" if account.key or login_is_key else "your subscription"
    return f"billed to {payer}" + (f" through {account.route}" if account.gateway else "")


def openrouter_key() -> str:
    if not (key := os.environ.get("OPENROUTER_API_KEY")):
        raise SetupFault('billing is "openrouter", but OPENROUTER_API_KEY is not set. Set it.')
    return key
