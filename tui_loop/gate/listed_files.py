"""The files that a command will list, so that `-exec` and `xargs` can be judged on real ones."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from tui_loop.gate.effects import UNKNOWN, Arg, Doubt
from tui_loop.gate.options import fixed, split
from tui_loop.gate.words import MOST_WORDS
from tui_loop.repo.git import project_environment

_MOST_ENTRIES = 200_000
_OR = "\0"  # between the patterns of a -name that stands for several
_BARE = ("-print", "-print0", "-prune", "-empty", "-quit", "-depth", "-executable", "-ls", "-xdev")
_LOGIC = ("(", ")", "!", "-not", "-o", "-or", "-a", "-and")
_VALUED = (
    *("-name", "-iname", "-path", "-ipath", "-regex", "-type", "-maxdepth", "-mindepth", "-size"),
    *("-mtime", "-mmin", "-newer", "-perm", "-printf"),
)
_PRINTS_COMMITS = re.compile(
    r"git (merge-base|rev-list|log --format=%[Hh])( -?[0-9]+| \w[\w@/.~^-]*)*"
)


@dataclass(slots=True)
class Find:
    starts: list[Arg] = field(default_factory=list)
    tests: list[tuple[str, str]] = field(default_factory=list)
    commands: list[list[Arg]] = field(default_factory=list)

    @classmethod
    def parse(cls, words: list[Arg]) -> Find:
        find, rest = cls(), list(reversed(words))
        while rest and not rest[-1].startswith("-") and rest[-1] not in _LOGIC:
            find.starts.append(rest.pop())
        find.starts = find.starts or [Arg(".")]
        while rest:
            word = fixed(rest.pop())
            if word in _VALUED and rest:
                find.tests.append((word, fixed(rest.pop())))
                continue
            if word == "-exec":
                command: list[Arg] = []
                while rest and rest[-1] != ";" and [*command[-1:], rest[-1]] != ["{}", "+"]:
                    command.append(fixed(rest.pop()))
                find.commands.append(command)
                del rest[-1:]
            elif word == "-delete":
                find.commands.append([Arg("rm"), Arg("{}")])
            elif word not in (*_BARE, *_LOGIC):
                raise Doubt(f"has the argument {word}")
            find.tests.append((word, ""))
        return find

    @property
    def prints_names(self) -> bool:
        return not self.commands and not any(name in ("-ls", "-printf") for name, _ in self.tests)

    def found(self, cwd: str) -> list[Arg]:
        """Return the files that the command will find, and perhaps more, but never fewer.

        A test that is not understood lets every file through.
        """
        if any(UNKNOWN in start for start in self.starts):
            return [Arg(UNKNOWN)]
        tests, found = self._required_tests(), list[Arg]()
        for count, (path, is_folder) in enumerate(self._entries(cwd)):
            if count > _MOST_ENTRIES or len(found) > MOST_WORDS:
                return [Arg(UNKNOWN)]
            if all(
                any(_holds(test, value, path, is_folder) for value in values) != negated
                for negated, test, values in tests
            ):
                found.append(Arg(path))
                found[-1].globbed = True
        return found

    def _required_tests(self) -> list[tuple[bool, str, list[str]]]:
        """Return the tests that every file must pass before anything is done with it."""
        given = _with_choices_joined(self.tests)
        if {"-o", "-or", "("} & {name for name, _ in given}:
            return []
        tests, negated = [], False
        for name, value in given:
            if name in ("-exec", "-delete", "-print", "-print0"):
                break
            plain = name in ("-name", "-path") and not re.search(r"[\[\\?]", value)
            if plain or (name, value, negated) == ("-type", "d", False):
                tests.append((negated, name, value.split(_OR)))
            elif (name, value, negated) == ("-type", "f", False):
                tests.append((True, name, ["d"]))
            negated = not negated if name in ("!", "-not") else False
        return tests

    def _entries(self, cwd: str) -> Iterator[tuple[str, bool]]:
        for start in self.starts:
            top = os.path.join(cwd, start)
            yield start, os.path.isdir(top) and not os.path.islink(top)
            for folder, folders, files in os.walk(top):
                shown = start + folder[len(top) :]
                for name in folders:
                    yield os.path.join(shown, name), not os.path.islink(f"{folder}/{name}")
                yield from ((os.path.join(shown, name), False) for name in files)


def _with_choices_joined(tests: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return the tests with `( -name A -o -name B )` joined into one.

    Alone, it needs no brackets.
    """
    letters = {"(": "(", ")": ")", "-name": "n", "-o": "o"}
    shape = "".join(letters.get(name, ".") for name, _ in tests)
    if not (choice := re.search(r"\(n(on)+\)|^n(on)+$", shape)):
        return tests
    start, end = choice.span()
    patterns = _OR.join(value for name, value in tests[start:end] if name == "-name")
    return [*tests[:start], ("-name", patterns), *tests[end:]]


def only_filters(words: list[Arg]) -> bool:
    """Return whether the command prints some of its input lines, whole, and nothing else."""
    pattern = r"sort( -[ru])?|uniq|(head|tail)( -(n ?)?[0-9]+)?|grep( -[viEF]+)? [^\s-]\S*"
    plain = not any(word.globbed or UNKNOWN in word or " " in word for word in words)
    return plain and bool(re.fullmatch(pattern, " ".join(words)))


def _searched_by_grep(words: list[Arg], cwd: str) -> list[Arg]:
    """Return the files that `grep -rl` searches, since it can name no others."""
    given = split(words, "EFIilnrw", "include=")
    starts, kinds = given.operands[1:], given.values("--include")
    if not (given.has("-r") and given.has("-l") and starts) or "-" in starts:
        return [Arg(UNKNOWN)]
    fixed(given.operands[0])
    # Some greps match --include against the whole path, and some not against a named file.
    by_ending = all(re.fullmatch(r"\*\.\w+", kind) for kind in kinds)
    tests = [("-type", "f")]
    if kinds and by_ending and all(os.path.isdir(os.path.join(cwd, s)) for s in starts):
        tests.append(("-name", _OR.join(kinds)))
    return Find(starts, tests).found(cwd)


def names_printed(words: list[Arg], cwd: str) -> list[Arg]:
    """Return the files that `find`, `grep -rl` or `git ls-files` may pass to another command."""
    if _PRINTS_COMMITS.fullmatch(" ".join(words)):
        return [Arg("0" * 40)]  # one commit's id is as good as another's
    if words[:1] == ["grep"]:
        try:
            return _searched_by_grep(words[1:], cwd)
        except Doubt:
            return [Arg(UNKNOWN)]
    if words[:1] == ["find"] and (find := Find.parse(words[1:])).prints_names:
        return find.found(cwd)
    patterns = [word for word in words[2:] if word not in ("--", "-z")]
    if words[:2] != ["git", "ls-files"] or any(w[:1] == "-" or UNKNOWN in w for w in patterns):
        return [Arg(UNKNOWN)]
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--", *patterns]
    try:
        listed = subprocess.run(
            command, cwd=cwd, env=project_environment(), capture_output=True, timeout=20, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return [Arg(UNKNOWN)]
    names = [Arg(name) for name in os.fsdecode(listed.stdout).split("\0")[:-1]]
    for name in names:
        name.globbed = True
    return names if len(names) <= MOST_WORDS else [Arg(UNKNOWN)]


def _holds(test: str, value: str, path: str, is_folder: bool) -> bool:
    if test == "-type":
        return is_folder
    return fnmatchcase(path if test == "-path" else os.path.basename(path.rstrip("/")), value)
