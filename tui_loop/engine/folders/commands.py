"""Running a check, or any other command whose result counts, and showing it to the front ends."""

from __future__ import annotations

import os
import shlex
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from tui_loop.agents.environment import check_environment
from tui_loop.checks.detect import with_project_tools
from tui_loop.checks.failing_step import account_for_steps
from tui_loop.checks.purpose import purpose_of
from tui_loop.checks.recorder import Recorder, readable, recording
from tui_loop.checks.report import CheckResult
from tui_loop.checks.select import NO_TESTS, may_exit_with_no_tests
from tui_loop.engine.folders.failure import Failure
from tui_loop.engine.folders.live_output import LiveOutput
from tui_loop.engine.run.run import Run
from tui_loop.engine.run.sandbox import SETTINGS_HINT
from tui_loop.engine.run.sandbox_openings import says_a_write_was_refused
from tui_loop.gate.git_lines import FORGE_PROGRAMS
from tui_loop.process.run import Finished, Wrapper, shell
from tui_loop.protocol.events import CheckEnded, CheckOutput, CheckStarted
from tui_loop.repo import contents
from tui_loop.repo.git import Git, project_environment
from tui_loop.text import duration, last_lines, one_line, trim
from tui_loop.toolchains.results import TestResults

OUTPUT_KEPT = 16_000
_NOT_FOUND = 127
_SIGNALLED = 129  # from here up, an exit code says that a signal ended the program
_CALLED = {
    "setup": "The setup command",
    "build": "The build",
    "step": "The command",
    "validation": "The validation",
}


def was_refused_a_write(finished: Finished) -> bool:
    return says_a_write_was_refused(finished.text)


