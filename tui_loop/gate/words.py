"""Expanding a word as the shell would: variables, braces, `~` and file name patterns."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from tui_loop.files import is_repository_root
from tui_loop.gate.effects import UNKNOWN, Arg
from tui_loop.gate.nodes import Command, Compound, Node, Redirect, Unclear, Word, WordPart

MOST_WORDS = 5000
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_RANGE = re.compile(r"\{([0-9])\.\.([1-9][0-9]?)\}")
_TOP = ["git", "rev-parse", "--show-toplevel"]
_SPECIAL = "*?[]{},~=."
# Quoted special characters are held as surrogates, which the parser lets into no line.
_HIDE = {ord(character): 0xD800 + ord(character) for character in _SPECIAL}
_SHOW = {hidden: plain for plain, hidden in _HIDE.items()}
_QUOTES = "\ud800"  # where a pair of quotes stood: enough to stop `~` from expanding


def expand(word: Word, cwd: str, variables: Mapping[str, str]) -> list[Arg]:
    text = "".join(_text(part, cwd, variables) for part in word.parts)
    if UNKNOWN in text:
        return [Arg(UNKNOWN)]
    if "{" in text and any(part.variable for part in word.parts):
        return [Arg(UNKNOWN)]  # braces expand first, and can change the variable's name
    args = []
    for each in _unbraced(text):
        each = _with_home(each, variables)
        if UNKNOWN in each:
            return [Arg(UNKNOWN)]
        args += _matches(each.replace(_QUOTES, ""), cwd)
    if len(args) > MOST_WORDS:
        return [Arg(UNKNOWN)]
    for arg in args:
        arg.end = word.end
    return args


def value_of(word: Word, cwd: str, variables: Mapping[str, str]) -> str:
    """Return the value that an assignment stores. Neither braces nor patterns expand there."""
    text = "".join(_text(part, cwd, variables) for part in word.parts)
    return UNKNOWN if UNKNOWN in text or "~" in text else _shown(text)


def _text(part: WordPart, cwd: str, variables: Mapping[str, str]) -> str:
    if part.as_file:
        return "/dev/stdin"
    if part.output_of:
        value = _output(part.output_of, cwd)
    elif part.variable:
        value = cwd if part.variable == "PWD" else variables.get(part.variable, UNKNOWN)
    else:
        return _QUOTES + part.text.translate(_HIDE) if part.quoted else part.text
    # Unquoted, bash would split and match it, and zsh would not.
    plain = part.quoted or re.fullmatch(r"[^\s*?\[\\]+", value)
    return _QUOTES + value.translate(_HIDE) if plain else UNKNOWN


def _output(node: Node, cwd: str) -> str:
    match node:
        case Compound(";", (Command([], [Word(source="pwd")], []),)):
            return cwd
        case Compound(";", (Command([], words, []),)) if [w.source for w in words] == _TOP:
            here = Path(os.path.realpath(cwd))
            tops = filter(is_repository_root, (here, *here.parents))
            return UNKNOWN if ".git" in here.parts else str(next(tops, UNKNOWN))
        case Compound(";", (Command([], [Word(source="cat")], [Redirect("<<", _, str(text))]),)):
            return text.rstrip("\n")
    return UNKNOWN


def _shown(text: str) -> str:
    return text.replace(_QUOTES, "").translate(_SHOW)


def _unbraced(text: str) -> Iterator[str]:
    if "{" not in text or not re.search(r",|\.\.", text[text.find("{") : text.rfind("}") + 1]):
        yield text
        return
    if (ends := _RANGE.fullmatch(text)) and int(ends[1]) < int(ends[2]):
        yield from map(str, range(int(ends[1]), int(ends[2]) + 1))
        return
    pieces = _BRACES.split(text)
    choices = [piece.split(",") for piece in pieces[1::2]]
    simple = not re.search("[{}]", "".join(pieces[::2])) and all(map(all, choices))
    if not simple or len(choices) > 3 or text.count(",") > 40:
        raise Unclear(f"the braces in `{_shown(text)[:24]}`")
    texts = pieces[:1]
    for options, after in zip(choices, pieces[2::2], strict=True):
        texts = [before + option + after for before in texts for option in options]
    yield from texts


def _with_home(text: str, variables: Mapping[str, str]) -> str:
    if text == "~" or text.startswith("~/"):
        return variables.get("HOME", UNKNOWN).translate(_HIDE) + text[1:]
    # ~user, a=~/x, and zsh's =program
    return UNKNOWN if re.match(r"~|\w+\+?=(.*:)?~|=[^=]", text, re.DOTALL) else text


def _matches(pattern: str, cwd: str) -> list[Arg]:
    """Return the files that the pattern matches: never fewer than any shell would match."""
    if not re.search(r"[*?]|\[.*\]", pattern, re.DOTALL):
        return [Arg(_shown(pattern))]
    if re.search(r"\[[^\]]*[\[/]", pattern):  # [[:alpha:]], or a slash within brackets
        return [Arg(UNKNOWN)]
    names = pattern.split("/")
    paths = [""]
    for number, name in enumerate(names, 1):
        slash = "/" if number < len(names) else ""
        if name.startswith("***"):
            return [Arg(UNKNOWN)]
        deeper = _folders_under(cwd, paths) if name == "**" and slash else []
        paths = [path + each + slash for path in paths for each in _names(cwd, path, name)]
        paths += deeper
        if len(paths) > MOST_WORDS:
            return [Arg(UNKNOWN)]
    found = {path for path in paths if os.path.lexists(os.path.join(cwd, path))}
    args = [Arg(path) for path in sorted(found) or [_shown(pattern)]]
    for arg in args:
        arg.globbed = True
    return args


def _names(cwd: str, folder: str, pattern: str) -> list[str]:
    if not re.search(r"[*?]|\[.*\]", pattern, re.DOTALL):
        return [_shown(pattern)]
    try:
        names = os.listdir(os.path.join(cwd, folder))
    except OSError:
        return []
    dotted = _shown(pattern).startswith(".")
    # What a range such as [a-z] holds depends on the locale, so from there on anything matches.
    loose = re.sub(r"\[.*\]", "*", pattern, flags=re.DOTALL).translate({ord("["): "[[]"})
    loose = re.sub("[\ud800-\ud8ff]", lambda hidden: f"[{_shown(hidden[0])}]", loose)
    names = [*names, ".", ".."] if dotted else [n for n in names if not n.startswith(".")]
    return [name for name in names if fnmatchcase(name, loose)]


def _folders_under(cwd: str, tops: list[str]) -> list[str]:
    """Return these folders and all below them, which is what `**/` means to zsh."""
    folders = list(tops)
    for folder in folders:
        for name in _names(cwd, folder, "*") if len(folders) <= MOST_WORDS else ():
            path = os.path.join(cwd, folder, name)
            if os.path.isdir(path) and not os.path.islink(path):
                folders.append(f"{folder}{name}/")
    return folders
