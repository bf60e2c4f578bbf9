"""The environment of a session: what a CLI needs to run and log in, and no other key."""

from __future__ import annotations

import fnmatch
import functools
import os
import re
from collections.abc import Callable

from tui_loop.config.model import Config
from tui_loop.errors import SetupFault

OPENROUTER = "https://openrouter.ai/api"

_ALWAYS = """
    PATH HOME TERM LANG LANGUAGE LC_* TZ TMPDIR USER LOGNAME SHELL COLORTERM FORCE_COLOR
    NO_COLOR XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_RUNTIME_DIR DISPLAY
    XAUTHORITY WAYLAND_DISPLAY DBUS_SESSION_BUS_ADDRESS HTTP_PROXY HTTPS_PROXY ALL_PROXY
    NO_PROXY http_proxy https_proxy all_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR
    NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT VIRTUAL_ENV
    CONDA_PREFIX PYENV_ROOT PYENV_VERSION NVM_DIR JAVA_HOME GOPATH GOROOT CARGO_HOME RUSTUP_HOME
    DEVELOPER_DIR RTK_*
""".split()
_BY_FAMILY = {
    "claude": """
        CLAUDE_CONFIG_DIR CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_CLIENT_CERT CLAUDE_CODE_CLIENT_KEY
        CLAUDE_CODE_CLIENT_KEY_PASSPHRASE CLAUDE_CODE_TMPDIR CLAUDE_CODE_MAX_RETRIES
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_AUTOUPDATER DISABLE_TELEMETRY
        DISABLE_ERROR_REPORTING ANTHROPIC_BASE_URL
    """.split(),
    "codex": ["CODEX_HOME", "CODEX_CA_CERTIFICATE", "OPENAI_BASE_URL"],
}
_NEVER = ("TELEGRAM_BOT_TOKEN",)


def session_environment(config: Config, family: str | None) -> dict[str, str]:
    patterns = [*_ALWAYS, *_BY_FAMILY.get(family or "", ()), *config.env.keep]
    wanted = _matcher(tuple(patterns))
    kept = {name: os.environ[name] for name in os.environ if name not in _NEVER and wanted(name)}
    quiet = {"PAGER": "cat", "GIT_PAGER": "cat", "GIT_TERMINAL_PROMPT": "0"}
    return kept | quiet | _keys(config.billing, family) | config.env.set


@functools.cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    return re.compile("|".join(map(fnmatch.translate, patterns))).match


def _keys(billing: str, family: str | None) -> dict[str, str]:
    env = os.environ
    if family is None or billing == "subscription":
        return {}
    if billing == "openrouter":
        if not (key := env.get("OPENROUTER_API_KEY")):
            raise SetupFault('billing is "openrouter", but OPENROUTER_API_KEY is not set. Set it.')
        if family == "codex":
            return {"OPENROUTER_API_KEY": key}
        return {
            "ANTHROPIC_BASE_URL": OPENROUTER,
            "ANTHROPIC_AUTH_TOKEN": key,
            "ANTHROPIC_API_KEY": "",
        }
    if family == "codex":  # `codex exec` never sends OPENAI_API_KEY
        key = env.get("CODEX_API_KEY") or env.get("OPENAI_API_KEY")
        return {"CODEX_API_KEY": key} if key else {}
    return {
        name: env[name] for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN") if name in env
    }
