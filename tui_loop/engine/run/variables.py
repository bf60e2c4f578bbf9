"""Which of the person's variables the project's code gets, in checks and in git's hooks."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from tui_loop.agents.environment import check_environment
from tui_loop.config.model import Config
from tui_loop.engine.run.scratch import ScratchFolders
from tui_loop.repo import settings
from tui_loop.repo.git import Git, project_environment
from tui_loop.repo.hooks import hook_options

KEPT, REFUSED = "tui-loop.keep", "tui-loop.withhold"  # the answers, in git's config
_OF_THE_SHELL = ("_", "PWD", "OLDPWD", "SHLVL")


def withheld(config: Config) -> list[str]:
    """Return the names of the person's variables that checks and hooks do not get."""
    given = check_environment(config)
    return sorted(name for name in project_environment() if name not in (*given, *_OF_THE_SHELL))


def withheld_from_hooks(config: Config, env: Mapping[str, str]) -> list[str]:
    """Return those of git's variables that its hooks lose. One that we have set stays."""
    return [name for name in withheld(config) if env.get(name) == os.environ[name]]


class Variables:
    def __init__(
        self,
        config: Callable[[], Config],
        change: Callable[[list[str]], None],
        git: Git,
        scratch: ScratchFolders,
    ) -> None:
        """`change` replaces the run's `env.keep`."""
        self._config = config
        self._change = change
        self._git = git
        self._scratch = scratch
        self._refused: list[str] = []

    async def start(self) -> None:
        """Load the person's earlier answers. From now on, hooks get only the list."""
        Git.with_plain_hooks = self._with_plain_hooks
        if self._git.exists and withheld(self._config()):
            stored = await settings.all_matching(self._git, "^tui-loop[.](keep|withhold)$")
            self._refused = stored.get(REFUSED, [])
            self._keep(stored.get(KEPT, []))

    def close(self) -> None:
        Git.with_plain_hooks = None

    @property
    def undecided(self) -> list[str]:
        """The withheld variables that the person has not been asked about."""
        return [name for name in withheld(self._config()) if name not in self._refused]

    def _keep(self, names: Sequence[str]) -> None:
        if names:
            self._change([*self._config().env.keep, *names])

    @contextmanager
    def trying(self, names: Sequence[str]) -> Iterator[None]:
        """Pass these variables on too, until the block ends."""
        before = self._config().env.keep
        self._keep(names)
        try:
            yield
        finally:
            self._change(before)

    async def remember(self, names: Sequence[str], *, is_yes: bool) -> None:
        if is_yes:
            self._keep(names)
        else:
            self._refused += names
        for name in names:
            await settings.add(self._git, KEPT if is_yes else REFUSED, name)

    async def _with_plain_hooks(
        self, git: Git, args: Sequence[str], env: Mapping[str, str]
    ) -> list[str]:
        """Return git's arguments for hooks that no sandbox confines. git keeps its variables."""
        if not git.has_hooks() or not (names := withheld_from_hooks(self._config(), env)):
            return list(args)
        start = [shutil.which("env") or "env", *(word for name in names for word in ("-u", name))]
        folder = self._scratch.of(self._git.root / "plain-hooks").folder
        return await hook_options(git, args, folder, lambda argv: [*start, *argv])
