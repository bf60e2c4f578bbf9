"""One `git status`, read: the branch, the commit, and what differs from it."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

from msgspec import Struct

from tui_loop.repo.git import Git

DETACHED = "(detached)"  # in place of a branch's name
ARGUMENTS = (
    *("--no-optional-locks", "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind"),
    *("--no-renames", "--untracked-files=all", "--ignored=matching", "--ignore-submodules=none"),
)


class GitStatus(Struct):
    head: str = ""  # empty before the first commit
    branch: str = ""
    modified: list[str] = []
    deleted: list[str] = []
    untracked: list[str] = []
    ignored: list[str] = []
    dirty_submodules: list[str] = []
    conflicted: list[str] = []
    staged_new: list[str] = []  # in `modified` too
    staged_versions: dict[str, str] = {}  # "mode id", of files that have changed again since
    staged: bool = False
    # On a disk that ignores case (see `case.py`):
    renamed: dict[str, str] = {}  # new names by old ones; they are in `untracked` and `deleted` too
    spellings: dict[str, str] = {}  # git's by the disk's, where the difference is no rename

    @property
    def tracked_changes(self) -> list[str]:
        return self.modified + self.deleted


def covers(entries: Iterable[str], path: str) -> bool:
    """Return whether the path is one of these, or under one that ends in a slash."""
    return any(path == each or (each[-1:] == "/" and path.startswith(each)) for each in entries)


@cache
def own_output(root: Path) -> list[str]:
    """Return the files in this work tree that our own output goes to, relative to its root."""
    from tui_loop.process.outputs import output_files  # psutil costs start-up time

    inside = (Path(path) for path in output_files() if path.startswith(f"{root}/"))
    names = (path.relative_to(root) for path in inside)
    return sorted(str(name) for name in names if ".git" not in name.parts)


async def read(git: Git) -> GitStatus:
    return parse(await git.raw(*ARGUMENTS), own_output(git.root))


def parse(output: bytes, without: Collection[str] = ()) -> GitStatus:
    """Read what `ARGUMENTS` prints, as if the files in `without` had not changed."""
    status = GitStatus()
    for entry in os.fsdecode(output).split("\0"):
        kind, rest = entry[:1], entry[2:]
        if kind == "?" and rest not in without:
            status.untracked.append(rest)
        elif kind == "!":
            status.ignored.append(rest)
        elif kind == "u":
            status.conflicted.append(rest.split(" ", 9)[9])
        elif kind == "1":
            sides, submodule, _, mode, _, _, blob, path = rest.split(" ", 7)
            status.staged |= sides[0] != "." or sides[1] == "A"
            if path in without:
                continue
            if sides[0] in "AMT" and sides[1] != "." and submodule[0] != "S":
                status.staged_versions[path] = f"{mode} {blob}"
            if "A" in sides and submodule[0] != "S":
                status.staged_new.append(path)
            if submodule[0] == "S" and submodule[2:] != "..":
                status.dirty_submodules.append(path)
                if submodule[1] == "." and sides[0] == ".":
                    continue
            (status.deleted if "D" in sides else status.modified).append(path)
        elif rest.startswith("branch.oid ") and not rest.endswith("(initial)"):
            status.head = rest.removeprefix("branch.oid ")
        elif rest.startswith("branch.head "):
            status.branch = rest.removeprefix("branch.head ")
    return status
