"""Reading a project's manifests. A file that is missing or broken says nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tui_loop import limits
from tui_loop.documents import parse_json, parse_toml, parse_yaml
from tui_loop.files import is_repository_root, read_text

FileReader = Callable[[Path], str | None]  # a file's text, or None if there is no such file


def table_at(value: object, *keys: str) -> dict[str, Any]:
    """Return the table under those keys, or an empty one if something else is there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    """Return a string, or the strings in a list, as a list."""
    return [each for each in (value if isinstance(value, list) else [value]) if type(each) is str]


def read_manifest(path: Path) -> str:
    """Return the file's text; empty if it is missing, over the limit or not readable."""
    try:
        return require_manifest(path)
    except (OSError, limits.OverLimit):
        return ""


def require_manifest(path: Path) -> str:
    """Like `read_manifest`, but raise `OverLimit` or `OSError`, for a caller that reports them."""
    return read_text(path, limits.MANIFEST)


def read_table(path: Path, read: FileReader = read_manifest) -> dict[str, Any]:
    """Return the content of a JSON, TOML or YAML file; empty if it is missing or broken."""
    try:
        return table_at(parse_file(path, read))
    except (ValueError, OSError):
        return {}


def parse_file(path: Path, read: FileReader = require_manifest) -> object:
    """Parse a JSON, TOML or YAML file. Raises ValueError for a broken one."""
    if not (text := read(path)):
        return {}
    if path.suffix == ".json":
        return parse_json(text)
    if path.suffix == ".toml":
        return parse_toml(text)
    return parse_yaml(text)


def folders_up(folder: Path) -> Iterator[Path]:
    """Yield the folder and those above it, as far as the repository's root or the home folder."""
    for each in (folder, *folder.parents):
        if each != folder and each == Path.home():
            return
        yield each
        if is_repository_root(each):
            return
