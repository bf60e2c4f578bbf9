"""A project's file of settings: the rights that it asks for, and which came from elsewhere."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tui_loop.config import rights
from tui_loop.config.project_files import Reader
from tui_loop.config.rights import Right
from tui_loop.errors import BadInput
from tui_loop.records import trusted
from tui_loop.repo import origins
from tui_loop.repo.git import Git
from tui_loop.text import visible

HINT = "Run 'tui-loop trust' to read and accept them."
RightsByFile = dict[str, list[Right]]  # a file's name is its path from the repository's root


@dataclass(frozen=True, slots=True)
class SettingsFile:
    path: Path
    read: Reader
    rights: list[Right]

    @classmethod
    def of(cls, path: Path, read: Reader) -> SettingsFile:
        return cls(path, read, rights.rights_in(read(path)))

    def rights_of(self, version: bytes) -> set[Right] | None:
        with tempfile.NamedTemporaryFile(suffix=self.path.suffix) as copy:
            copy.write(version)
            copy.flush()
            try:
                return set(rights.rights_in(self.read(Path(copy.name))))
            except BadInput:
                return None

    async def foreign(self, among: list[Right], seen_in: str = "") -> list[Right]:
        """Return those of these rights that came from elsewhere, and not with `seen_in`."""
        if not among:
            return []
        # A link may lead into a submodule, which is a repository of its own.
        git = await Git.find(self.path.resolve().parent)
        was_unpacked = await origins.was_unpacked(git, self.path)
        if git is None or (path := git.inside(self.path)) is None:
            return among if was_unpacked else []
        found = set(among)
        if not was_unpacked:
            found = await origins.from_elsewhere(git, path, found, self.rights_of)
        if found and seen_in and (version := await origins.version_in(git, seen_in, path)):
            found -= self.rights_of(version) or set()
        return [right for right in among if right in found]


def by_name(files: Iterable[SettingsFile], root: Path) -> RightsByFile:
    found: RightsByFile = {}
    for file in files:
        if file.rights:
            found.setdefault(os.path.relpath(file.path, root), []).extend(file.rights)
    return found


async def unaccepted(git: Git, files: Iterable[SettingsFile], root: Path) -> RightsByFile:
    """Return the rights that wait for the person's yes. The files are in the work tree `root`."""
    stored = await trusted.load(git)
    waiting = []
    for file in files:
        accepted = stored.accepted.get(os.path.relpath(file.path, root), [])
        new = [right for right in file.rights if str(right) not in accepted]
        foreign = await file.foreign(new, stored.earlier_commit)
        waiting.append(SettingsFile(file.path, file.read, foreign))
    return by_name(waiting, root)


async def accept(git: Git, given: RightsByFile) -> None:
    await trusted.accept(git, {name: list(map(str, listed)) for name, listed in given.items()})


def describe(waiting: RightsByFile) -> str:
    lines = ["These settings came with a clone, a pull or an archive, so they need your trust."]
    for name, listed in waiting.items():
        lines.append(f"{name}:")
        for right in listed:
            lines += [f"  {right}", f"      {rights.effect_of(right)}"]
    return "\n".join(visible(line).replace("\n", r"\n") for line in lines)
