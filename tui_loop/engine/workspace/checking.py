"""Running a project's checks, its setup command, and any other command whose result counts."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from tui_loop.checks.detect import detect, is_manifest, missing_program, with_project_tools
from tui_loop.checks.select import Selector, is_pytest
from tui_loop.engine.job.job import Failure
from tui_loop.engine.run.run import Run
from tui_loop.errors import SetupFault
from tui_loop.process.run import Finished, shell
from tui_loop.protocol.events import CheckEnded, CheckStarted, StateChanged
from tui_loop.repo.backups import signature
from tui_loop.repo.git import Git, project_environment
from tui_loop.repo.tree import Changes
from tui_loop.text import duration, one_line, trim

OUTPUT_KEPT = 16_000
_NO_TESTS = 5  # pytest's exit code
_NOT_FOUND = 127
_CALLED = {
    "setup": "The setup command",
    "build": "The build",
    "step": "The command",
    "validation": "The validation",
}
_UNCHECKED = (
    "UNCHECKED: this project has no checks, so work is committed untested. Add "
    'checks = ["..."] to tui-loop.toml.'
)


class Checks:
    def __init__(self, run: Run, project: Path, git: Git, env: Mapping[str, str]) -> None:
        self._run = run
        self._project = project
        self._git = git
        self.fixed = detect(project, run.config).checks
        self._selector = Selector(project)
        self._set_up_for: dict[str, str] | None = None
        self.env = project_environment() | {"PAGER": "cat"} | run.config.env.set | dict(env)
        self.env["PATH"] = with_project_tools(project, self.env.get("PATH", os.defpath))

    @property
    def commands(self) -> list[str]:
        """The checks fixed before the session, and any that it added. It can remove none."""
        return list(self._current().values())

    def _current(self) -> dict[str, str]:
        if self._run.config.checks is not None:
            return self.fixed
        return self.fixed | detect(self._project, self._run.config).checks

    def adopt(self) -> None:
        """After a commit, the checks that it brought are fixed too."""
        if self._run.config.checks is not None:
            return
        found = detect(self._project, self._run.config).checks
        for line in (line for name, line in self.fixed.items() if name not in found):
            text = f"`{line}` is no longer detected. This run keeps it; the next one will not."
            self._run.notice(text, "warning", summary=True, once=True)
        self.fixed = self.fixed | found

    async def prepare(self) -> None:
        """Before the first session: install the tools, and see that every check can start."""
        run = self._run
        from_nothing = bool(run.config.setup) and not self._manifests([])
        if (failure := await self.set_up("", [])) and not from_nothing:
            raise SetupFault(f"{failure.reason}. Mend it and run again.\n{failure.detail}".strip())
        for line in self.commands:
            program = missing_program(line, self._project, self.env["PATH"])
            if program and not from_nothing:
                raise SetupFault(
                    f"The check '{line}' needs '{program}', which was not found. Install it, give "
                    "a 'setup' command that does, or change 'checks' in tui-loop.toml."
                )
        if not self.commands:
            run.notice(_UNCHECKED, "warning")

    def _manifests(self, changed: Sequence[str]) -> dict[str, str]:
        ours = [str(self._project / name) for name in os.listdir(self._project)]
        paths = [
            *ours,
            *(str(self._git.root / path) for path in changed),
            *(self._set_up_for or ()),
        ]
        return {path: signature(path) for path in paths if is_manifest(path)}

    async def set_up(self, item: str, changed: Sequence[str]) -> Failure | None:
        """Run the setup command, unless it has already run for these manifests."""
        line = self._run.config.setup
        if not line or self._manifests(changed) == self._set_up_for:
            return None
        failure = await self.judge(item, line, scope="setup")
        self._set_up_for = None if failure else self._manifests(changed)
        return failure

    async def run_all(self, item: str, changes: Changes | None = None) -> Failure | None:
        """Run the checks in order, to the first failure. Given changes, narrow the tests."""
        self._run.emit(StateChanged("checking", item))
        for line in self.commands:
            narrowed = await self._narrowed(line, changes) if changes else None
            if narrowed:
                finished, passed = await self.execute(item, narrowed, scope="targeted", name=line)
                if not passed:
                    return self.failure(narrowed, "targeted", finished)
                if finished.code != _NO_TESTS:
                    continue
            if failure := await self.judge(item, line, scope="full"):
                return failure
        return None

    async def _narrowed(self, line: str, changes: Changes) -> str | None:
        if not self._run.config.targeted_tests or not is_pytest(line) or changes.deleted:
            return None
        root, project = self._git.root, self._project
        tracked = await self._git.paths("ls-files", "-z", "-co", "--exclude-standard", "--", "*.py")

        def relative(paths: Sequence[str]) -> list[str]:
            return (
                list(paths)
                if root == project
                else [os.path.relpath(root / p, project) for p in paths]
            )

        return self._selector.narrow(line, relative(changes.paths), relative(tracked))

    async def judge(
        self,
        item: str,
        line: str,
        *,
        scope: str,
        name: str = "",
        env: Mapping[str, str] | None = None,
    ) -> Failure | None:
        """Run one shell line as a row of the Checks pane."""
        finished, passed = await self.execute(item, line, scope=scope, name=name, env=env)
        return None if passed else self.failure(line, scope, finished)

    def failure(self, line: str, scope: str, finished: Finished) -> Failure:
        what = _CALLED.get(scope, "The check")
        how = f"exited with code {finished.code}"
        if finished.timed_out:
            how = f"timed out after {duration(self._run.config.timeouts.check)}"
        advice = ""
        if finished.code == _NOT_FOUND:
            advice = "A program is missing. Declare it as a dependency, or do without it."
        reason = f"{what} `{one_line(line, 200)}` {how}"
        return Failure(reason, trim(finished.text, OUTPUT_KEPT), advice)

    async def execute(
        self,
        item: str,
        line: str,
        *,
        scope: str,
        name: str = "",
        env: Mapping[str, str] | None = None,
    ) -> tuple[Finished, bool]:
        """As `judge`, for a caller that wants the output: gives that, and whether it passed."""
        run, name, began = self._run, name or line, time.monotonic()
        run.emit(CheckStarted(item, name, line, scope))
        status: Literal["passed", "failed", "empty", "stopped"] = "stopped"
        output = ""
        try:
            finished = await shell(
                line,
                cwd=self._project,
                env={**self.env, **env} if env else self.env,
                timeout=run.config.timeouts.check,
            )
            status = await self._status(name, scope, finished)
            output = trim(finished.text, OUTPUT_KEPT if status == "failed" else 2000)
        finally:
            run.emit(CheckEnded(item, name, line, scope, status, time.monotonic() - began, output))
        return finished, status != "failed"

    async def _status(
        self, name: str, scope: str, finished: Finished
    ) -> Literal["passed", "failed", "empty"]:
        if finished.ok:
            return "passed"
        # In a chain, the commands after pytest never ran.
        alone = is_pytest(name) and "&&" not in name
        if finished.code != _NO_TESTS or not alone or scope not in ("targeted", "full"):
            return "failed"
        if scope == "full":
            inside = f"{self._project}/*test*.py"
            if (await self._git.run("grep", "-qE", "def test", "HEAD", "--", inside)).ok:
                return "failed"  # "no tests yet" is an excuse only until there are some
            self._run.notice(f"`{name}` found no tests to run yet.", "warning", once=True)
        return "empty"
