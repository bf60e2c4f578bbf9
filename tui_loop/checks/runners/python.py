"""pytest, which writes a JUnit file for us because PYTEST_ADDOPTS asks for one."""

from __future__ import annotations

import functools
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tui_loop.checks.results import TestResult, TestResults
from tui_loop.checks.runners.base import Launch, TestRunner
from tui_loop.checks.runners.reports import fresh_reports, junit_cases, read_xml
from tui_loop.checks.select import CONFIG_FILES, with_tests
from tui_loop.files import read_text

_REPORT = "pytest.xml"
_OWN_REPORT = re.compile(r"--junit-?xml|no:junitxml")
_LAST_LINE = re.compile(rb"\d (?:passed|failed|skipped|errors?|deselected)\b.{0,200} in \d")
_CUT_SHORT = re.compile(r"^(?:!{3,} .* !{3,}|INTERNALERROR>.*)$", re.MULTILINE)
_LOW_COVERAGE = re.compile(r"^FAIL Required test coverage.*", re.MULTILINE)
_MENTION = re.compile(rf"^-* ?generated xml file: \S*/{_REPORT} ?-*\n?", re.MULTILINE)


class Pytest(TestRunner):
    name = "pytest"
    program = r"\bpy\.?test(?=\s|$)"

    def prepare(self, launch: Launch) -> None:
        settings = [read_text(launch.project / name) for name in CONFIG_FILES]
        theirs = "\n".join([launch.text, launch.env.get("PYTEST_ADDOPTS", ""), *settings])
        words = [] if _OWN_REPORT.search(theirs) else [f"--junitxml={launch.folder / _REPORT}"]
        if launch.thorough:
            words += ["--maxfail=0", "--continue-on-collection-errors"]
            stops_early = re.search(r"\s(-[a-z]*x|--exitfirst|--maxfail)", launch.line)
            if stops_early and launch.ends_with(self.program):
                launch.append("--maxfail=0")
        launch.extend_variable("PYTEST_ADDOPTS", shlex.join(words))

    def select(self, launch: Launch, tests: Sequence[TestResult]) -> None:
        ids = [f"{test.file}::{test.name}" if test.name else test.file for test in tests]
        if all(test.file for test in tests) and (
            line := with_tests(launch.line, launch.project, ids)
        ):
            launch.line = line
            return
        names = {test.name.partition("[")[0].rpartition("::")[2] for test in tests}
        if all(name.isidentifier() for name in names):
            launch.extend_variable("PYTEST_ADDOPTS", f"-k '{' or '.join(sorted(names))}'")

    def read(self, launch: Launch, output: str) -> TestResults | None:
        files = sorted(launch.folder.glob(f"*{_REPORT}"))
        if not files and re.search(self.program, launch.text):
            files = fresh_reports(launch, output)
        roots = [root for root in map(read_xml, files) if root is not None]
        if not any(root.find(".//testcase") is not None for root in roots):
            return None
        results = TestResults(self.name, complete=not _CUT_SHORT.search(output))
        locate = functools.cache(functools.partial(_locate, launch.project))
        for case, status, text in (each for root in roots for each in junit_cases(root)):
            owner, name = case.get("classname", ""), case.get("name", "")
            if not name:  # the test that was running when pytest was stopped
                results.complete = False
                continue
            file, inner = locate(owner or name)
            name = "::".join([*inner, name]) if owner else ""  # no owner: a file did not load
            test_id = "::".join(filter(None, (file, name))) or case.get("name", "")
            results.add(test_id, status, name, file, launch.relative(text))
        if low := _LOW_COVERAGE.search(output):
            results.add("coverage threshold", "failed", text=low[0])
        return results


def keep_finished_report(folder: Path, chunk: bytes) -> None:
    """Rename the report when pytest prints its last line, since a second pytest may follow."""
    if _LAST_LINE.search(chunk[-2000:]):
        with suppress(FileNotFoundError):
            (folder / _REPORT).rename(folder / f"{len(list(folder.iterdir())):03}-{_REPORT}")


def without_mention(output: str) -> str:
    """Return the output without pytest's line about our report, which is gone by now."""
    return _MENTION.sub("", output)


def _locate(project: Path, dotted: str) -> tuple[str, list[str]]:
    """Split a JUnit class name into the test's file, if it is found, and the classes in it."""
    parts = dotted.split(".")
    for end in range(len(parts), 0, -1):
        file = f"{'/'.join(parts[:end])}.py"
        with suppress(OSError):
            if (project / file).is_file():
                return file, parts[end:]
    return "", [dotted]
