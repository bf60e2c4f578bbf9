"""The files that a command will list, so that `-exec` and `xargs` can be judged on real ones."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from tui_loop.gate.effects import UNKNOWN, Arg, Doubt
from tui_loop.gate.options import fixed
from tui_loop.gate.words import MOST_WORDS
from tui_loop.repo.git import project_environment

_MOST_ENTRIES = 200_000
_BARE = ("-print", "-print0", "-prune", "-empty", "-quit", "-depth", "-executable", "-ls", "-xdev")
_LOGIC = ("(", ")", "!", "-not", "-o", "-or", "-a", "-and")
_VALUED = (
    *("-name", "-iname", "-path", "-ipath", "-regex", "-type", "-maxdepth", "-mindepth", "-size"),
    *("-mtime", "-mmin", "-newer", "-perm", "-printf"),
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
        """Never fewer than it will find: a test that is not understood lets everything by."""
        if any(UNKNOWN in start for start in self.starts):
            return [Arg(UNKNOWN)]
        tests, found = self._certain(), list[Arg]()
        for count, (path, is_folder) in enumerate(self._entries(cwd)):
            if count > _MOST_ENTRIES or len(found) > MOST_WORDS:
                return [Arg(UNKNOWN)]
            if all(
                _holds(test, value, path, is_folder) != negated for negated, test, value in tests
            ):
                found.append(Arg(path))
                found[-1].globbed = True
        return found

    def _certain(self) -> list[tuple[bool, str, str]]:
        """The tests that every file must pass before anything is done with it."""
        names = [name for name, _ in self.tests]
        if {"-o", "-or", "("} & set(names):
            return []
        tests, negated = [], False
        for name, value in self.tests:
            if name in ("-exec", "-delete", "-print", "-print0"):
                break
            plain = name in ("-name", "-path") and not re.search(r"[\[\\?]", value)
            if plain or (name, value, negated) == ("-type", "d", False):
                tests.append((negated, name, value))
            elif (name, value, negated) == ("-type", "f", False):
                tests.append((True, name, "d"))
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


def names_printed(words: list[Arg], cwd: str) -> list[Arg]:
    """The files that `find` or `git ls-files` will name, for a command that takes them in."""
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
