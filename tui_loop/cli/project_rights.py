"""The rights that a project's files ask for, and whether the person has given them."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import msgspec

from tui_loop.cli.context import Context
from tui_loop.config import load, project_files
from tui_loop.config.rights import Right
from tui_loop.errors import SetupFault, Stop
from tui_loop.files import is_repository_root
from tui_loop.records import settings_files
from tui_loop.records.settings_files import HINT, RightsByFile, SettingsFile
from tui_loop.repo import push_answers
from tui_loop.repo.git import Git
from tui_loop.text import clean, listing

_NO_SANDBOX = ("sandbox.enabled", "sandbox.confine_checks", "sandbox.unconfined_steps")


@dataclass(slots=True)
class ProjectRights:
    context: Context  # without the settings that are overruled
    git: Git | None = None
    overruled: list[str] = field(default_factory=list)  # keys that the person's own word beats
    in_effect: RightsByFile = field(default_factory=dict)
    unaccepted: RightsByFile = field(default_factory=dict)

    @classmethod
    async def of(
        cls,
        context: Context,
        more_agents: Iterable[str] = (),
        more_files: Iterable[SettingsFile] = (),
    ) -> ProjectRights:
        """Read our own files, those of the configured agents and `more_agents`, and `more_files`.

        The files of any other agent are looked at before its first session.
        """
        project, config = context.persons_project, context.config
        found = cls(context, overruled=load.overruled(project, context.args.settings))
        root = next(filter(is_repository_root, (project, *project.parents)), project)
        agents = ["claude", *project_files.configured_agents(config), *more_agents]
        ours = [SettingsFile.of(*each) for each in project_files.own_readers(project, config)]
        readers = project_files.agents_readers(project, root, config, agents)
        files = [*(SettingsFile.of(*each) for each in readers), *more_files]
        if not any(file.rights for file in (*ours, *files)):
            return found
        git = found.git = await Git.find_or_do_without(project)
        for file in ours:
            if file.path.name == load.PROJECT_FILE:
                await found._overrule(git, file)
        files[:0] = map(found._without_overruled, ours)
        found.in_effect = settings_files.by_name(files, git.root)
        found.unaccepted = await settings_files.unaccepted(git, files, git.root)
        return found

    def _without_overruled(self, file: SettingsFile) -> SettingsFile:
        return replace(
            file, rights=[each for each in file.rights if each.key not in self.overruled]
        )

    async def _overrule(self, git: Git, file: SettingsFile) -> None:
        """Keep the sandbox that the person counts on, and their answer "no" to pushing.

        Neither sets those very keys, so a line that they wrote in this clone is the later word.
        """
        context, settings = self.context, self.context.args.settings
        disputed: list[str] = []
        persons = load.persons_settings(context.persons_project, settings)
        if persons.get("unattended") or persons.get("sandbox", {}).get("enabled"):
            disputed += _NO_SANDBOX
        if Right("push", "true") in file.rights and await push_answers.has_refused(git):
            disputed.append("push")
        among = [right for right in file.rights if right.key in disputed]
        if not (keys := [right.key for right in await file.foreign(among)]):
            return
        self.overruled = list(dict.fromkeys([*self.overruled, *keys]))
        strict = load.load(context.persons_project, settings, ignoring=keys)
        push = context.config.push if context.own_branch else strict.push  # as --pr asks
        config = msgspec.structs.replace(context.config, sandbox=strict.sandbox, push=push)
        self.context = replace(context, config=config)

    def describe(self) -> str:
        return settings_files.describe(self.unaccepted)

    def ask(self) -> None:
        """Ask at the terminal about the unaccepted settings. Raises SetupFault without a yes."""
        from tui_loop.ui.terminal import fitted, is_ours

        if not (is_ours() and sys.stderr.isatty()):
            in_a_script = "In a script, run 'tui-loop trust --yes'."
            raise SetupFault(f"{self.describe()}\nNothing was run. {HINT} {in_a_script}")
        listed = fitted(self.describe(), sys.stderr)
        print(f"{listed}\nAccept them? [y/N] ", end="", file=sys.stderr, flush=True)
        with suppress(EOFError):
            if input().strip().lower() in ("y", "yes"):
                return
        raise SetupFault("Nothing was run. Take those settings out, or accept them.")

    async def accept(self, git: Git) -> None:
        await settings_files.accept(git, self.in_effect)


def require_trust(context: Context, more_files: Iterable[SettingsFile] = ()) -> ProjectRights:
    """Return the project's rights, when the person has accepted all. Call it before any program."""
    found = asyncio.run(ProjectRights.of(context, more_files=more_files))
    if found.git and found.unaccepted:
        found.ask()
        asyncio.run(found.accept(found.git))
    return found


def warn_if_untrusted(context: Context, more_files: Iterable[SettingsFile] = ()) -> None:
    """Say, for a dry run, that the real one would first need the person's trust."""
    with suppress(Stop):  # a dry run needs no working git
        found = asyncio.run(ProjectRights.of(context, more_files=more_files))
        if names := clean(listing(list(found.unaccepted))):
            text = f"Settings in {names} need your trust before anything runs.\n{HINT}"
            print(f"warning: {text}", file=sys.stderr)
