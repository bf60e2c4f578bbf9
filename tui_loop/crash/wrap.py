"""Putting the block into a file, taking it out, and putting it back. No other byte changes."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection
from pathlib import Path

from tui_loop.crash import markers, python, redaction, swift
from tui_loop.files import decode, encode_like, read_file, read_text

_API = re.compile(r"\b_(TuiLoop|Mcloop)State\b")


def _template(name: str) -> str:
    return read_text(Path(__file__).with_name(f"{name}.txt"))


def handler_for(path: str, *, keeps_values: bool = False) -> str:
    """Return the code that saves the crashes of an app which starts in this file's folder.

    It finds the project from its own place, so no machine's path is committed.
    """
    is_swift = path.endswith(".swift")
    pattern = swift.pattern if is_swift else python.pattern
    values = {
        "depth": str(path.count("/")),
        "name": pattern(redaction.NAME),
        "value": pattern(redaction.VALUE),
        "shape": pattern(redaction.SHAPE),
        "values": str(keeps_values),
    }
    template = _template("swift_handler" if is_swift else "python_handler")
    return re.sub(r"\{\{(\w+)\}\}", lambda match: values[match[1]], template)


def handler_beside(path: str) -> str:
    return str(Path(path).with_name(markers.HANDLERS[Path(path).suffix]))


def block_for(path: str, *, has_own_file: bool = False) -> str:
    """Return the lines that go into the app's own file.

    Where a new Swift file would not be built, those lines are the whole handler.
    """
    if not path.endswith(".swift"):
        return _template("python_block")
    if has_own_file:
        return _template("swift_block")
    return f"// tui-loop:wrap:begin\n{handler_for(path)}// tui-loop:wrap:end\n"


def needs_handler(source: str, path: str) -> bool:
    """Return whether the file's block relies on the handler's file. An older block does not."""
    name = markers.HANDLERS[Path(path).suffix].removesuffix(".py")
    return re.search(rf"\b{re.escape(name)}\b", markers.block_in(source, path)) is not None


def wrapped_files(project: Path, path: str, *, keeps_values: bool = False) -> dict[str, bytes]:
    """Return the new content of the file where the app starts, and that of its handler."""
    has_own_file = path.endswith(".swift") and swift.builds_new_files_beside(project, path)
    files = {path: wrapped(read_file(project / path), path, has_own_file=has_own_file)}
    if needs_handler(decode(files[path]), path):
        files[handler_beside(path)] = handler_for(path, keeps_values=keeps_values).encode()
    return files


def note_on_inline_handler(project: Path, path: str) -> str:
    """Return why the whole handler is in this file, or "" if it gets a file of its own."""
    if not path.endswith(".swift") or swift.builds_new_files_beside(project, path):
        return ""
    return (
        f"The whole handler is in {path}, since the build would not find a new file beside it. In "
        "Xcode 16 or later, convert its group to a folder, and run 'tui-loop wrap' to move it."
    )


def is_handler_used(project: Path, handler: str, but: Collection[str] = ()) -> bool:
    """Return whether a file beside the handler, other than these, relies on it."""
    beside = (project / handler).parent.glob(f"*{Path(handler).suffix}")
    paths = (os.path.relpath(file, project) for file in beside if file.is_file())
    return any(needs_handler(read_text(project / p), p) for p in paths if p not in but)


def wrapped(data: bytes, path: str, *, has_own_file: bool = False) -> bytes:
    """Return the file's content with the current block, which replaces any other."""
    block = block_for(path, has_own_file=has_own_file)
    return _edited(data, lambda source: _with(_without(source, path), block, path))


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
