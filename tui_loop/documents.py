"""Parsing JSON, TOML and YAML that others wrote. Each parser raises only ValueError.

What they return nests at most `DEEPEST` levels, so code may walk it by recursion.
"""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tui_loop.errors import BadInput
from tui_loop.limits import DEEPEST, MANIFEST, MOST_VALUES
from tui_loop.text import one_line

_TOO_DEEP = f"it nests too deeply (the limit is {DEEPEST} levels)"
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
# tomllib's time and memory grow with the square of the number of parts in a dotted key.
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+{_KEY_PART}[ \t]*+){{{DEEPEST}}}")


def parse_json(text: str, **options: Any) -> Any:
    """Parse JSON. The options are those of `json.loads`."""
    _require_few_values(text)
    return _shallow(lambda: json.loads(text, **options))


def parse_json_lines(text: str) -> list[Any]:
    """Parse the value on each line that is not empty."""
    _require_few_values(text)
    values = []
    for line in re.finditer(r"\S.*", text):
        try:
            values.append(parse_json(line[0]))
        except json.JSONDecodeError as error:
            raise json.JSONDecodeError(error.msg, text, line.start() + error.pos) from None
    return values


def _require_few_values(text: str) -> None:
    """Estimate the values by the marks around them, since parsing is what costs the memory."""
    separators = max(text.count(","), text.count("\n"))
    if separators + text.count("{") + text.count("[") > MOST_VALUES:
        raise ValueError(f"it has too many values (the limit is {MOST_VALUES:,})")


def parse_toml(text: str) -> dict[str, Any]:
    if _DEEP_KEY.search(text):
        raise ValueError(_TOO_DEEP)
    table: dict[str, Any] = _shallow(lambda: tomllib.loads(text))
    return table


def parse_yaml(text: str, first_line: int = 1) -> Any:
    """Parse YAML. Every value stays text, so the key `on` stays "on"."""
    import yaml

    if len(text) > MANIFEST.size:
        raise ValueError(f"its YAML is over {MANIFEST.in_words}")
    try:
        # An alias repeats a value without a copy, so a few lines can stand for gigabytes.
        return _shallow(lambda: yaml.load(text, yaml.BaseLoader), most=2 * MANIFEST.size)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" on line {mark.line + first_line}" if mark else ""
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise ValueError(f"it is not valid YAML{where}: {problem}") from None
    except OverflowError:
        raise ValueError("it is not valid YAML: an escape names no character") from None


def explain_json(path: Path, error: ValueError) -> BadInput:
    """Turn a failure of `parse_json` into a message for the person who wrote the file."""
    if not isinstance(error, json.JSONDecodeError):
        return BadInput(f"{path} cannot be read as JSON: {error}. Correct the file.")
    line = error.doc.split("\n")[error.lineno - 1]
    near = one_line(line[max(error.colno - 40, 0) :], 80)
    problem = error.msg.removesuffix(" at").removesuffix(" starting")
    hint = "JSON has no comments, code fences, trailing commas or curly quotes."
    if not error.doc.strip():
        hint = "The file is empty."
    elif line.startswith("<<<<<<<"):
        hint = "The file has a merge conflict. Resolve it first."
    elif error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
        hint = "A quote or a bracket is not closed. The file may be cut short."
    if near:
        problem += f", near: {near}"
    place = f"{path}:{error.lineno}:{error.colno}"
    return BadInput(f"{place}: this is not valid JSON: {problem}\n{hint}")


def _shallow(parse: Callable[[], Any], most: float = float("inf")) -> Any:
    """Return the parsed value, unless it is too deep, or has over `most` items and characters."""
    try:
        whole = parse()
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except ValueError as error:
        if "set_int_max_str_digits" not in str(error):  # int()'s advice for Python programmers
            raise
        raise ValueError("a number in it has too many digits") from None
    size = 0
    pending = [(whole, 1)] if isinstance(whole, dict | list) else []
    while pending:
        value, depth = pending.pop()
        if depth > DEEPEST:
            raise ValueError(_TOO_DEEP)
        size += len(value)
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            if isinstance(item, str):
                size += len(item)
            elif isinstance(item, dict | list):
                pending.append((item, depth + 1))
        if size > most:
            raise ValueError("its aliases repeat too much (the limit is 4 MB, written out)")
    return whole
