"""Whether the checks can start, and with --rehearse, how they really end."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import AsyncIterator
from pathlib import Path

from tui_loop import errors
from tui_loop.checks.detect import detect, missing_program, with_project_tools
from tui_loop.checks.recipes import steps_of
from tui_loop.checks.report import CheckResult
from tui_loop.cli.checkup.result import DoctorResult
from tui_loop.cli.context import Context
from tui_loop.engine.job.starting_checks import rehearse, what_fails
from tui_loop.engine.run.lifetime import opened
from tui_loop.engine.run.run import Run
from tui_loop.engine.workspace.startup import add_lane, lend_checkout, shared_for
from tui_loop.process.run import run as run_program
from tui_loop.protocol.events import Event, Notice
from tui_loop.repo import status, worktrees
from tui_loop.repo.git import Git, project_environment
from tui_loop.text import last_lines, one_line

_PATIENCE = 20  # seconds
_PYTHON_MODULE = re.compile(r"([\w./-]*python[\d.]*) +-m +(\w+)")
_FINDS_MODULE = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
# After these, the shell may find other programs than we would, or may not need them.
_CHANGES_THE_SHELL = re.compile(r"\|\||PATH|(?:^|[;&(]) *(?:source|\.|eval|if|pushd) ")


async def checks(context: Context) -> AsyncIterator[DoctorResult]:
    lines = list(detect(context.project, context.config).checks.values())
    if not lines:
        text = "There are none, so work would be committed UNCHECKED."
        yield DoctorResult("checks", "warning", text, 'Add checks = ["..."] to tui-loop.toml.')
    if context.args.rehearse and not context.args.dry_run:
        findings = await _Rehearsal(context).findings()
    else:
        findings = [await _without_running(context, line) for line in lines]
        setup = context.config.setup
        if setup and (program := missing_program(setup, context.project, _path(context))):
            findings.append(_not_found(setup, program))
    for finding in findings:
        yield finding


def _path(context: Context, project: Path | None = None) -> str:
    path = context.config.env.set.get("PATH") or os.environ.get("PATH", os.defpath)
    return with_project_tools(project or context.project, path)


async def _without_running(context: Context, line: str) -> DoctorResult:
    """Look for what the check starts: in the checkout, and in a workspace that was set up."""
    missing = await _what_is_missing(context, line, context.project)
    if missing and (context.config.setup or steps_of(line)[1:]):  # either may install it
        copy = await _clean_folder(context)
        if not copy or await _what_is_missing(context, line, copy):
            hint = (
                "If an earlier command installs it, 'tui-loop doctor --rehearse' shows that. If "
                "not, install it, or change that line in tui-loop.toml."
            )
            return _not_found(line, missing, hint)
    elif missing:
        return _not_found(line, missing)
    return DoctorResult("checks", "ok", f"{one_line(line)} (found, not run)")


def _not_found(
    line: str, program: str, hint: str = "Install it, or change that line in tui-loop.toml."
) -> DoctorResult:
    text = f"'{one_line(line)}' needs '{program}', which was not found or cannot be run."
    return DoctorResult("checks", "fault", text, hint)


async def _clean_folder(context: Context) -> Path | None:
    git = await Git.find(context.project, _PATIENCE)
    if git is None or context.config.in_place:
        return None
    root = worktrees.home_for(git) / "clean-1" / git.root.name
    folder = root / context.project.relative_to(git.root)
    return folder if folder.is_dir() else None


async def _what_is_missing(context: Context, line: str, project: Path) -> str | None:
    """Return a program, or a module for `python -m`, that a step of `a && b` cannot start."""
    folder, path = project, _path(context, project)
    if _CHANGES_THE_SHELL.search(line):
        return missing_program(line, folder, path)
    has_run = False  # an earlier step may make a file that a later one starts
    for step in steps_of(line):
        if step.startswith("cd "):
            folder = folder / step[3:].strip(" \"'")
            if not folder.is_dir():
                return None
            continue
        program = missing_program(step, folder, path) or _not_executable(step, folder)
        if program and not (has_run and "/" in program):
            return program
        if not program and (module := await _missing_module(context, step, folder, path)):
            return module
        has_run = True
    return None


def _not_executable(step: str, folder: Path) -> str | None:
    program = step.partition(" ")[0]
    is_file = "/" in program and os.path.isfile(folder / program)
    return program if is_file and not os.access(folder / program, os.X_OK) else None


async def _missing_module(context: Context, step: str, folder: Path, path: str) -> str | None:
    if not (found := _PYTHON_MODULE.match(step)):
        return None
    python, module = found.groups()
    env = project_environment() | context.config.env.set | {"PATH": path}
    program = str(folder / python) if "/" in python else shutil.which(python, path=path) or python
    argv = [program, "-B", "-c", _FINDS_MODULE, module]
    return None if (await run_program(argv, cwd=folder, env=env, timeout=_PATIENCE)).ok else module


class _Rehearsal:
    """The start of a run, up to its first session. It asks nothing, and leaves no record."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._findings: list[DoctorResult] = []

    async def findings(self) -> list[DoctorResult]:
        project, config = self._context.project, self._context.config
        git = await Git.find(project, config.timeouts.git or config.timeouts.check)
        if git is None or not (await status.read(git)).head:
            text = "There is no commit to rehearse on."
            return [DoctorResult("checks", "fault", text, "Commit your files, and rehearse again.")]
        with opened(project, config, git, "rehearsal", "", exclusive=config.in_place) as run:
            run.subscribe(self._on_event)
            ended = await run.execute(self._work)
        if ended.code != errors.FAILED:  # which may be a bug, whose report is in the record
            shutil.rmtree(run.record.folder)
        if ended.code != errors.OK:
            self._findings.append(DoctorResult.of("checks", "fault", errors.Stop(ended.message)))
        return self._findings

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Notice) and event.level != "info" and event.summary:
            self._findings.append(DoctorResult("checks", "warning", event.text))

    async def _work(self, run: Run) -> str:
        shared = shared_for(run, run.git, (await status.read(run.git)).branch, None)
        space = await (lend_checkout(shared) if run.config.in_place else add_lane(shared))
        report = await rehearse(space)
        is_new = space.clean.checks.awaits_a_project
        self._findings += (self._finding_for(result, is_new) for result in report.results)
        return ""

    def _finding_for(self, result: CheckResult, is_new: bool) -> DoctorResult:
        if result.passed:
            return DoctorResult("checks", "ok", f"{one_line(result.line)} (run, and passed)")
        text = f"{what_fails(result)}."
        if is_new:
            hint = "The project has no manifest yet, so the first task must make it pass."
            return DoctorResult("checks", "warning", text, hint)
        if self._context.config.accept_failures and result.tells_every_failure:
            return DoctorResult("checks", "warning", text, "A run accepts these failures.")
        said = one_line(last_lines(result.output, 5), 400)
        hint = f"Fix it: no work is committed while it fails. {said}".strip()
        return DoctorResult("checks", "fault", text, hint)
