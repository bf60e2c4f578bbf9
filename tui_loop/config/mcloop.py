"""McLoop's settings files, read as layers under ours, and the keys in them that do nothing here."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from tui_loop import limits
from tui_loop.config.base import Table
from tui_loop.documents import explain_json, parse_json
from tui_loop.errors import BadInput
from tui_loop.files import read_exact_text
from tui_loop.text import join_nonempty, listing

_REVIEWER_AGENTS = {"claude_code": "claude", "codex": "codex"}


def layers(project: Path) -> list[tuple[str, Table]]:
    """Return the person's file, and then those of the project."""
    return [(str(path), convert(_read(path))) for path, convert in _sources(project)]


def project_readers(project: Path) -> dict[Path, Callable[[Path], Table]]:
    def read(convert: Callable[[Table], Table], path: Path) -> Table:
        return convert(_read(path))

    return {path: partial(read, convert) for path, convert in _sources(project)[1:]}


def warnings(project: Path) -> list[str]:
    """Return a sentence for each file that has keys which tui-loop does not support."""
    found = []
    for path, convert in _sources(project):
        convert(data := _read(path))
        if unused := _key_names(data, ""):
            found.append(
                f"{path}: tui-loop does not support {listing(unused)}, and goes on without."
            )
    orchestra = project / ".orchestra/config.json", Path.home() / ".orchestra/config.json"
    if used := next(filter(Path.is_file, orchestra), None):
        found.append(f"{used}: tui-loop does not use Orchestra, so one agent does each task.")
    return found


def _sources(project: Path) -> list[tuple[Path, Callable[[Table], Table]]]:
    """Return each of McLoop's files, with a function that takes the keys that we use out of it."""
    home, local = Path.home() / ".mcloop/config.json", project / ".mcloop/config.json"
    own = [(local, _reviewer)] if local != home else []
    return [(home, _user_settings), *own, (project / "mcloop.json", _project_settings)]


def _read(path: Path) -> Table:
    text = read_exact_text(path, limits.SETTINGS)
    try:
        data = parse_json(text) if text.strip() else {}
    except ValueError as error:
        # McLoop reads a broken file as empty, which silently drops the project's checks.
        raise explain_json(path, error) from None
    if not isinstance(data, dict):
        raise BadInput(f"{path} must hold a JSON object. Fix or remove it.")
    return data


def _take(data: Any, *keys: str) -> Table:
    """Remove these keys from the data, and return those that have a value."""
    taken = {key: data.pop(key, None) for key in keys} if isinstance(data, dict) else {}
    return {key: value for key, value in taken.items() if value not in (None, "")}


def _key_names(data: Any, prefix: str) -> list[str]:
    if isinstance(data, dict):
        named = ((join_nonempty(".", prefix, key), value) for key, value in data.items())
        return [name for key, value in named for name in _key_names(value, key)]
    if isinstance(data, list) and all(isinstance(each, dict) for each in data):
        return [name for n, each in enumerate(data) for name in _key_names(each, f"{prefix}[{n}]")]
    return [] if data in (None, "") or prefix.endswith("comment") else [prefix]


def _user_settings(data: Table) -> Table:
    table = _take(data, "cli", "model", "fallback_model", "billing", "batch") | _reviewer(data)
    if keep := _take(data, "env_passthrough"):
        table["env"] = {"keep": keep["env_passthrough"]}
    executor = data.get("executor")
    # A model of another provider means nothing to the agent without that provider's address.
    if isinstance(executor, dict) and not (executor.get("provider") or executor.get("base_url")):
        table |= _take(executor, "model")
        if fallback := _take(executor.get("fallback"), "model"):
            table["fallback_model"] = fallback["model"]
    return table | _chain(data.get("chain"))


def _chain(chain: Any) -> Table:
    """Turn McLoop's `chain` into our settings.

    The first tier is the agent. The next tier of that agent is the fallback model, and the first
    tier of another agent is the fallback agent.
    """
    table: Table = {}
    for tier in chain if isinstance(chain, list) else ():
        if not isinstance(tier, dict) or tier.get("executor"):
            continue
        if tier.pop("enabled", True) is False:
            tier.clear()
        elif not table:
            table = {"cli": "claude", **_take(tier, "cli", "model")}
        elif tier.get("cli", "claude") != table["cli"] and "fallback_cli" not in table:
            table["fallback_cli"] = tier.pop("cli", "claude")
        elif tier.get("cli", "claude") == table["cli"] and "fallback_model" not in table:
            table["fallback_model"] = _take(tier, "cli", "model").get("model")
    return table


def _reviewer(data: Table) -> Table:
    given = data.get("reviewer")
    if not isinstance(given, dict):
        return _take(data, "reviewer")  # the usual message then names its wrong type
    reviewer = _take(given, "enabled", "model", "base_url")
    backend = str(given.get("backend"))
    if backend in _REVIEWER_AGENTS:
        reviewer["cli"] = _REVIEWER_AGENTS[backend]
    if backend in ("rest", *_REVIEWER_AGENTS):
        del given["backend"]
    return {"reviewer": reviewer}


def _project_settings(data: Table) -> Table:
    table = _take(data, "checks", "build", "run")
    if table.get("checks") == []:  # to McLoop an empty list means "detect them"
        del table["checks"]
    rules = data.get("detect")
    if isinstance(rules, list) and all(isinstance(rule, dict) for rule in rules):
        table["detect"] = [_take(rule, "marker", "commands") for rule in rules]
    else:
        table |= _take(data, "detect")
    if timeout := _take(data, "check_timeout"):
        table["timeouts"] = {"check": timeout["check_timeout"]}
    return table
