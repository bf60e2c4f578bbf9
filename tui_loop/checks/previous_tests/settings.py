"""The settings of runners, linters and coverage: which part decides, and when it was loosened."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from tui_loop.checks.edit import Edit
from tui_loop.checks.kinds import kind_of_name
from tui_loop.checks.previous_tests import jvm, scripts
from tui_loop.documents import parse_json, parse_toml
from tui_loop.toolchains.registry import TOOLCHAINS, has_role

# A manifest holds dependencies too. Only these keys of it decide a verdict.
_MANIFEST_KEYS = {
    name: keys for toolchain in TOOLCHAINS for name, keys in toolchain.settings_in_manifests.items()
}
_EXCUSES = re.compile(
    r"(?i)ignore|exclude|omit|skip(?!Lib|_covered|_empty)|disable|norecursedirs|allow(?!Js|Synth|Imp)"
    r"|passWithNoTests|testNamePattern|moduleNameMapper|noCheck"
)
_DEMANDS = re.compile(r"(?i)strict|disallow|select$|\benable$|\bwarn_|noImplicit|check_untyped")
_THRESHOLD = re.compile(r"(?i)fail.under|threshold|\b(lines|branches|functions|statements)$")
_CEILING = re.compile(r"(?i)\bmax|line.length")
_OFF = ("off", "false", "0", "allow", "warn")
# Leaving out a folder that a build or a tool makes loosens nothing.
_TOOL_FOLDER = re.compile(
    r"\W*(node_modules|dist|build|coverage|target|out|v?env|git|[tn]ox|__pycache__|\w*\.egg-info"
    r"|\.(claude|codex|idea|vscode|next|turbo|\w*cache))\W*"
)

Setting = tuple[str, str]  # the keys that lead to a value, and one item of that value


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def is_manifest_with_settings(path: str) -> bool:
    return _name(path) in _MANIFEST_KEYS


def is_settings(path: str) -> bool:
    return has_role(path, "setting")


def _parse(path: str, text: str | None) -> dict[str, Any] | None:
    try:
        data = parse_toml(text or "") if path.endswith(".toml") else parse_json(text or "{}")
    except ValueError:
        return None
    return data if isinstance(data, dict) else None


def _at(data: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def with_old_settings(edit: Edit, *, old_scripts: bool) -> str | None:
    """Return the new manifest with its old settings, or None if those have not changed."""
    old, new = _parse(edit.path, edit.before), _parse(edit.path, edit.after)
    if old is None or new is None:
        return None  # the checks themselves report a manifest that cannot be read
    keys = list(_MANIFEST_KEYS[_name(edit.path)])
    if old_scripts:
        keys.append(("scripts",))
    if not (changed := [each for each in keys if _at(old, each) != _at(new, each)]):
        return None
    for *parents, key in changed:
        table = new
        for parent in parents:
            if not isinstance(table.get(parent), dict):
                table[parent] = {}
            table = table[parent]
        if (value := _at(old, (*parents, key))) is None:
            del table[key]
        else:
            table[key] = value
    if edit.path.endswith(".json"):
        return json.dumps(new, indent=2) + "\n"
    import tomli_w

    return tomli_w.dumps(new)


def only_adjusts_linters(edit: Edit) -> bool:
    """Return whether a manifest's changed settings are all of linters, and none is seen eased."""
    if not is_manifest_with_settings(edit.path) or any(loosenings(edit)):
        return False
    old, new = _parse(edit.path, edit.before), _parse(edit.path, edit.after)
    keys = [*_MANIFEST_KEYS[_name(edit.path)], ("scripts",)]
    tools = [each[-1] for each in keys if _at(old, each) != _at(new, each)]
    return all(kind_of_name(tool) in ("format", "lint", "type") for tool in tools)


def _flat(data: Any, key: str = "") -> Iterator[Setting]:
    if isinstance(data, dict):
        for name, value in data.items():
            yield from _flat(value, f"{key}.{name}".lstrip("."))
    elif isinstance(data, list):
        for value in data:
            yield from _flat(value, key)
    elif data is not None:
        yield key, json.dumps(data) if isinstance(data, bool) else str(data)


