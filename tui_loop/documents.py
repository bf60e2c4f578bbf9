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
from tui_loop.limits import DEEPEST, MANIFEST
from tui_loop.text import one_line

_TOO_DEEP = f"it nests too deeply (the limit is {DEEPEST} levels)"
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
# tomllib's time and memory grow with the square of the number of parts in a dotted key.
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+{_KEY_PART}[ \t]*+){{{DEEPEST}}}")


def parse_json(text: str, **options: Any) -> Any:
    """Parse JSON. The options are those of `json.loads`."""
    return _shallow(lambda: json.loads(text, **options))


def parse_toml(text: str) -> dict[str, Any]:
    if _DEEP_KEY.search(text):
        raise ValueError(_TOO_DEEP)
    table: dict[str, Any] = _shallow(lambda: _load_toml(text))
    return table


def _load_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise
    except ValueError:  # from int(), with advice for Python programmers
        raise ValueError("a number in it has too many digits") from None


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
    hint = "JSON has no comments, code fences, trailing commas or curly quotes."
    if not error.doc.strip():
        hint = "The file is empty."
    return BadInput(
        f"{path}:{error.lineno}:{error.colno}: this is not valid JSON: {error.msg}"
        f"{near and f', near: {near}'}\n{hint}"
    )


def _shallow(parse: Callable[[], Any], most: float = float("inf")) -> Any:
    """Return the parsed value, unless it is too deep, or has over `most` items and characters."""
    try:
        whole = parse()
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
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