def _with_persons_programs(
    git: Path, argv: Sequence[str], env: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """Make a line use this git and the person's forge CLIs. Its PATH can lead to the workspace."""
    *start, line = argv
    programs = {"git": str(git)} | {name: shutil.which(name) for name in FORGE_PROGRAMS}
    for name, program in programs.items():
        if program:
            line = f'{name}() {{ {shlex.quote(program)} "$@"; }}; {line}'
    path = shlex.quote(str(git.parent))  # a forge's CLI starts git too
    return [*start, f"PATH={path}:$PATH; {line}"], dict(env)


@dataclass(slots=True)
class _Row:
    live: LiveOutput
    status: Literal["passed", "failed", "empty", "stopped"] = "stopped"
    output: str = ""
    failed_tests: Sequence[str] = ()
    excused: bool = False


class CommandRunner:
    """Runs shell lines in one project folder, with its tools, and in the sandbox if that is on."""

    def __init__(self, run: Run, project: Path, git: Git, env: Mapping[str, str]) -> None:
        self.run = run
        self.project = project
        self.git = git
        self._own_variables = dict(env)
        # Turns the checkout's path, in a line that names it, into that of this folder.
        self.relocate: Callable[[str], str] = lambda line: line
        self._before_check: Callable[[], None] | None = None
        self.ran_beside_another = False  # of the latest check here

    @property
    def env(self) -> dict[str, str]:
        """The variables of what runs the agent's code. An answer at the start can add some."""
        env = check_environment(self.run.config) | self._own_variables
        env["PATH"] = with_project_tools(self.project, env.get("PATH", os.defpath))
        return env

    @contextmanager
    def guarded_by(self, guard: Callable[[], None]) -> Iterator[None]:
        """Call `guard` when a check's turn comes. It may raise, if no result is wanted any more."""
        self._before_check = guard
        try:
            yield
        finally:
            self._before_check = None

    async def run_line(self, item: str, line: str, *, scope: str) -> Failure | None:
        """Run one shell line as a row of the Checks pane, and return its failure."""
        finished = await self.execute(item, line, scope=scope)
        return None if finished.ok else self.failure(line, scope, finished)

    def failure(self, line: str, scope: str, finished: Finished) -> Failure:
        return self._failure(line, scope, finished, trim(finished.text, OUTPUT_KEPT))

    def failure_of(self, result: CheckResult, tests: Sequence[str] = ()) -> Failure:
        """Return a failed check as feedback: these failing tests, or all, or else its output."""
        detail, failing = result.output, list(tests or result.failed_tests)
        if result.tests and failing:
            detail = result.tests.describe(failing)
            if not result.tests.complete:
                detail += f"\n\nIt did not run to its end:\n{last_lines(result.output, 8)[-800:]}"
        return self._failure(result.command, "full", result, detail)

    def _failure(self, line: str, scope: str, ended: Finished | CheckResult, told: str) -> Failure:
        what = _CALLED.get(scope, "The check")
        how = f"exited with code {ended.code}"
        if ended.timed_out:
            how = f"timed out after {duration(self.run.config.timeouts.check)}"
        advice = ""
        if ended.code == _NOT_FOUND:
            advice = "A program is missing. Declare it as a dependency, or do without it."
        elif self.run.config.confines_checks and says_a_write_was_refused(told):
            advice = (
                "It ran in a sandbox, which seems to have refused a write. Code that it runs may "
                "write only inside the project and in the temporary folder ($TMPDIR)."
            )
        return Failure(f"{what} `{one_line(line, 200)}` {how}", told, advice)

    async def execute(
        self,
        item: str,
        line: str,
        *,
        scope: str,
        env: Mapping[str, str] | None = None,
        as_a_session: bool = False,
        may_commit: bool = False,
    ) -> Finished:
        """Run a line that is not one of the checks, and return how it ended.

        With `as_a_session`, it is confined whenever sessions are, even if the checks are not.
        """
        wrap = self._sandbox(line, may_commit=may_commit)
        if wrap is None and as_a_session and self.run.config.sandbox.enabled:
            wrap = self.run.sandbox.wrapper(self.git.root)
        return await self._in_a_row(item, line, scope, {**self.env, **(env or {})}, wrap)

    async def execute_unconfined(
        self, item: str, line: str, scope: str, env: Mapping[str, str], git_script: Path
    ) -> Finished:
        """Run a workflow's line outside the sandbox, with all of the person's variables.

        `git_script` is what the line, and all that it starts, get in git's place.
        """
        env = {**project_environment(), **self.env, **env}
        env["PATH"] = f"{git_script.parent}{os.pathsep}{env['PATH']}"
        return await self._in_a_row(item, line, scope, env, None)

    async def execute_git_line(
        self, item: str, line: str, scope: str, env: Mapping[str, str], git_script: Path
    ) -> Finished:
        """Run a line that only calls git or a forge's CLI, in the way that we run git ourselves.

        It has the person's variables, but git's hooks do not, and are confined. `git_script` is
        what the line gets in git's place.
        """
        git = self.git
        if not git.exists:  # an earlier line may have made the repository
            git = await Git.find(self.project) or git
        env = {**project_environment(), **self.run.config.env.set, **self._own_variables, **env}
        env |= await git.hook_variables(env)
        wrap = partial(_with_persons_programs, git_script)
        return await self._in_a_row(item, line, scope, env, wrap)

    async def _in_a_row(
        self, item: str, line: str, scope: str, env: Mapping[str, str], wrap: Wrapper | None
    ) -> Finished:
        with self._row(item, line, line, scope) as row:
            finished = await self._shell(line, env, wrap, row.live.on_output)
            row.status = "passed" if finished.ok else "failed"
            row.output = finished.text
        return finished

    async def run_check(
        self,
        item: str,
        line: str,
        command: str,
        *,
        scope: str,
        thorough: bool = False,
        only: TestResults | None = None,
        is_excused: Callable[[CheckResult], bool] = lambda result: False,
        alone: bool = False,
    ) -> CheckResult:
        """Run a check, or the `command` that it was narrowed to, and read its per-test results.

        `thorough` makes a runner go on after a failure. `only` narrows it to these tests. With
        `alone`, no other check runs at the same time.
        """

        async def run_recorded(command: str, scope: str, row: _Row | None = None) -> CheckResult:
            env = {"CI": "true"} | self.env
            with recording(command, self.project, env, thorough=thorough, only=only) as recorder:
                wrap = self._sandbox(line, recorder.launch.folder)
                return await self._recorded(line, command, scope, recorder, wrap, row)

        async with self.run.check_slots.take(alone=alone) as slot:
            if self._before_check:
                self._before_check()
            with self._row(item, line, command, scope) as row:
                result = await run_recorded(command, scope, row)
                if thorough and not result.passed:
                    result = await account_for_steps(
                        result, self.project, lambda step: run_recorded(step, "step")
                    )
                result.excused = not result.passed and is_excused(result)
                row.failed_tests, row.excused = result.failed_tests, result.excused
        self.ran_beside_another = slot.was_shared
        return result

    async def try_unseen(
        self,
        line: str,
        *,
        alone: bool = False,
        only: TestResults | None = None,
        thorough: bool = False,
    ) -> CheckResult:
        """Run a check for a probe or a control, whose result is no news to the front ends."""

        async def run_recorded(command: str) -> CheckResult:
            env = {"CI": "true"} | self.env
            with recording(command, self.project, env, thorough=thorough, only=only) as recorder:
                wrap = self._sandbox(line, recorder.launch.folder)
                return await self._recorded(line, command, "probe", recorder, wrap, None)

        async with self.run.check_slots.take(alone=alone):
            result = await run_recorded(line)
            if thorough and not result.passed:
                result = await account_for_steps(result, self.project, run_recorded)
        return result

    async def output_of_probe(self, line: str) -> str:
        """Return what a line of our own prints. Even in the sandbox, it can see the checkout."""
        wrap = None
        if self.run.config.confines_checks:
            wrap = self.run.sandbox.wrapper(self.git.root, shows_checkout=True)
        timeout = self.run.config.timeouts.check
        return (await shell(line, cwd=self.project, env=self.env, timeout=timeout, wrap=wrap)).text

    async def _recorded(
        self,
        line: str,
        command: str,
        scope: str,
        recorder: Recorder,
        wrap: Wrapper | None,
        row: _Row | None,
    ) -> CheckResult:
        """Run the recorder's line and read its results. With a row, the run is shown in it."""
        launch = recorder.launch
        listeners = [row.live.on_output, recorder.on_output] if row else [recorder.on_output]
        async with self.run.within_max_time():
            finished = await self._shell(launch.line, launch.env, wrap, *listeners)
        killed = finished.timed_out or not 0 <= finished.code < _SIGNALLED
        tests = recorder.results(passed=finished.ok, killed=killed)
        status = await self._status(line, scope, finished)
        output = readable(finished.text)
        result = CheckResult(
            line=line,
            command=command,
            passed=status != "failed",
            code=finished.code,
            timed_out=finished.timed_out,
            output=trim(output, OUTPUT_KEPT) if status == "failed" else "",
            tests=tests,
        )
        if not (result.passed or result.failed_tests or killed):
            result.findings = recorder.findings()
        if row:
            row.status, row.output = status, output
        return result

    def _sandbox(self, line: str, *writable: Path, may_commit: bool = False) -> Wrapper | None:
        if not self.run.config.confines_checks:
            return None
        tools = {use.words[0] for use in purpose_of(line, self.project).uses}
        opens_every_file = bool(tools & {"pre-commit", "prek"})
        return self.run.sandbox.wrapper(
            self.git.root, *writable, opens_every_file=opens_every_file, may_commit=may_commit
        )

    async def _shell(
        self,
        line: str,
        env: Mapping[str, str],
        wrap: Wrapper | None,
        *listeners: Callable[[bytes], None],
    ) -> Finished:
        def on_output(chunk: bytes) -> None:
            for listener in listeners:
                listener(chunk)

        timeout = self.run.config.timeouts.check
        finished = await shell(
            self.relocate(line),
            cwd=self.project,
            env=env,
            timeout=timeout,
            on_output=on_output,
            wrap=wrap,
        )
        is_refused = wrap and not finished.ok and was_refused_a_write(finished)
        if is_refused and not self.run.sandbox.is_being_compared:
            text = f"`{one_line(line, 200)}` was refused a write in the sandbox. {SETTINGS_HINT}"
            self.run.notice(text, "warning", summary=True, once=True)
        return finished

    @contextmanager
    def _row(self, item: str, name: str, command: str, scope: str) -> Iterator[_Row]:
        """Tell the front ends of a command's start, of its output, and of how it ended."""
        emit, began = self.run.emit, time.monotonic()
        row = _Row(LiveOutput(lambda text: emit(CheckOutput(item, name, text))))
        emit(CheckStarted(item, name, command, scope))
        try:
            yield row
        finally:
            row.live.close()
            emit(
                CheckEnded(
                    item=item,
                    name=name,
                    command=command,
                    scope=scope,
                    status=row.status,
                    seconds=time.monotonic() - began,
                    output=trim(row.output, OUTPUT_KEPT if row.status == "failed" else 2000),
                    failed_tests=tuple(row.failed_tests[:100]),
                    excused=row.excused,
                )
            )

    async def _status(
        self, name: str, scope: str, finished: Finished
    ) -> Literal["passed", "failed", "empty"]:
        if finished.ok:
            return "passed"
        if (
            finished.code != NO_TESTS
            or not may_exit_with_no_tests(name)
            or scope not in ("start", "targeted", "full", "probe")
        ):
            return "failed"
        if scope != "targeted":
            inside = f"{self.project}/*test*.py"
            if await contents.head_mentions(self.git, "def test", inside):
                return "failed"  # "no tests yet" is an excuse only until there are some
            self.run.notice(f"`{name}` found no tests to run yet.", "warning", once=True)
        return "empty"
