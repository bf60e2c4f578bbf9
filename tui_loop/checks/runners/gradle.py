"""Gradle, which leaves a module's reports as they are while its inputs stay the same."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from tui_loop.checks.purpose import purpose_of
from tui_loop.checks.runners.base import Launch

_PROGRAM = r"\bgradlew?\b"
_TASK = re.compile(r"^> Task ((?::[^\s:]+)*):([^\s:]+)(?: (\S+))?$", re.MULTILINE)
_FAILED_TASK = re.compile(r"^Execution failed for task '\S*:([^\s:]+)'", re.MULTILINE)
_RESULTS = "build/test-results"


def go_on_after_failures(launch: Launch) -> None:
    """Keep a failing module from stopping the modules after it."""
    if launch.ends_with(_PROGRAM):
        launch.append("--continue")
    elif _is_used(launch):
        launch.extend_variable("GRADLE_OPTS", "-Dorg.gradle.continue=true")


def up_to_date_reports(launch: Launch, output: str, modules: Iterable[Path]) -> set[Path]:
    """Return the reports that Gradle did not write again, because they still hold."""
    folders = [launch.project, *modules]
    tasks = _TASK.findall(output)
    if not tasks and _is_used(launch):  # with --quiet it names no task
        return {path for folder in folders for path in folder.glob(f"{_RESULTS}/*/*.xml")}
    reports: set[Path] = set()
    for module, task, outcome in tasks:
        if outcome not in ("UP-TO-DATE", "FROM-CACHE"):
            continue
        home = launch.project.joinpath(*module.split(":"))
        if not (home / "build").is_dir():  # the settings may put a module in any folder
            name = module.rpartition(":")[2]
            home = next((folder for folder in folders if folder.name == name), home)
        reports.update((home / _RESULTS / task).glob("*.xml"))
    return reports


def failed_outside_tests(output: str, reports: Iterable[Path]) -> bool:
    """Return whether a task that writes no test report has failed, such as the compiler's."""
    test_tasks = {report.parent.name for report in reports}
    return not test_tasks.issuperset(_FAILED_TASK.findall(output))


def _is_used(launch: Launch) -> bool:
    return any(use.words[0] == "gradle" for use in purpose_of(launch.line, launch.project).uses)
