"""Running a check so that whichever test runner is behind it reports each test."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from tui_loop.checks.findings import read_findings
from tui_loop.checks.purpose import purpose_of
from tui_loop.limits import CHECK_OUTPUT, OverLimit
from tui_loop.process.private_folder import PrivateFolder
from tui_loop.text import clean
from tui_loop.toolchains.registry import TOOLCHAINS
from tui_loop.toolchains.reports import ReportFiles
from tui_loop.toolchains.results import TestResults
from tui_loop.toolchains.runner import Launch, TestRunner

_RUNNERS = [runner for toolchain in TOOLCHAINS for runner in toolchain.runners]
_READ_FIRST = [runner for runner in _RUNNERS if not runner.is_last_resort]
# Each of these is read only when no runner before it has results.
_FALLBACKS = [ReportFiles(), *(runner for runner in _RUNNERS if runner.is_last_resort)]
_MOST_SELECTED = 200  # more would not fit a command line, and would save little


class Recorder:
    """Collects the per-test results of one run of a check.

    Run `launch.line` with `launch.env`, pass its output to `on_output`, then ask for `results`.
    """

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self._output = bytearray()

    def on_output(self, chunk: bytes) -> None:
        if len(self._output) < CHECK_OUTPUT.size:
            self._output += chunk
            for runner in _RUNNERS:
                runner.on_output(self.launch, chunk)

    def results(self, *, passed: bool, killed: bool) -> TestResults | None:
        """Return what the runners reported, or None if the check gave no per-test results."""
        launch, output = self.launch, clean(self._output.decode(errors="replace"))
        try:
            found = _read(launch, output)
        except OverLimit:  # the results of the other reports would seem to be all of them
            return None
        if not found:
            return None
        results = TestResults("+".join(runner.name for runner in found))
        for each in found.values():
            results.tests |= each.tests
            results.complete &= each.complete
            results.names_every_test &= each.names_every_test
        if killed or len(self._output) >= CHECK_OUTPUT.size or not (passed or results.failed):
            results.complete = False
        return results

    def findings(self) -> list[str]:
        """Return what a failed check has found, for one that names no failing test."""
        if len(self._output) >= CHECK_OUTPUT.size:
            return []
        output = readable(clean(self._output.decode(errors="replace")))
        files = purpose_of(self.launch.line, self.launch.project).files
        commands = (line for lines in files.values() for line in lines)
        return read_findings(self.launch.relative(output), commands)


def _read(launch: Launch, output: str) -> dict[TestRunner, TestResults]:
    found = {runner: each for runner in _READ_FIRST if (each := runner.read(launch, output))}
    for runner in _FALLBACKS:
        if not found and (reported := runner.read(launch, output)):
            found = {runner: reported}
    return found


@contextmanager
def recording(
    line: str,
    project: Path,
    env: Mapping[str, str],
    *,
    thorough: bool = False,
    only: TestResults | None = None,
) -> Iterator[Recorder]:
    """Prepare one run of a check. With `only`, it is narrowed to those tests where it can be."""
    with closing(PrivateFolder()) as private:
        folder = private.path
        # The folder's time is by the clock that stamps the report files.
        began = folder.stat().st_mtime
        purpose = purpose_of(line, project)
        scripts = purpose.files.get(project / "package.json", [])
        tools = [use.words for use in purpose.uses]
        launch = Launch(line, dict(env), project, folder, thorough, began, scripts, tools)
        for runner in _RUNNERS:
            runner.prepare(launch)
            if only and only.runner == runner.name and 0 < len(only.tests) <= _MOST_SELECTED:
                runner.select(launch, list(only.tests.values()))
        yield Recorder(launch)


def readable(output: str) -> str:
    """Return a check's output without the lines that only our recording caused."""
    for runner in _RUNNERS:
        output = runner.without_additions(output)
    return output