def _flat_text(path: str, text: str) -> Iterator[Setting]:
    """Read INI, YAML or JavaScript roughly: a value's key is made of the names that it is under."""
    top_name = "ignore" if path.endswith("ignore") else ""
    above: list[tuple[int, str]] = [(-2, top_name)]
    if re.search(r"\.([cm]?[jt]s|jsonc?)$", path):  # one key to a line, indented by its depth
        lines, depth = [], 0
        for piece in re.findall(r"""(?:"[^"\n]*"|'[^'\n]*'|[^{}\[\],\n])+|[{}\[\]]""", text):
            if piece in ("{", "["):
                depth += 1
            elif piece in ("}", "]"):
                depth -= 1
            else:
                lines.append(" " * depth + piece.strip())
    else:
        lines = text.splitlines()
    for line in lines:
        body = line.strip().removeprefix("- ")
        if not body or body.startswith(("#", ";", "//")):
            continue
        indent = -1 if re.fullmatch(r"\[.*\]", line.rstrip()) else len(line) - len(line.lstrip())
        above = [each for each in above if each[0] < indent]
        pair = re.fullmatch(r"""["']?([\w./@*-]+)["']?\s*[:=]\s*(.*)""", body)
        if pair:
            name, value = pair.groups()
        elif indent < 0:
            name, value = body.strip("[]"), ""
        else:
            name, value = "", body
        if name:
            above.append((indent, name))
        key = ".".join(filter(None, (each for _, each in above)))
        items = value.split(",") if "addopts" not in key else [value]
        yield from ((key, item.strip(" \"'[]")) for item in items if item.strip())


def _settings(path: str, text: str | None) -> set[Setting]:
    data = _parse(path, text) if path.endswith((".toml", ".json")) else None
    if keys := _MANIFEST_KEYS.get(_name(path)):
        return {each for key in keys for each in _flat(_at(data, key), ".".join(key))}
    found = set(_flat_text(path, text or "") if data is None else _flat(data))
    packaging = ("options", "metadata") if _name(path) == "setup.cfg" else ()
    return {(key, value) for key, value in found if not key.startswith(packaging)}


def loosenings(edit: Edit) -> Iterator[str]:
    """Yield each way in which the edit lets through more than these settings did."""
    if jvm.is_build_file(edit.path):
        yield from jvm.loosenings(edit)
    if not is_settings(edit.path) and not is_manifest_with_settings(edit.path):
        return
    old, new = _settings(edit.path, edit.before), _settings(edit.path, edit.after)
    yield from scripts.loosenings(
        *([" ".join(["run", *(v for k, v in sorted(s) if "addopts" in k)])] for s in (old, new))
    )
    for key, value in sorted(new - old):
        is_off, demands = value.lower() in _OFF, _DEMANDS.search(key)
        excuses = _EXCUSES.search(key) and not demands and not _TOOL_FOLDER.fullmatch(value)
        is_rule = re.search(r"\b(rules|lints)\.", key) and value != "warn"
        if (excuses and value.lower() != "false") or (is_off and (demands or is_rule)):
            yield f"it sets {key} to `{value}`"
    for key, value in sorted(old - new):
        now = [each for name, each in new if name == key]
        if number := _number(value):
            numbers = [each for each in map(_number, now) if each is not None]
            if _THRESHOLD.search(key) and max(numbers, default=0) < number:
                yield f"it lowers {key}"
            elif _CEILING.search(key) and max(numbers, default=0) > number:
                yield f"it raises {key}"
        elif value in ("error", "deny", "forbid") or (_DEMANDS.search(key) and value not in _OFF):
            yield f"it drops `{value}` from {key}"


def _number(value: str) -> float | None:
    return float(value) if re.fullmatch(r"\d+(\.\d+)?", value) else None
