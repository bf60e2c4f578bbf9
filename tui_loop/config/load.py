"""Layering the config: flags, the project's file, the user's file, then McLoop's files."""

from __future__ import annotations

import copy
import json
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tui_loop import limits
from tui_loop.config import mcloop, rights
from tui_loop.config.base import Seconds, Table
from tui_loop.config.channels import may_be_secret, secrets_in
from tui_loop.config.model import Config
from tui_loop.documents import parse_toml
from tui_loop.errors import BadInput
from tui_loop.files import config_home, read_exact_text
from tui_loop.text import did_you_mean

PROJECT_FILE = "tui-loop.toml"
# Files in a project that steer the tool. A session that changes one is held for a person.
GUARDED_FILES = (
    *(PROJECT_FILE, "mcloop.json", ".mcloop/config.json", ".tui-loop/prompts/"),
    *(".tui-loop/workflows/", ".macrocycle/workflows/"),
)
# A deny rule in the user's file must hold in a project that has rules of its own.
_JOINED = {
    ("permissions", "allow"),
    ("permissions", "deny"),
    ("env", "keep"),
    ("sandbox", "writable"),
    ("sandbox", "readable"),
    ("sandbox", "unconfined_steps"),
    ("env", "trusted_gateways"),
}
_COMMANDS = ("checks", "detect", "setup", "build", "run", "agents")
_INVISIBLE = re.compile(r"[\u00a0\u200b\u202f\ufeff]|(?<!\\)\\u0000")
_TYPE_NAMES = {"str": "text in quotes", "int": "a whole number", "float": "a number"} | {
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


# What `unattended` stands for. A key that is set outright, in any layer, wins over these.
_UNATTENDED: Table = {
    "keep_going": True,
    "accept_failures": True,
    "sandbox": {"codex_network": True},
}


def user_file() -> Path:
    return config_home() / "config.toml"


class _Layer(NamedTuple):
    source: str
    table: Table
    is_the_projects: bool


def _layers(project: Path, flags: Mapping[str, Any] | None) -> list[_Layer]:
    mcloops_user, *mcloops_project = mcloop.layers(project)
    layers = [
        _Layer(*mcloops_user, False),
        *(_Layer(source, table, True) for source, table in mcloops_project),
        _Layer(str(user_file()), read_toml(user_file()), False),
        _Layer(str(project / PROJECT_FILE), _without_secrets(project / PROJECT_FILE), True),
        _Layer("the command line", dict(flags or {}), False),
    ]
    for layer in layers:
        _validated(layer.table, layer.source)
    return layers


def _persons(layers: list[_Layer]) -> Table:
    merged: Table = {}
    for layer in layers:
        if not layer.is_the_projects:
            _merge(merged, layer.table, ())
    return merged


def persons_settings(project: Path, flags: Mapping[str, Any]) -> Table:
    """Return what the person's own files and flags set."""
    return _persons(_layers(project, flags))


def is_set(project: Path, key: str) -> bool:
    """Return whether any config file gives this top-level key a value."""
    return any(key in layer.table for layer in _layers(project, None))


def overruled(project: Path, flags: Mapping[str, Any]) -> list[str]:
    """Return the keys of the project's files that `load` ignores, as they loosen the person's."""
    layers = _layers(project, flags)
    tables = (layer.table for layer in layers if layer.is_the_projects)
    return [key for table in tables for key in rights.loosened_by(table, _persons(layers))]


def load(
    project: Path, flags: Mapping[str, Any] | None = None, ignoring: Collection[str] = ()
) -> Config:
    """Return the config. `ignoring` has more keys that the project's files may not set."""
    layers = _layers(project, flags)
    persons = _persons(layers)
    merged: Table = {}
    for _, given, is_the_projects in layers:
        table = given
        if is_the_projects:
            table = rights.without(given, [*ignoring, *rights.loosened_by(given, persons)])
        if table.get("cli", merged.get("cli", "claude")) != merged.get("cli", "claude"):
            _forget_models(merged)
        _merge(merged, table, ())
    if merged.get("sandbox", {}).get("enabled"):  # whoever asks for it outright counts on it
        merged["sandbox"].setdefault("required", True)
    if merged.get("unattended"):
        filled = copy.deepcopy(_UNATTENDED)
        if merged.get("sandbox", {}).get("enabled") is False:
            del filled["sandbox"]
        _merge(filled, merged, ())
        merged = filled
    return _validated(merged, "the configuration")


def require_valid(project: Path, files: Iterable[Path]) -> None:
    """Raise BadInput if one of these is a settings file of the project that `load` would refuse."""
    readers = {project / PROJECT_FILE: _without_secrets, **mcloop.project_readers(project)}
    for file in files:
        if read := readers.get(file):
            _validated(read(file), str(file))


def _without_secrets(path: Path) -> Table:
    table = read_toml(path)
    if keys := secrets_in(table):
        raise BadInput(
            f"{path}: '{keys[0]}' is a secret, and this file is shared and read by agents. Move it "
            f"to {user_file()}, and replace the secret if it was ever committed."
        )
    return table


def _forget_models(merged: Table) -> None:
    """Drop the models that were set for the agent which a later layer replaces.

    `--cli codex` over a file that says `cli = "claude"` must not send Codex the models of Claude.
    """
    if "cli" in merged:
        merged.pop("model", None)
        merged.pop("fallback_model", None)
        if "judge_cli" not in merged:
            merged.pop("judge_model", None)


def read_toml(path: Path, limit: limits.Limit = limits.SETTINGS) -> Table:
    try:
        return parse_toml(re.sub(r"\r\n?", "\n", read_exact_text(path, limit)))
    except limits.OverLimit:
        raise
    except ValueError as error:
        raise BadInput(f"{path} is not valid TOML: {error}. Fix it and run again.") from None
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None


def _merge(into: Table, table: Table, path: tuple[str, ...]) -> None:
    for key, value in table.items():
        here = (*path, key)
        if isinstance(value, dict):
            _merge(into.setdefault(key, {}), value, here)
        elif here in _JOINED:
            into[key] = [*into.get(key, []), *value]
        else:
            into[key] = value


def _validated(table: Table, source: str) -> Config:
    for key in _COMMANDS:
        if found := _INVISIBLE.search(json.dumps(table.get(key), ensure_ascii=False, default=str)):
            raise BadInput(
                f"{source}: '{key}' holds the invisible character {found[0]!a}, which a shell "
                "does not read as a space. Type the command again."
            )
    try:
        return msgspec.convert(table, Config, dec_hook=lambda _, value: Seconds.parse(value))
    except msgspec.ValidationError as error:
        raise BadInput(f"{source}: {_find_fault(table, _root(), '') or error}") from None
    except UnicodeEncodeError as error:
        raise BadInput(f"{source}: {error.object!a} is not valid text. Type it again.") from None


def _root() -> msgspec.inspect.Type:
    return msgspec.inspect.type_info(Config)


def _find_fault(value: Any, kind: msgspec.inspect.Type, key: str) -> str | None:
    """Walk to the first wrong key or value, so that the message can name it in full."""
    info = msgspec.inspect
    if isinstance(kind, info.UnionType):
        faults = [_find_fault(value, each, key) for each in kind.types if each != info.NoneType()]
        return faults[0] if all(faults) else None
    prefix = f"{key}." if key else ""
    parts: list[tuple[Any, msgspec.inspect.Type, str]] = []
    if isinstance(kind, info.StructType) and isinstance(value, dict):
        fields = {field.name: field for field in kind.fields}
        for name in value:
            if name not in fields:
                return f"unknown key '{prefix}{name}'.{_nearest(name, list(fields), key)}"
        for name, field in fields.items():
            if field.required and name not in value:
                return f"'{key}' needs the key '{name}'."
        parts = [(each, fields[name].type, prefix + name) for name, each in value.items()]
    elif isinstance(kind, info.DictType) and isinstance(value, dict):
        parts = [(each, kind.value_type, prefix + name) for name, each in value.items()]
    elif isinstance(kind, info.ListType) and isinstance(value, list):
        if len(value) < (kind.min_length or 0):
            return f"'{key}' must not be empty."
        parts = [(each, kind.item_type, f"{key}[{n}]") for n, each in enumerate(value)]
    else:
        return _wrong_value(value, kind, key)
    return next(filter(None, (_find_fault(*part) for part in parts)), None)


def _nearest(name: str, known: list[str], section: str) -> str:
    if section and name in Config.__struct_fields__:
        return f" It belongs at the top of the file, above [{section}]."
    return did_you_mean(name, known)


def _wrong_value(value: Any, kind: msgspec.inspect.Type, key: str) -> str | None:
    info = msgspec.inspect
    but = "" if may_be_secret(key) else f", not {value!r}"
    if isinstance(kind, info.CustomType):
        try:
            Seconds.parse(value)
        except ValueError as error:
            return f"'{key}': {error}."
        return None
    if isinstance(kind, info.LiteralType):
        if value in kind.values:
            return None
        names = [str(each) for each in kind.values]
        hint = did_you_mean(str(value), names)
        return f"'{key}' must be one of {', '.join(names)}{but}.{hint}"
    if isinstance(kind, info.IntType | info.FloatType):
        whole = isinstance(kind, info.IntType)
        if type(value) not in ((int,) if whole else (int, float)):
            return f"'{key}' must be {_TYPE_NAMES['int' if whole else 'float']}{but}."
        bounds = (("at least", kind.ge, float.__ge__), ("above", kind.gt, float.__gt__))
        for words, bound, holds in (*bounds, ("at most", kind.le, float.__le__)):
            if bound is not None and not holds(float(value), float(bound)):
                return f"'{key}' must be {words} {bound}, not {value}."
        return None
    simple = {info.StrType: str, info.BoolType: bool}.get(type(kind))
    if simple and type(value) is simple:
        return None
    if simple:
        wanted = simple.__name__
    elif isinstance(kind, info.ListType):
        wanted = "array"
    else:
        wanted = "object"
    return f"'{key}' must be {_TYPE_NAMES[wanted]}{but}."
