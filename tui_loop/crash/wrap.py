"""Putting the block into a file, taking it out, and putting it back. No other byte changes."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

from tui_loop.crash import markers, python, redaction, swift
from tui_loop.files import decode, encode_like, read_text

_API = re.compile(r"\b_(TuiLoop|Mcloop)State\b")


def block_for(path: str) -> str:
    """Return the crash block for this file.

    The block finds the project from the file's own place, so no machine's path is committed.
    """
    is_swift = path.endswith(".swift")
    pattern = swift.pattern if is_swift else python.pattern
    values = {
        "depth": str(path.count("/")),
        "name": pattern(redaction.NAME),
        "value": pattern(redaction.VALUE),
        "shape": pattern(redaction.SHAPE),
    }
    template = Path(__file__).with_name(f"{'swift' if is_swift else 'python'}_block.txt")
    return re.sub(r"\{\{(\w+)\}\}", lambda match: values[match[1]], read_text(template))


def wrapped(data: bytes, path: str) -> bytes:
    """Return the file's content with the current block, which replaces any other."""
    return _edited(data, lambda source: _with(_without(source, path), block_for(path), path))


def unwrapped(data: bytes, path: str) -> bytes:
    return _edited(data, lambda source: _without(source, path))


def restored(data: bytes, path: str, block: str) -> bytes:
    """Return the file's content with the block that it had before, unless that is still there."""

    def restore(source: str) -> str:
        if not has_block(source, path):
            return _with(markers.without_remains(source, block, path), block, path)
        lost_call = path.endswith(".swift") and "_TuiLoopState" in block
        return swift.with_call(source, path) if lost_call else source

    return _edited(data, restore)


def has_block(source: str, path: str) -> bool:
    """Return whether the source has a block.

    Markers with nothing but comments between them are no block.
    """
    lines = markers.block_in(source, path).splitlines()
    return any(line.strip() and not line.lstrip().startswith(("#", "//")) for line in lines)


def uses_of_the_block(data: bytes, path: str) -> list[str]:
    """Return the app's own lines that call into the block, and would fail without it."""
    lines = unwrapped(data, path).decode(errors="replace").splitlines()
    code = (line.strip() for line in lines if not line.lstrip().startswith(("#", "//")))
    return [f"{path}: {line}" for line in code if _API.search(line)]


def _with(source: str, block: str, path: str) -> str:
    with_block = swift.with_block if path.endswith(".swift") else python.with_block
    return with_block(source, block, path)


def _without(source: str, path: str) -> str:
    source = markers.without_blocks(source, path)
    return swift.without_call(source) if path.endswith(".swift") else source


def _edited(data: bytes, change: Callable[[str], str]) -> bytes:
    # Source code may declare an encoding of its own, so bytes that are not UTF-8 are kept.
    source = decode(data, "surrogateescape")
    is_crlf = 0 < source.count("\r\n") == source.count("\n")
    if is_crlf:
        changed = change(source.replace("\r\n", "\n")).replace("\n", "\r\n")
    else:
        changed = change(source)
    return encode_like(data, changed, "surrogateescape")
