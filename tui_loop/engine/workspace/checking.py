"""Which checks a workspace has, and the setup that they need before they can run."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from tui_loop.checks.detect import detect, missing_program
from tui_loop.checks.purpose import purpose_of
from tui_loop.checks.select import Selector, is_pytest
from tui_loop.engine.run.run import Run
from tui_loop.engine.run.sandboxing import SETTINGS_HINT
from tui_loop.engine.turn.request import WaitListener
from tui_loop.engine.workspace.commands import CommandRunner
from tui_loop.engine.workspace.failure import Failure
from tui_loop.engine.workspace.installing import Installer
from tui_loop.engine.workspace.remembering import CheckMemory
from tui_loop.errors import SetupFault
from tui_loop.repo import contents
from tui_loop.repo.backups import signature
from tui_loop.repo.git import Git
from tui_loop.repo.tree import Changes
from tui_loop.toolchains.registry import is_manifest

_NONE_YET = (
    "This project has no checks yet. Each task looks for them again, and until one is found, work "
    'is committed UNCHECKED. To name your own, add checks = ["..."] to tui-loop.toml.'
)
_UNCHECKED = (
    "UNCHECKED: this project has no checks, so work is committed untested. Add "
    'checks = ["..."] to tui-loop.toml.'
)


class Checks(CommandRunner):
    def __init__(
        self, run: Run, project: Path, git: Git, env: Mapping[str, str], waits: WaitListener
    ) -> None:
        super().__init__(run, project, git, env)
        self.fixed = detect(project, run.config).checks
        self.memory = CheckMemory(run, project, git)
        self._selector = Selector(project)
        self._installer = Installer(run, project, waits)
        self.setups_run = 0
        self._set_up_for: dict[str, str] | None = None

    @property
    def commands(self) -> list[str]:
        """The checks fixed before the session, and any that it added. It can remove none."""
        return list(self._current().values())

    def _current(self) -> dict[str, str]:
        if self.run.config.checks is not None:
            return self.fixed
        return self.fixed | detect(self.project, self.run.config).checks

    def adopt(self) -> None:
        """Add the checks that a new commit brought to the fixed ones.

        None is dropped during a run.
        """
        if self.run.config.checks is not None:
            return
        found = detect(self.project, self.run.config).checks
        for line in (line for name, line in self.fixed.items() if name not in found):
            text = f"`{line}` is no longer detected. This run keeps it; the next one will not."
            self.run.notice(text, "warning", summary=True, once=True)
        self.fixed = self.fixed | found

    @property
    def awaits_a_project(self) -> bool:
        """Whether there is a setup command and no manifest yet, so that no check can work."""
        return bool(self.run.config.setup) and not self._manifests([])

    async def prepare(self) -> None:
        """Install the tools, and see that every check can start.

        Call it before the first session.
        """
        run = self.run
        from_nothing = self.awaits_a_project
        if (failure := await self.set_up("", [])) and not from_nothing:
            hint = f" It ran in the sandbox. {SETTINGS_HINT}" * run.config.confines_checks
            told = f"{failure.reason}. Mend it and run again.{hint}\n{failure.detail}"
            raise SetupFault(told.strip())
        for line in self.commands:
            program = missing_program(line, self.project, self.env["PATH"])
            if program and not from_nothing:
                raise SetupFault(
                    f"The check '{line}' needs '{program}', which was not found. Install it, give "
                    "a 'setup' command that does, or change 'checks' in tui-loop.toml."
                )
            if purpose_of(line, self.project).watches:
                raise SetupFault(
                    f"The check '{line}' watches for changes, so it would never end. Under "
                    "'checks' in tui-loop.toml, give a command that runs once, without --watch."
                )
        if not self.commands:
            may_come = run.config.checks is None and not self._manifests([])
            run.notice(_NONE_YET if may_come else _UNCHECKED, "warning")

    def _manifests(self, changed: Sequence[str]) -> dict[str, str]:
        ours = [str(self.project / name) for name in filter(is_manifest, os.listdir(self.project))]
        paths = [
            *ours,
            *(str(self.git.root / path) for path in changed),
            *(self._set_up_for or ()),
        ]
        return {path: signature(path) for path in paths if is_manifest(path)}

    async def set_up(self, item: str, changed: Sequence[str]) -> Failure | None:
        """Run the setup command, unless it has already run for these manifests."""
        if self._set_up_for is not None and await self._all_manifests(changed) == self._set_up_for:
            return None
        if not (line := await self._installer.line(lambda: self.commands)):
            return None
        self.setups_run += 1
        async with self._installer.ignoring_new_folders(self.git):
            failure = await self.run_line(item, line, scope="setup")
        self._set_up_for = None if failure else await self._all_manifests(changed)
        return failure

    async def _all_manifests(self, changed: Sequence[str]) -> dict[str, str]:
        """Include those of subfolders, which a pull or another lane's work may have changed."""
        tracked = filter(is_manifest, await contents.tracked_files(self.git))
        return self._manifests([*changed, *tracked])

    async def narrowed(self, line: str, changes: Changes) -> str | None:
        """Return the check with only the tests that the changes can reach; None for all."""
        if not self.run.config.targeted_tests or not is_pytest(line) or changes.deleted:
            return None
        root, project = self.git.root, self.project
        kinds = ("*.py", "*test*.txt", "*pytest.ini")
        tracked = await contents.unignored_files(self.git, *kinds)

        def relative(paths: Sequence[str]) -> list[str]:
            return (
                list(paths)
                if root == project
                else [os.path.relpath(root / p, project) for p in paths]
            )

        return self._selector.narrow(line, relative(changes.paths), relative(tracked))
