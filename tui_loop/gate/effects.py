"""What a shell line would do, in the terms that the policy judges."""

from __future__ import annotations

import os
import shlex
from dataclasses import dataclass, field
from typing import Literal

UNKNOWN = "\0"  # stands for a word that is not known until the line runs; no real one holds it

# list: names only. search, copy and move take in all that is under the path; so does a removal,
# which counts as a move. work: what one of the project's tools is pointed at.
Use = Literal["list", "read", "search", "copy", "work", "edit", "move"]


class Arg(str):
    """A word as a program receives it."""

    globbed = False  # one of a pattern's matches, whose number and order may yet change
    end: int | None = None  # where it ends in the line, unless it is inside a quoted line


@dataclass(frozen=True, slots=True)
class Access:
    use: Use
    path: str  # absolute, with its links and its `..` as written


@dataclass(slots=True)
class ShellStep:
    """One command of a line."""

    words: list[Arg]
    cwd: str
    source: str = ""
    settings: list[str] = field(default_factory=list)  # NAME=value, where that can change what runs
    doubt: str = ""  # why it needs a rule or a person; empty for an everyday command
    blind: bool = False  # it opens files that cannot be named beforehand
    accesses: list[Access] = field(default_factory=list)
    removes: list[str] = field(default_factory=list)  # absolute paths
    removes_folders: bool = False
    # For a search: where in the line an option can go, and its form for a file and for a folder.
    exclusion: tuple[int, str, str] | None = None

    def uses(self, use: Use, *paths: str) -> None:
        for path in paths:
            if UNKNOWN in path:
                self.blind = True
            elif path != "-":
                self.accesses.append(Access(use, os.path.join(self.cwd, path)))

    @property
    def text(self) -> str:
        return " ".join([*self.settings, *map(shlex.quote, self.words)])


class Doubt(Exception):
    """The command is not an everyday one."""


@dataclass(slots=True)
class Effects:
    steps: list[ShellStep] = field(default_factory=list)
    redirects: list[Access] = field(default_factory=list)
    unclear: str = ""  # why the steps may not be all
    takes_names: bool = False  # it makes commands out of the names of the files that it finds

    @property
    def makes_files(self) -> bool:
        accesses = [*self.redirects, *(each for step in self.steps for each in step.accesses)]
        return any(each.use == "edit" and not os.path.lexists(each.path) for each in accesses)
