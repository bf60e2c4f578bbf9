"""The rights that a project's files ask for, and whether the person has given them."""

from __future__ import annotations

import asyncio
import os
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from tui_loop.cli.context import Context
from tui_loop.config import load, project_files, rights
from tui_loop.config.rights import Right
from tui_loop.errors import BadInput, SetupFault
from tui_loop.records import trusted
from tui_loop.repo import origins, push_answers
from tui_loop.repo.git import Git
from tui_loop.text import visible

HINT = "Run 'tui-loop trust' to read and accept them."
_PUSH = Right("push", "true")
_NO_SANDBOX = (Right("sandbox.enabled", "false"), Right("sandbox.confine_checks", "false"))


@dataclass(frozen=True, slots=True)
class _File:
    path: Path
    read: project_files.Reader
    rights: list[Right]

    def rights_of(self, version: bytes) -> set[Right] | None:
        with tempfile.NamedTemporaryFile() as copy:
            copy.write(version)
            copy.flush()
            try:
                return set(rights.rights_in(self.read(Path(copy.name))))
            except BadInput:
                return None

    async def foreign(self, among: list[Right], seen_in: str = "") -> list[Right]:
        """Return those of these rights that came from elsewhere, and not with `seen_in`."""
        # A link may lead into a submodule, which is a repository of its own.
        git = await Git.find(self.path.resolve().parent) if among else None
        if git is None or (path := git.inside(self.path)) is None:
            return []
        found = await origins.from_elsewhere(git, path, set(among), self.rights_of)
        if found and seen_in and (version := await origins.version_in(git, seen_in, path)):
            found -= self.rights_of(version) or set()
        return [right for right in among if right in found]


@dataclass(slots=True)
class ProjectRights:
    context: Context  # without the settings that are overruled
    git: Git | None = None
    overruled: list[str] = field(default_factory=list)  # keys that the person's own word beats
    in_effect: dict[str, list[Right]] = field(default_factory=dict)  # by file
    unaccepted: dict[str, list[Right]] = field(default_factory=dict)

    @classmethod
    async def of(cls, context: Context) -> ProjectRights:
        project = context.persons_project
        found = cls(context, overruled=load.overruled(project, context.args.settings))
        files = [
            _File(path, read, rights.rights_in(read(path)))
            for path, read in project_files.readers(project, context.config).items()
        ]
        if any(file.rights for file in files):
            found.git = await Git.find(project)
        if found.git is None:
            return found
        stored = await trusted.load(found.git)
        for file in files:
            if file.path.name == load.PROJECT_FILE:
                await found._overrule(found.git, file)
            name = os.path.relpath(file.path, found.git.root)
            is_ours = file.path.parent.name != ".claude"
            wanted = [r for r in file.rights if not (is_ours and r.key in found.overruled)]
            new = [right for right in wanted if str(right) not in stored.accepted.get(name, [])]
            if wanted:
                found.in_effect[name] = wanted
            if foreign := await file.foreign(new, stored.earlier_commit):
                found.unaccepted[name] = foreign
        return found

    async def _overrule(self, git: Git, file: _File) -> None:
        """Keep the sandbox that the person counts on, and their answer "no" to pushing.

        Neither sets those very keys, so a line that they wrote in this clone is the later word.
        """
        context, settings = self.context, self.context.args.settings
        disputed: list[Right] = []
        persons = load.persons_settings(context.persons_project, settings)
        if persons.get("unattended") or persons.get("sandbox", {}).get("enabled"):
            disputed += _NO_SANDBOX
        if _PUSH in file.rights and await push_answers.has_refused(git):
            disputed.append(_PUSH)
        among = [right for right in file.rights if right in disputed]
        if not (keys := [right.key for right in await file.foreign(among)]):
            return
        self.overruled = list(dict.fromkeys([*self.overruled, *keys]))
        strict = load.load(context.persons_project, settings, ignoring=keys)
        push = context.config.push if context.own_branch else strict.push  # as --pr asks
        config = msgspec.structs.replace(context.config, sandbox=strict.sandbox, push=push)
        self.context = replace(context, config=config)

    def describe(self) -> str:
        lines = ["These settings came with a clone or a pull, and you have not accepted them."]
        for name, listed in self.unaccepted.items():
            lines.append(f"{name}:")
            for right in listed:
                lines += [f"  {right}", f"      {rights.effect_of(right)}"]
        return "\n".join(visible(line).replace("\n", r"\n") for line in lines)

    def ask(self) -> None:
        """Ask at the terminal about the unaccepted settings. Raises SetupFault without a yes."""
        from tui_loop.ui.terminal import is_ours

        if not (is_ours() and sys.stderr.isatty()):
            raise SetupFault(f"{self.describe()}\nNothing was run. {HINT} In a script, add --yes.")
        print(f"{self.describe()}\nAccept them? [y/N] ", end="", file=sys.stderr, flush=True)
        with suppress(EOFError):
            if input().strip().lower() in ("y", "yes"):
                return
        raise SetupFault("Nothing was run. Take those settings out, or accept them.")

    async def accept(self, git: Git) -> None:
        lines = {name: list(map(str, listed)) for name, listed in self.in_effect.items()}
        await trusted.accept(git, lines)


def require_trust(context: Context) -> ProjectRights:
    """Return the project's rights, when the person has accepted all. Call it before any program."""
    found = asyncio.run(ProjectRights.of(context))
    if found.git and found.unaccepted:
        found.ask()
        asyncio.run(found.accept(found.git))
    return found
