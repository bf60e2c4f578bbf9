"""Loading and saving the JSON files that tui-loop keeps. Each file has a format version.

A stored key is a public name. To rename a field of a stored type, keep its key with
`msgspec.field(name="old_name")`. A new field needs a default, so that older files still open.
"""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from tui_loop.errors import SetupFault
from tui_loop.files import read_file, write_atomic
from tui_loop.text import one_line

FORMAT = 2


class Stored(msgspec.Struct, kw_only=True):
    """The base of every type that is the content of a file."""

    version: int = FORMAT


_Kind = TypeVar("_Kind", bound=Stored)


class UnreadableFile(SetupFault):
    """A stored file is there, but this tui-loop cannot use it."""


class DamagedFile(UnreadableFile):
    def __init__(self, path: Path, error: Exception) -> None:
        reason = error.strerror if isinstance(error, OSError) else None
        self.problem = f"{path} cannot be read ({one_line(reason or str(error))})"
        super().__init__(f"{self.problem}. Delete it and run again.")


class NewerFile(UnreadableFile):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"A newer tui-loop wrote {path}, so this one has left it as it is. "
            "Upgrade tui-loop and run again."
        )


def load(path: Path, kind: type[_Kind]) -> _Kind | None:
    """Return the file's content, or None if there is no file. Raises `UnreadableFile`."""
    try:
        fields = json.loads(read_file(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, RecursionError) as error:
        raise DamagedFile(path, error) from None
    return convert(fields, kind, path)


def load_if_whole(path: Path, kind: type[_Kind]) -> _Kind | None:
    """Load a file that can be made again: a damaged one counts as missing. Raises `NewerFile`."""
    try:
        return load(path, kind)
    except DamagedFile:
        return None


def convert(fields: object, kind: type[_Kind], path: Path) -> _Kind:
    """Turn JSON that was read from `path` into a `kind`. Raises `UnreadableFile`."""
    if _is_newer(fields):  # first, because a newer format may not fit the type at all
        raise NewerFile(path)
    try:
        return msgspec.convert(fields, kind)
    except ValueError as error:
        raise DamagedFile(path, error) from None


def save(
    path: Path, value: Stored, *, mode: int | None = None, sync: bool = True, indented: bool = False
) -> None:
    """Replace the file in one step. Raises `NewerFile` rather than overwrite a newer format."""
    with suppress(OSError, ValueError, RecursionError):
        if _is_newer(json.loads(read_file(path))):
            raise NewerFile(path)
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    write_atomic(path, encode(value, indented=indented), mode=mode, sync=sync)


def encode(value: object, *, indented: bool = False) -> bytes:
    """Return JSON that ends with a newline. It keeps a file name that is not UTF-8."""
    return json.dumps(msgspec.to_builtins(value), indent=2 if indented else None).encode() + b"\n"


def _is_newer(fields: object) -> bool:
    version = fields.get("version") if isinstance(fields, dict) else None
    return isinstance(version, int | float) and version > FORMAT
