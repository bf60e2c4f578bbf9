"""Which key Claude Code gets. A gateway's address and its key travel together or not at all."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from tui_loop import limits
from tui_loop.agents.account import OPENROUTER, Account, gateway_of, host_of, openrouter_key
from tui_loop.agents.environment import exported, session_environment
from tui_loop.config.model import Config
from tui_loop.documents import parse_json
from tui_loop.errors import SetupFault
from tui_loop.files import read_text
from tui_loop.gate.rulebook import claude_home

_ADDRESS, _TOKEN, _KEY = "ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"
_HELPER = "apiKeyHelper"
_VARIABLES = """
    CLAUDE_CONFIG_DIR CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_CLIENT_CERT CLAUDE_CODE_CLIENT_KEY
    CLAUDE_CODE_CLIENT_KEY_PASSPHRASE CLAUDE_CODE_TMPDIR CLAUDE_CODE_MAX_RETRIES
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_AUTOUPDATER DISABLE_TELEMETRY
    DISABLE_ERROR_REPORTING ANTHROPIC_MODEL ANTHROPIC_SMALL_FAST_MODEL ANTHROPIC_DEFAULT_*_MODEL*
    ANTHROPIC_CUSTOM_MODEL_OPTION* CLAUDE_CODE_SUBAGENT_MODEL ANTHROPIC_BETAS
    CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS CLAUDE_CODE_ENABLE_GATEWAY_MODEL_DISCOVERY
    CLAUDE_CODE_MAX_OUTPUT_TOKENS DISABLE_PROMPT_CACHING API_TIMEOUT_MS
""".split()


def claude_account(config: Config, project: Path) -> Account:
    settings = _settings(config, project)
    if config.billing == "openrouter":
        return _openrouter(config, settings)
    # Headers can hold a gateway's key, so they go only where the address goes.
    env = session_environment(config, [*_VARIABLES, _ADDRESS, "ANTHROPIC_CUSTOM_HEADERS"])
    gateway = gateway_of((env | settings).get(_ADDRESS), "api.anthropic.com")
    if config.billing == "api":
        env = exported([_TOKEN, _KEY]) | env
    elif gateway and host_of(os.environ.get(_ADDRESS)) in ("", gateway):
        env = exported([_TOKEN]) | env
    key = next((name for name in (_TOKEN, _KEY, _HELPER) if (env | settings).get(name)), "")
    if gateway and key:
        env.pop("CLAUDE_CODE_OAUTH_TOKEN", None)
    give_key = (
        f'Set {_TOKEN} to the gateway\'s key (or {_KEY}, with billing = "api"), or unset '
        f"{_ADDRESS}."
    )
    return Account(env, key, gateway, bool(gateway and not key), give_key)


def _openrouter(config: Config, settings: dict[str, str]) -> Account:
    if other := gateway_of(settings.get(_ADDRESS), host_of(OPENROUTER)):
        raise SetupFault(
            f'billing is "openrouter", but Claude Code\'s settings would send that key to {other}. '
            f"Take {_ADDRESS} out of its settings.json, or change the billing setting."
        )
    keys = {_ADDRESS: OPENROUTER, _TOKEN: openrouter_key(), _KEY: ""}
    env = session_environment(config, _VARIABLES) | keys | config.env.set
    env.pop("CLAUDE_CODE_OAUTH_TOKEN", None)
    return Account(env, "OPENROUTER_API_KEY")


def _settings(config: Config, project: Path) -> dict[str, str]:
    """Return the variables and key helper in Claude Code's settings. They beat the environment."""
    ours = project / ".claude"
    found: dict[str, str] = {}
    user = claude_home(config)
    for path in (user / "settings.json", ours / "settings.json", ours / "settings.local.json"):
        # The rulebook warns about a file that cannot be read.
        with suppress(OSError, ValueError, AttributeError):
            table = parse_json(read_text(path, limits.SETTINGS))
            if table.get(_HELPER):
                found |= {_HELPER: str(table[_HELPER])}
            found |= {name: str(value) for name, value in (table.get("env") or {}).items()}
    return found
