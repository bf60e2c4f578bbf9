"""The environment of a session or a check: what its tools need, and no secret."""

from __future__ import annotations

import fnmatch
import functools
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping

from tui_loop.config.model import Config
from tui_loop.text import listing
from tui_loop.toolchains.registry import VARIABLES

_BASICS = """
    PATH HOME TERM LANG LANGUAGE LC_* TZ TMPDIR USER LOGNAME SHELL COLORTERM FORCE_COLOR
    NO_COLOR XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_RUNTIME_DIR DISPLAY
    XAUTHORITY WAYLAND_DISPLAY DBUS_SESSION_BUS_ADDRESS HTTP_PROXY HTTPS_PROXY ALL_PROXY
    NO_PROXY http_proxy https_proxy all_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR
    NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT RTK_*
""".split()
# Checks and hooks also get what tells them, and the git that they start, how to behave.
_OF_CHECKS = """
    CI TUI_LOOP_* SKIP HUSKY LEFTHOOK LEFTHOOK_EXCLUDE GIT_AUTHOR_* GIT_COMMITTER_* GIT_EDITOR
    GIT_EXEC_PATH GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM GIT_CEILING_DIRECTORIES
""".split()
_NEVER = ("TELEGRAM_BOT_TOKEN",)
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASS|CREDENTIAL|AUTH|KEY", re.IGNORECASE)
_SECRET_VALUE = re.compile(r"://[^/\s]+@|(token|secret|password|key)s?\s*=", re.IGNORECASE)
_QUIET = {"PAGER": "cat", "GIT_PAGER": "cat", "GIT_TERMINAL_PROMPT": "0"}

# The makers' own API keys. They cost money for each token, so only billing = "api" passes them on.
METERED_KEYS = ("ANTHROPIC_API_KEY", "CODEX_API_KEY", "OPENAI_API_KEY")


def session_environment(config: Config, own: Iterable[str] = ()) -> dict[str, str]:
    """Return the variables for a session. `own` are the names or globs that its CLI reads."""
    wanted = _matcher((*_BASICS, *own, *config.env.keep))
    is_toolchain = _matcher(VARIABLES)
    kept = {
        name: value
        for name, value in os.environ.items()
        if name not in _NEVER
        and (wanted(name) or (is_toolchain(name) and not _looks_secret(name, value)))
    }
    return kept | _QUIET | config.env.set


def check_environment(config: Config) -> dict[str, str]:
    """Return the variables for a check, a hook, or any other command that runs the agent's code."""
    return session_environment(config, _OF_CHECKS)


def exported(names: Iterable[str]) -> dict[str, str]:
    """Return those of these variables that the person has set."""
    return {name: os.environ[name] for name in names if os.environ.get(name) and name not in _NEVER}


@functools.cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    return re.compile("|".join(map(fnmatch.translate, patterns))).match


def _looks_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _SECRET_VALUE.search(value))


def dropped_in(text: str, given: Mapping[str, str]) -> list[str]:
    """Return the variables that `text` names, that the person has set, and that are not `given`."""
    named = dict.fromkeys(re.findall(r"\b[A-Z][A-Z0-9_]{3,}\b", text))
    of_the_shell = ("OLDPWD", "SHLVL", "LINES", "COLUMNS", "HOSTNAME")
    return [name for name in exported(named) if name not in given and name not in of_the_shell]


def how_to_keep(names: list[str]) -> str:
    """Return the sentences that tell how to pass these dropped variables on."""
    if metered := [name for name in names if name in METERED_KEYS]:
        others = f"or env.keep = {json.dumps(names)}"
        return f'Sessions do not get {listing(metered)}. To use it, set billing = "api", {others}.'
    return (
        f"Sessions do not get {listing(names)} from your environment. If that is the cause, set "
        f"env.keep = {json.dumps(names)} in tui-loop.toml."
    )
