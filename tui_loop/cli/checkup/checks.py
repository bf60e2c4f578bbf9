"""Whether the checks can start, and with --rehearse, how they really end."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import AsyncIterator
from pathlib import Path

from tui_loop import errors
from tui_loop.checks.detect import detect, missing_program, with_project_tools
from tui_loop.checks.purpose import purpose_of
from tui_loop.checks.report import CheckResult
from tui_loop.cli.checkup.programs import ProgramSearch
from tui_loop.cli.checkup.result import DoctorResult
from tui_loop.cli.context import Context
from tui_loop.engine.job.starting_checks import rehearse, what_fails
from tui_loop.engine.run.lifetime import opened
from tui_loop.engine.run.run import Run
from tui_loop.engine.workspace.startup import add_lane, lend_checkout, shared_for
from tui_loop.protocol.events import Event, Notice
from tui_loop.repo import status, worktrees
from tui_loop.repo.git import Git, project_environment
from tui_loop.text import last_lines, one_line
from tui_loop.toolchains.project_files import read_manifest
from tui_loop.toolchains.registry import is_manifest

_PATIENCE = 20  # seconds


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
    missing, installers = await _what_is_missing(context, line, context.project)
    if missing and (setup := context.config.setup):
        if copy := await _clean_folder(context):
            missing, installers = await _what_is_missing(context, line, copy)
        else:
            installers.append(setup)
    if not missing:
        return DoctorResult("checks", "ok", f"{one_line(line)} (found, not run)")
    if installers and _is_named_by(installers, missing, context.project):
        text = f"'{one_line(line)}' needs '{missing}', which is not installed yet."
        hint = "'tui-loop doctor --rehearse' shows whether an earlier command installs it."
        return DoctorResult("checks", "warning", text, hint)
    if installers or context.config.setup:
        hint = (
            "If an earlier command installs it, 'tui-loop doctor --rehearse' shows that. If "
            "not, install it, or change that line in tui-loop.toml."
        )
        return _not_found(line, missing, hint)
    return _not_found(line, missing)


async def _what_is_missing(
    context: Context, line: str, project: Path
) -> tuple[str | None, list[str]]:
    """Return a program that the check cannot start, and the steps that it runs before that."""
    search = ProgramSearch(project_environment() | context.config.env.set)
    missing = await search.missing_in([line], project, _path(context, project))
    return missing, search.earlier_steps


def _is_named_by(commands: list[str], program: str, project: Path) -> bool:
    """Return whether these commands, their scripts or the project's manifests name the program."""
    texts = [*commands]
    for command in commands:
        texts += ("\n".join(lines) for lines in purpose_of(command, project).files.values())
    texts += (read_manifest(project / name) for name in os.listdir(project) if is_manifest(name))
    name = re.compile(rf"\b{re.escape(os.path.basename(program))}\b")
    return any(map(name.search, texts))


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
