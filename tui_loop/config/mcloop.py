"""McLoop's settings files, read as layers under ours. Keys that we do not know are ignored."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from tui_loop.errors import BadInput
from tui_loop.files import read_text

_USER_KEYS = ("cli", "model", "billing", "batch", "reviewer")


def layers(project: Path) -> list[tuple[str, dict[str, Any]]]:
    sources = (
        (Path.home() / ".mcloop/config.json", _USER_KEYS),
        (project / ".mcloop/config.json", ("reviewer",)),
        (project / "mcloop.json", ("checks", "detect", "build", "run")),
    )
    return [(str(path), _read(path, keys)) for path, keys in sources]


def _read(path: Path, keys: tuple[str, ...]) -> dict[str, Any]:
    try:
        data = json.loads(read_text(path).strip() or "{}")
    except (ValueError, RecursionError) as error:
        # McLoop reads a broken file as empty, which silently drops the project's checks.
        raise BadInput(f"{path} is not valid JSON: {error}. Mend or remove it.") from None
    if not isinstance(data, dict):
        raise BadInput(f"{path} must hold a JSON object. Mend or remove it.")
    table: dict[str, Any] = _only(data, keys)
    if "reviewer" in table:
        table["reviewer"] = _only(table["reviewer"], ("enabled", "model", "base_url"))
    if isinstance(table.get("detect"), list):
        table["detect"] = [_only(rule, ("marker", "commands")) for rule in table["detect"]]
    if table.get("checks") == []:  # to McLoop an empty list means "detect them"
        del table["checks"]
    return table


def _only(value: Any, keys: tuple[str, ...]) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: value[key] for key in keys if value.get(key) not in (None, "")}
