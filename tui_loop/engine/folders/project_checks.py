"""Which checks a project has, and the setup that they need before they can run."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from hashlib import blake2s
from pathlib import Path

from tui_loop.checks.detect import detect, missing_program
from tui_loop.checks.purpose import purpose_of
from tui_loop.checks.select import Selector, is_pytest
from tui_loop.engine.folders.check_history import CheckMemory
from tui_loop.engine.folders.commands import CommandRunner
from tui_loop.engine.folders.failure import Failure
from tui_loop.engine.folders.install_command import Installer, ignoring_new_folders
from tui_loop.engine.run.run import Run
from tui_loop.engine.run.sandbox import SETTINGS_HINT
from tui_loop.errors import SetupFault
from tui_loop.files import read_text
from tui_loop.repo import contents
from tui_loop.repo.changes import Changes
from tui_loop.repo.git import Git
from tui_loop.toolchains.registry import is_manifest

_NONE_YET = (
    "This project has no checks yet. Each task looks for them again, and until one is found, work "
    'is committed UNCHECKED. To name your own, add checks = ["..."] to tui-loop.toml.'
)
_UNCHECKED = (
    "UNCHECKED: this project has no checks, so work is committed untested. Add "
    'checks = ["..."] to tui-loop.toml.'
)


class ProjectChecks:
    """What all the folders of one run share: the list of checks, their results, and the setup."""

    def __init__(self, run: Run, git: Git) -> None:
        """`git` is that of the checkout or worktree whose branch gets the work."""
        self.run = run
        self.memory = CheckMemory(run, git)
        self.installer = Installer(run)
        self.fixed: dict[str, str] = {}  # by name: those that no work can take away
        self.waits: Counter[str] = Counter()  # by item: for a last commit that fails too
        self.seconds: dict[str, float] = {}  # by line: how long a check last took to pass whole
        self.awaited: set[str] = set()  # the checks that fail there now, as the person was told

    def add(self, found: Mapping[str, str]) -> None:
        """Add checks to the fixed ones. None is dropped during a run."""
        self.fixed = self.fixed | dict(found)


class Checks(CommandRunner):
    """The project's checks, as they run in one folder."""

    def __init__(
        self, shared: ProjectChecks, project: Path, git: Git, env: Mapping[str, str]
    ) -> None:
        super().__init__(shared.run, project, git, env)
        self.shared = shared
        self.memory = shared.memory
        self._selector = Selector(project)

    @property
    def fixed(self) -> Mapping[str, str]:
        return self.shared.fixed

    @property
    def commands(self) -> list[str]:
        """The checks fixed before the session, and any that it added. It can remove none."""
        if self.run.config.checks is not None and self.fixed:
            return list(self.fixed.values())
        return list((dict(self.fixed) | detect(self.project, self.run.config).checks).values())

    @property
    def were_not_found(self) -> bool:
        """Whether there are none, and the person has not said so with `checks = []`."""
        return self.run.config.checks is None and not self.commands

    def adopt(self) -> None:
        """Fix the checks of the commit that this folder holds."""
        if self.run.config.checks is not None and self.fixed:
            return
        found = detect(self.project, self.run.config).checks
        for line in (line for name, line in self.fixed.items() if name not in found):
            text = f"`{line}` is no longer detected. This run keeps it; the next one will not."
            self.run.notice(text, "warning", summary=True, once=True)
        self.shared.add(found)

    @property
    def awaits_a_project(self) -> bool:
        """Whether there is a setup command and no manifest yet, so that no check can work."""
        return bool(self.run.config.setup) and not self._has_manifest()

    def _has_manifest(self) -> bool:
        return any(map(is_manifest, os.listdir(self.project)))

    def require_ready(self, setup_failure: Failure | None) -> None:
        """Raise SetupFault unless the setup has worked and every check can start."""
        run = self.run
        from_nothing = self.awaits_a_project
        if setup_failure and not from_nothing:
            hint = f" It ran in the sandbox. {SETTINGS_HINT}" if run.config.confines_checks else ""
            told = f"{setup_failure.reason}. Fix it and run again.{hint}\n{setup_failure.detail}"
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
            may_come = run.config.checks is None and not self._has_manifest()
            run.notice(_NONE_YET if may_come else _UNCHECKED, "warning")

    async def setup_lines(self, first: str | None = None) -> tuple[list[str], str]:
        """Return the setup commands, and a digest of them and of the manifests that they read."""
        line = await self.shared.installer.line(self.project, lambda: self.commands)
        lines = [each for each in (first, line) if each]
        if not lines:
            return [], ""
        digest = blake2s(os.fsencode("\0".join(lines)))
        for path in sorted(filter(is_manifest, await contents.unignored_files(self.git))):
            digest.update(os.fsencode(f"\0{path}\0{read_text(self.git.root / path)}"))
        return lines, digest.hexdigest()

    async def run_setup(self, item: str, lines: Sequence[str]) -> Failure | None:
        async with ignoring_new_folders(self.git, self.project):
            for line in lines:
                if failure := await self.run_line(item, line, scope="setup"):
                    return failure
        return None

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
