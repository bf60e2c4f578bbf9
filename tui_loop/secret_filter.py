"""The one filter before all that leaves: prompts, commits, notices, pull requests and output.

It knows secrets by their shape, and by their value. The values are those of this process's
environment, and of the files and settings that it has been told to `learn`.
"""

from __future__ import annotations

import functools
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from tui_loop import secret_shapes
from tui_loop.files import open_file
from tui_loop.secret_values import (
    URL_LOGIN,
    entries_of,
    is_distinctive,
    is_placeholder,
    looks_generated,
    secrets_of,
)

HIDDEN = "<redacted>"

_LARGEST_FILE = 1 << 20
_SHORTEST_PIECE = 8
_THIS_MACHINE = ("localhost", "127.0.0.1")
# A person approves commands from their phone, and must see all that one would run.
_SHELL_SYNTAX = re.compile(r"[;|`<>]|\$[({]")
# What test runners, and `text.trim`, put where they shorten a text.
_CUT = re.compile(r"\.\.\.|\n\[… [^\]\n]{1,40}\]\n?|…")
_LAST_WORD = re.compile(r"(?<!\S)[^\w\s]*(\w\S*)\Z")

_files: list[Path] = []
_settings: dict[str, str] = {}


def learn(files: Iterable[Path], settings: Mapping[str, str]) -> None:
    """Know the secrets in these files, as they change, and in these named values."""
    _files[:] = files
    _settings.clear()
    _settings.update(settings)


def learned_files() -> list[Path]:
    return list(_files)


def mask(text: str) -> str:
    """Return the text with each secret replaced. All else stays as it is, so code stays code."""
    return _mask(text, _known())


def mask_data(data: object) -> object:
    """Return data for JSON with each of its texts masked. Masking the JSON could break it."""
    mask_text = masker()

    def masked(value: object) -> object:
        if isinstance(value, str):
            return mask_text(value)
        if isinstance(value, dict):
            return {masked(key): masked(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [masked(each) for each in value]
        return value

    return masked(data)


def masker() -> Callable[[str], str]:
    """Return a `mask` for many texts at a time, which does not read the files again for each."""
    return functools.partial(_mask, known=_known())


def split_unfinished(text: str) -> tuple[str, str]:
    """Split a stream's text before an end that what follows may turn into a secret."""
    word = _LAST_WORD.search(text)
    end = word.start(1) if word else len(text)
    for value in _known().distinctive:
        for start in range(max(len(text) - len(value), 0), end):
            if value.startswith(text[start:]):
                end = start
                break
    return text[:end], text[end:]


def _mask(text: str, known: _Known) -> str:
    for value in (*known.distinctive, *known.lines):
        text = _without_pieces(text.replace(value, HIDDEN), value)
    for name, value in known.common:
        if value in text:  # it may be an ordinary word, so it is hidden only beside its name
            named = rf"({re.escape(name)}['\"\]]{{0,2}} ?[:=] ?['\"]?){re.escape(value)}(?!\w)"
            text = re.sub(named, rf"\1{HIDDEN}", text)
    return URL_LOGIN.sub(_without_password, secret_shapes.hide(text, HIDDEN))


def found_in(data: bytes) -> dict[bytes, int]:
    """Return each secret that must not be committed, with the number of its first line."""
    starts: dict[bytes, int] = {}
    for match in secret_shapes.secrets_in(data):
        starts.setdefault(match[0].replace(b"\r\n", b"\n"), match.start())
    for value in map(os.fsencode, _known().distinctive):
        if (start := data.find(value)) >= 0:
            starts[value] = start
    return {secret: data.count(b"\n", 0, start) + 1 for secret, start in starts.items()}


def new_in(data: bytes, before: bytes | None) -> dict[bytes, int]:
    """Return those of `found_in` that an earlier version did not have."""
    if not (found := found_in(data)):
        return {}
    earlier = (before or b"").replace(b"\r\n", b"\n")
    return {secret: line for secret, line in found.items() if secret not in earlier}


def source_of(data: bytes, line: int) -> str:
    """Return words that name the variable whose value is on this line, or "" if none is."""
    text = os.fsdecode(data.split(b"\n", line)[line - 1])
    for value, name in _known().names.items():
        # In a file that is only a token, what passes for a name may be its first half.
        if value in text and name.isidentifier() and not looks_generated(name):
            return f" (the value of {name})"
    return ""


class _Known:
    def __init__(self, secrets: Iterable[tuple[str, str]]) -> None:
        self.names: dict[str, str] = {}  # by distinctive value
        self.common: set[tuple[str, str]] = set()  # each with its name
        for name, value in secrets:
            if is_distinctive(value):
                for spelling in _spellings(value):
                    self.names.setdefault(spelling, name)
            else:
                self.common.add((name, value))
        self.distinctive = sorted(self.names, key=len, reverse=True)  # one may hold another
        # Output comes line by line, so a value of several lines is never seen whole there.
        lines = {line for value in self.names if "\n" in value for line in value.splitlines()}
        self.lines = sorted(filter(looks_generated, lines), key=len, reverse=True)


def _spellings(value: str) -> set[str]:
    """Return the value as it stands in plain text, JSON, Python's output and a URL."""
    return {value, json.dumps(value)[1:-1], repr(value)[1:-1], quote(os.fsencode(value), safe="")}


def _known() -> _Known:
    texts = []
    for file in _files:
        with suppress(OSError), open_file(file) as stream:
            texts.append(stream.read(_LARGEST_FILE).decode(errors="replace"))
    return _known_from((*os.environ.items(), *_settings.items()), tuple(texts))


@functools.lru_cache(maxsize=1)
def _known_from(variables: tuple[tuple[str, str], ...], texts: tuple[str, ...]) -> _Known:
    def secrets() -> Iterator[tuple[str, str]]:
        for name, value in variables:
            yield from ((name, each) for each in secrets_of(name, value))
        for text in texts:
            for name, value in entries_of(text):
                yield from ((name, each) for each in secrets_of(name, value, in_secret_file=True))

    return _Known(secrets())


def _without_pieces(text: str, value: str) -> str:
    """Hide the start or the end of the value, where the text was cut in the middle of it."""
    if value[:_SHORTEST_PIECE] not in text and value[-_SHORTEST_PIECE:] not in text:
        return text
    parts = re.split(f"({_CUT.pattern})", text)
    sizes = range(len(value), _SHORTEST_PIECE - 1, -1)
    for cut in range(1, len(parts), 2):
        before, after = parts[cut - 1], parts[cut + 1]
        if size := next((n for n in sizes if before.endswith(value[:n])), 0):
            parts[cut - 1] = before[:-size] + HIDDEN
        if size := next((n for n in sizes if after.startswith(value[-n:])), 0):
            parts[cut + 1] = HIDDEN + after[size:]
    return "".join(parts)


def _without_password(login: re.Match[str]) -> str:
    user, password, host = login["user"], login["password"], login["host"]
    is_example = not is_distinctive(password) and (password == user or host in _THIS_MACHINE)
    if is_example or is_placeholder(password) or _SHELL_SYNTAX.search(password):
        return login[0]
    return f"://{user}:{HIDDEN}@{host}"
