"""Finding and cutting out what lies between the markers, ours or McLoop's."""

from __future__ import annotations

import re

from tui_loop.errors import BadInput

SUFFIXES = (".py", ".swift")
# The handler has a file of its own, beside the one that has the block.
HANDLERS = {".py": "_tui_loop.py", ".swift": "TuiLoopCrashes.swift"}
SIGN = b"loop:wrap:"  # in every marker, for a quick first look
_MARKER = re.compile(r"[ \t]*(?:#|//) ?(?:tui-loop|mcloop):wrap:(begin|end)\s*")
# Comments and strings.
_PYTHON_TEXT = re.compile(
    r"#[^\n]*|(\"{3}|'{3})(?:\\.|[^\\])*?\1|([\"'])(?:\\.|[^\\\n])*?\2", re.DOTALL
)
SWIFT_TEXT = re.compile(
    r'//[^\n]*|/\*.*?\*/|(#+)"(?:.*?)"\1|"""(?:\\.|[^\\])*?"""|"(?:\\.|[^"\\\n])*"', re.DOTALL
)


def lines_of(source: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", source)


def kind_of(line: str) -> str:
    """Return which marker the line looks like, if any. `markers_in` says whether it is one."""
    return match[1] if (match := _MARKER.fullmatch(line)) else ""


def markers_in(lines: list[str], name: str) -> dict[int, str]:
    """Return "begin" or "end" by line index. A line inside a string is the app's own text."""
    # The file is scanned and not parsed: it may be half written, or for a newer Python than ours.
    source, found = "".join(lines), {}
    for text in (SWIFT_TEXT if name.endswith(".swift") else _PYTHON_TEXT).finditer(source):
        if kind_of(text[0]) and (kind := kind_of(lines[at := source.count("\n", 0, text.start())])):
            found[at] = kind
    return found


def span(lines: list[str], name: str) -> slice | None:
    """Return the lines of the first block, markers included."""
    begin = None
    for number, kind in markers_in(lines, name).items():
        if kind == "begin":
            begin = number
        elif begin is not None:
            return slice(begin, number + 1)
    return None


def block_in(source: str, name: str) -> str:
    found = span(lines := lines_of(source), name)
    return "".join(lines[found]) if found else ""


def without_blocks(source: str, name: str) -> str:
    lines = lines_of(source)
    while found := span(lines, name):
        lines = cut(lines, found)
    for stray in markers_in(lines, name):
        raise BadInput(
            f"{name} has the marker '{lines[stray].strip()}' without its other half, so where the "
            "block ends is unknown. Put the missing marker back, or delete the block by hand."
        )
    return "".join(lines)


def cut(lines: list[str], block: slice) -> list[str]:
    """Take out the block, and the blank lines that were added with it."""
    before, after = lines[: block.start], lines[block.stop :]
    if before and not before[-1].strip():
        return before[:-1] + after
    while not before and after and not after[0].strip():
        after = after[1:]
    return before + after


def without_remains(source: str, block: str, name: str) -> str:
    """Take out what is left of a block that has lost a marker, or all its comments."""
    lines, own = lines_of(source), [line.strip() for line in lines_of(block)]
    if emptied := span(lines, name):
        lines = cut(lines, emptied)
    code = [line for line in own if line and not line.startswith(("#", "//"))]
    bare = [line.strip() for line in lines]
    # The block is found by its longest line, and extends over the matching lines around it.
    longest = max(code, key=len, default=None)
    if longest in bare and len(code) > 1:
        start = stop = bare.index(longest)
        first = own.index(longest)
        for line in reversed(own[:first]):
            start -= start > 0 and bare[start - 1] == line
        for line in own[first:]:
            stop += stop < len(bare) and bare[stop] == line
        if {code[0], code[-1]} <= set(bare[start:stop]):
            lines = cut(lines, slice(start, stop))
    strays = markers_in(lines, name)
    return "".join(line for number, line in enumerate(lines) if number not in strays)
