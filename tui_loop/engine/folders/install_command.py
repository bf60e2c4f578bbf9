"""Which command installs the dependencies: the configured one, or ours for a new project."""

from __future__ import annotations

import asyncio
import fnmatch
import glob
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from itertools import chain
from pathlib import Path

from tui_loop.engine.run.run import Run
from tui_loop.repo import ignored_files, settings
from tui_loop.repo.git import Git
from tui_loop.toolchains.registry import PACKAGE_FOLDERS, is_manifest

# In the repository's own git config, so that later runs and other worktrees know it too:
# "true" or "false" once a person has answered, and "ask" for a project that began empty.
_AGREED = "tui-loop.install"
_NOT_INSTALLED = (
    "The project's dependencies were not installed. Pass --unattended, or give a 'setup' command "
    "in tui-loop.toml."
)


class Installer:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._began_empty = not _has_manifest(run.project)
        self._agreed: str | None = None  # "" if nothing is stored
        self._follows_a_session = False

    def follow_the_session(self) -> None:
        """Install from now on, since a session has added packages that the checks will need."""
        self._follows_a_session = True

    async def line(self, project: Path, checks: Callable[[], list[str]]) -> str | None:
        """Return the setup command. Ours for a new project needs a yes, or --unattended."""
        run = self._run
        if run.config.setup is not None or not _has_manifest(project):
            return run.config.setup
        if self._agreed is None:
            self._agreed = await run.git.setting(_AGREED) or ""
        if not self._agreed and self._began_empty:
            await self._store("ask")
        if not self._agreed and self._follows_a_session:
            self._agreed = "true"  # for this run
        if self._agreed not in ("true", "ask"):
            return None
        from tui_loop.checks.propose import setup_for

        line = setup_for(project, checks(), local_gems=True)
        if not line or self._agreed == "true" or run.config.unattended:
            return line
        await self._ask("The project now has a manifest.", line)
        if self._agreed == "ask":
            self._agreed = "false"  # for this run
            run.notice(_NOT_INSTALLED, "warning", summary=True, once=True)
        return line if self._agreed == "true" else None

    async def ask_ahead(self) -> None:
        """In a project with no code yet, ask now what its first manifest would ask hours later."""
        run, config = self._run, self._run.config
        if config.setup is not None or config.checks is not None or config.unattended:
            return
        if not (self._began_empty and run.questions.attended) or run.questions.start_is_over:
            return
        if await run.git.setting(_AGREED) not in ("true", "false"):
            await self._ask("The project has no manifest yet.")

    async def _ask(self, state: str, line: str = "") -> None:
        run = self._run
        answer = await run.questions.ask(
            "install",
            f"{state} Install its dependencies whenever they change?",
            default="no",
            wait=run.config.timeouts.approval,
            detail=line,
            syntax="bash",
            why=f"Installing runs the packages' code. 'git config {_AGREED} ask' asks again.",
        )
        if not answer.unanswered:
            await self._store(str(answer.option == "yes").lower())

    async def _store(self, value: str) -> None:
        self._agreed = value
        await settings.remember(self._run.git, _AGREED, value)


def _has_manifest(project: Path) -> bool:
    """Return whether there is a manifest at the top, or in a folder such as `backend`."""
    below = glob.iglob("*/*", root_dir=project)
    return any(map(is_manifest, chain(os.listdir(project), below)))


def holds_packages(path: str) -> bool:
    """Return whether this path is, or is in, a folder that packages are installed into."""
    return any(fnmatch.filter(path.split("/"), pattern) for pattern in PACKAGE_FOLDERS)


@asynccontextmanager
async def ignoring_new_folders(git: Git, project: Path) -> AsyncIterator[None]:
    """Make git ignore the folders of packages that the block makes, unless it does already."""
    before = _package_folders(project)
    yield
    new = {path: name for path, name in _package_folders(project).items() if path not in before}
    if new and git.exists:
        known = await asyncio.to_thread(ignored_files.ignored, str(project), list(new))
        ignored_files.exclude(git, sorted({f"{new[path]}/" for path in new if path not in known}))


def _package_folders(project: Path) -> dict[str, str]:
    """Return each such folder, at the top or one level down, with the pattern that it fits."""
    return {
        path: name
        for name in PACKAGE_FOLDERS
        for above in ("", "*/")
        for path in glob.glob(f"{above}{name}", root_dir=project)
    }
