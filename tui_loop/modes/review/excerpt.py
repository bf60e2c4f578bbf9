"""What the reviewer is sent of a commit: numbered diffs, with imports and enclosing functions."""

from __future__ import annotations

import ast
import asyncio
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from tui_loop.files import decode
from tui_loop.repo import contents, patches
from tui_loop.repo.code_files import LARGEST, is_code
from tui_loop.repo.git import Git
from tui_loop.repo.screening import has_secret_name
from tui_loop.secret_shapes import secrets_in
from tui_loop.text import head

MOST_CHARACTERS = 80_000
_PER_FILE = 30_000
_MOST_FILES = 60
_MOST_IMPORTS = 60
_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)")
_IMPORT = re.compile(
    r"\s*(?:import\b|from\s+\S+\s+import\b|#\s*(?:include|import)\b|(?:pub )?use\s|using\s"
    r"|require\b|source\s|(?:const|let|var)\s.*\brequire\()"
)


@dataclass(slots=True)
class Excerpt:
    text: str = ""
    left_out: list[str] = field(default_factory=list)  # code that was not sent whole, and why


async def excerpt(git: Git, commit: str) -> Excerpt:
    result, sent = Excerpt(), 0
    for path, lines in (await patches.lines_changed_by(git, commit)).items():
        room = min(MOST_CHARACTERS - len(result.text), _PER_FILE)
        if has_secret_name(path):
            result.left_out.append(f"{path} (looks like a secret)")
        elif lines is None or not is_code(path):
            continue
        elif (
            sent >= _MOST_FILES
            or room < 1000
            or await contents.size_in(git, commit, path) > LARGEST
        ):
            result.left_out.append(f"{path} (too much)")
        else:
            source = await contents.content_in(git, commit, path)
            narrow = await patches.commit_patch(git, commit, [path])
            wide = await patches.commit_patch(git, commit, [path], whole_functions=True)
            if secrets_in(source) or secrets_in(wide):
                result.left_out.append(f"{path} (holds a secret)")
                continue
            texts = map(decode, (source, narrow, wide))
            text = await asyncio.to_thread(_section, path, *texts, room=room)
            if len(text) > room:
                result.left_out.append(f"{path} (cut short)")
            result.text += f"{head(text, room - 50)}\n\n" if len(text) > room else f"{text}\n\n"
            sent += 1
    return result


def _section(path: str, source: str, narrow: str, wide: str, *, room: int) -> str:
    """Return one file's diff, with its context if that fits."""
    lines = source.split("\n")
    around = _python_context(source, _changed(narrow)) if path.endswith((".py", ".pyi")) else None
    patch = narrow
    if around is None:
        imports = [number for number, line in enumerate(lines, 1) if _IMPORT.match(line)]
        patch, around = wide, set(imports[:_MOST_IMPORTS])
    shown = {number for number, mark, _ in _rows(patch) if mark in "+ "}
    text = f"## {path}\n\n{_numbered(patch)}"
    if around - shown:
        text += f"\n\nImports and enclosing code, after the commit:\n\n{_listed(lines, around)}"
    return text if len(text) <= room else f"## {path}\n\n{_numbered(narrow)}"


def _rows(patch: str) -> Iterator[tuple[int, str, str]]:
    """Yield each line of the hunks: its number in the new file, its mark, and its text."""
    number = None
    for line in patch.split("\n"):
        if hunk := _HUNK.match(line):
            number = int(hunk[1])
            yield number, "@", line[: line.find("@@", 2) + 2]  # git's guess at a name is dropped
        elif number is not None and line[:1] in ("+", "-", " "):
            yield number, line[0], line[1:].rstrip("\r")
            number += line[0] != "-"


def _numbered(patch: str) -> str:
    lines = []
    for number, mark, text in _rows(patch):
        if mark == "@":
            lines.append(text)
        else:
            shown_number = "" if mark == "-" else number
            lines.append(f"{shown_number:>5} {mark} {text}")
    return "\n".join(lines)


def _changed(patch: str) -> set[int]:
    """Return the numbers of the changed lines. A removal touches the lines on both sides of it."""
    touched = set()
    for number, mark, _ in _rows(patch):
        touched |= {"+": {number}, "-": {number - 1, number}}.get(mark, set())
    return touched


def _python_context(source: str, changed: set[int]) -> set[int] | None:
    """Return the lines of the imports, and of each changed outermost function and its class."""
    try:
        with warnings.catch_warnings(
            action="ignore"
        ):  # the project's, which are not for our screen
            module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return set(_wanted(module, changed))


def _wanted(parent: ast.AST, changed: set[int]) -> Iterator[int]:
    for node in ast.iter_child_nodes(parent):
        if not isinstance(node, ast.stmt | ast.ExceptHandler):
            continue
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        span = range(first, (node.end_lineno or first) + 1)
        touched = not changed.isdisjoint(span)
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from span
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from span if touched else ()
        else:
            if touched and isinstance(node, ast.ClassDef):
                yield node.lineno
            yield from _wanted(node, changed)


def _listed(lines: list[str], numbers: Iterable[int]) -> str:
    rows: list[str] = []
    last = 0
    for number in sorted(each for each in numbers if each <= len(lines)):
        if rows and number > last + 1:
            rows.append("  ...")
        rows.append(f"{number:>5}   {lines[number - 1].rstrip()}")
        last = number
    return "\n".join(rows)
