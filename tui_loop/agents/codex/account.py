"""Which key Codex gets: the one that its billing, or the provider in its config, calls for."""

from __future__ import annotations

from pathlib import Path

from tui_loop import limits
from tui_loop.agents.account import Account, gateway_of, openrouter_key
from tui_loop.agents.base import Json
from tui_loop.agents.environment import METERED_KEYS, exported, session_environment
from tui_loop.config.model import Config
from tui_loop.documents import parse_toml
from tui_loop.files import read_text
from tui_loop.toolchains.project_files import table_at

_VARIABLES = ("CODEX_HOME", "CODEX_CA_CERTIFICATE", "OPENAI_BASE_URL")
_MAKERS = ("api.openai.com", "chatgpt.com")


def codex_account(config: Config) -> Account:
    env = session_environment(config, _VARIABLES)
    if config.billing == "openrouter":
        return Account({"OPENROUTER_API_KEY": openrouter_key()} | env, "OPENROUTER_API_KEY")
    is_metered = config.billing == "api"
    if is_metered and (keys := exported(["CODEX_API_KEY", "OPENAI_API_KEY"])):
        # `codex exec` never sends OPENAI_API_KEY under that name.
        env = {"CODEX_API_KEY": next(iter(keys.values()))} | env
    settings = _settings(env)
    profile = table_at(settings, "profiles", str(settings.get("profile")))
    name = str(profile.get("model_provider") or settings.get("model_provider"))
    provider = table_at(settings, "model_providers", name)
    own_key = str(provider.get("env_key") or "")
    named = [own_key, *map(str, table_at(provider, "env_http_headers").values())]
    env = exported(each for each in named if is_metered or each not in METERED_KEYS) | env

    usual = settings.get("openai_base_url") or env.get("OPENAI_BASE_URL")
    gateway = gateway_of(provider.get("base_url") if provider else usual, *_MAKERS)
    if own_key:
        return Account(env, own_key, gateway)
    if provider.get("experimental_bearer_token") or provider.get("auth"):
        return Account(env, "Codex's config.toml", gateway)
    if provider and not provider.get("requires_openai_auth"):
        return Account(env, "", gateway)  # such as a model on this machine
    key = "CODEX_API_KEY" if env.get("CODEX_API_KEY") else ""
    give_key = (
        "Give the gateway a provider with an env_key in Codex's config.toml, or set CODEX_API_KEY "
        'to its key with billing = "api".'
    )
    return Account(env, key, gateway, bool(gateway and not key), give_key)


def _settings(env: dict[str, str]) -> Json:
    home = Path(env.get("CODEX_HOME") or Path.home() / ".codex").expanduser()
    try:
        return parse_toml(read_text(home / "config.toml", limits.SETTINGS))
    except (OSError, ValueError):
        return {}  # Codex itself says what is wrong with the file
