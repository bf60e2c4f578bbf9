"""What differs between a commit and a version of its files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from tui_loop.repo.git import Git

DELETED = "0"  # the mode of a path that a tree does not have


@dataclass(frozen=True, slots=True)
class Changes:
    """Paths are relative to the repository's root."""

    added: list[str] = field(default_factory=list)
    modified: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    entries: Mapping[str, str] = field(default_factory=dict)  # each path's new "mode id"
    held: Mapping[str, str] = field(default_factory=dict)  # kept out of commits, and why
    submodules: list[str] = field(default_factory=list)  # with uncommitted work inside

    @property
    def paths(self) -> list[str]:
        return sorted(self.entries)


async def between(git: Git, old: str, new: str) -> Changes:
    """Return what differs between two commits or trees."""
    rows = await git.paths(
        "diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-renames", old, new
    )
    added, modified, deleted, entries = [], [], [], {}
    for facts, path in zip(rows[::2], rows[1::2], strict=True):
        _, mode, _, blob, kind = facts.split()
        if kind == "D":
            deleted.append(path)
            mode = DELETED
        elif kind == "A":
            added.append(path)
        else:
            modified.append(path)
        entries[path] = f"{mode} {blob}"
    return Changes(added, modified, deleted, entries)
