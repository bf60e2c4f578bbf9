"""pytest, which writes a JUnit file for us because PYTEST_ADDOPTS asks for one."""

from __future__ import annotations

import functools
import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tui_loop.files import read_text
from tui_loop.toolchains.project_files import read_manifest
from tui_loop.toolchains.reports import fresh_reports, junit_cases, read_xml
from tui_loop.toolchains.results import TestResult, TestResults, TestStatus
from tui_loop.toolchains.runner import Launch, TestRunner
from tui_loop.toolchains.sources import source_of

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

PYTEST_LINE = re.compile(
    r"(\w+=\S*\s+)*((uv|poetry|pdm|pipenv|hatch)\s+run\s+(--?[\w-]+\s+)*)?"
    r"(\S*python[\d.]*\s+-m\s+pytest|(\S*/)?py\.?test)(?=\s|$)"
)
SHELL_SYNTAX = re.compile(r"[|&;<>$`*?~(){}#\n]")
_LONG_WITH_A_PATH = "--basetemp --junitxml --junit-xml --cov --ignore --deselect --rootdir".split()
_TAKES_A_VALUE = ("-c", "-k", "-m", "-p", "-n", "-W", "-r", *_LONG_WITH_A_PATH)
CONFIG_FILES = ("pyproject.toml", "pytest.ini", "pytest.toml", "setup.cfg", "tox.ini")
_REPORT = "pytest.xml"
_LONGEST_FILE_NAME = 255
_OWN_REPORT = re.compile(r"--junit-?xml|no:junitxml")
_LAST_LINE = re.compile(rb"\d (?:passed|failed|skipped|errors?|deselected)\b.{0,200} in \d")
_CUT_SHORT = re.compile(r"^(?:!{3,} .* !{3,}|INTERNALERROR>.*)$", re.MULTILINE)
_LOW_COVERAGE = re.compile(r"^FAIL Required test coverage.*", re.MULTILINE)
_SUBTEST = re.compile(r"\.subTest\(|\bsubtests\.test\(")
# Environments that run side by side would all write the one report.
_TOX_IN_PARALLEL = re.compile(r"\btox\s(?:.*\s)?(?:-p|--parallel|p\b|run-parallel)")
_MENTION = re.compile(rf"^-* ?generated xml file: \S*/{_REPORT} ?-*\n?", re.MULTILINE)


class Pytest(TestRunner):
    name = "pytest"
    program = r"\bpy\.?test(?=\s|$)"

    def prepare(self, launch: Launch) -> None:
        settings = [read_manifest(launch.project / name) for name in CONFIG_FILES]
        theirs = "\n".join([launch.text, launch.env.get("PYTEST_ADDOPTS", ""), *settings])
        words = [] if _OWN_REPORT.search(theirs) else [f"--junitxml={launch.folder / _REPORT}"]
        if launch.thorough:
            words += ["--maxfail=0", "--continue-on-collection-errors"]
            stops_early = re.search(r"\s(-[a-z]*x|--exitfirst|--maxfail)", launch.line)
            if stops_early and launch.ends_with(self.program):
                launch.append("--maxfail=0")
        launch.extend_variable("PYTEST_ADDOPTS", shlex.join(words))
        if re.search(r"\btox\b", launch.text) and not _TOX_IN_PARALLEL.search(launch.text):
            _pass_through_tox(launch, theirs)

    def select(self, launch: Launch, tests: Sequence[TestResult]) -> None:
        ids = [f"{test.file}::{test.name}" if test.name else test.file for test in tests]
        if all(test.file for test in tests) and (
            line := _with_tests(launch.line, launch.project, ids)
        ):
            launch.line = line
            return
        names = {test.name.partition("[")[0].rpartition("::")[2] for test in tests}
        if all(name.isidentifier() for name in names):
            launch.extend_variable("PYTEST_ADDOPTS", f"-k '{' or '.join(sorted(names))}'")

    def on_output(self, launch: Launch, chunk: bytes) -> None:
        """Rename the report when pytest prints its last line, since a second pytest may follow."""
        folder = launch.folder
        if _LAST_LINE.search(chunk[-2000:]):
            with suppress(FileNotFoundError):
                (folder / _REPORT).rename(folder / f"{len(list(folder.iterdir())):03}-{_REPORT}")

    def without_additions(self, output: str) -> str:
        return _MENTION.sub("", output)

    def read(self, launch: Launch, output: str) -> TestResults | None:
        files = sorted(launch.folder.glob(f"*{_REPORT}"))
        if not files and re.search(self.program, launch.text):
            files = fresh_reports(launch, output)
        roots = [root for root in map(read_xml, files) if root is not None]
        if not any(root.find(".//testcase") is not None for root in roots):
            return None
        results = TestResults(self.name, complete=not _CUT_SHORT.search(output))
        for root in roots:
            results.extend(_read_report(root, launch))
        if low := _LOW_COVERAGE.search(output):
            results.add("coverage threshold", "failed", text=low[0])
        return results


def _pass_through_tox(launch: Launch, settings: str) -> None:
    """Have tox hand our options to pytest. It clears the variables that are not in `pass_env`."""
    key = "passenv" if "passenv" in settings else "pass_env"  # older ones do not join the two
    tables = ("testenv", "env_run_base", "tool.tox.env_run_base")
    overrides = [launch.env.get("TOX_OVERRIDE", "")]
    overrides += [f"{table}.{key}+=PYTEST_ADDOPTS" for table in tables]
    launch.env["TOX_OVERRIDE"] = ";".join(filter(None, overrides))


def _read_report(root: Element, launch: Launch) -> TestResults:
    """Return the tests of one run of pytest. Each rerun of a test is a case of its own there."""
    results = TestResults(Pytest.name)
    locate_once = functools.cache(functools.partial(locate, launch.project))
    source_in = functools.cache(lambda file: read_text(launch.project / file))
    cases = list(junit_cases(root))
    has_subtests = _passes_counted(root) > sum(status == "passed" for _, status, _ in cases)
    for case, status, text in cases:
        owner, name = case.get("classname", ""), case.get("name", "")
        if not name:  # the test that was running when pytest was stopped
            results.complete = False
            continue
        file, inner = locate_once(owner or name)
        name = "::".join([*inner, name]) if owner else ""  # no owner: a file did not load
        test_id = "::".join(filter(None, (file, name))) or case.get("name", "")
        if status == "skipped" and has_subtests and file and name:
            status = _status_with_skips(case, name, source_in(file))
        results.record(test_id, status, name, file, launch.relative(text))
    return results


def _passes_counted(root: Element) -> int:
    """Return how many tests and subtests passed, by the report's totals."""
    count = 0
    for suite in root.iter("testsuite"):
        with suppress(ValueError):
            others = sum(int(suite.get(key, "0")) for key in ("failures", "errors", "skipped"))
            count += int(suite.get("tests", "0")) - others
    return count


def _status_with_skips(case: Element, name: str, source: str) -> TestStatus:
    """Return "passed" if only subtests were skipped. The report writes both skips the same way."""
    own_lines = source_of(TestResult("skipped", name), source)
    start = next((n for n, line in enumerate(own_lines) if _SUBTEST.search(line)), len(own_lines))
    before, inside = "\n".join(own_lines[1:start]), "\n".join(own_lines[start:])
    if "skip" not in inside or "skip" in before:
        return "skipped"
    for skip in case.findall("skipped"):
        reason = skip.get("message", "")
        is_given_elsewhere = any(
            reason in line and "skip" in line and line not in own_lines
            for line in source.splitlines()
        )
        if skip.get("type") != "pytest.skip" or is_given_elsewhere:
            return "skipped"
    return "passed"


def _with_tests(line: str, project: Path, tests: list[str]) -> str | None:
    """Return a plain pytest line with these tests in place of its paths; None for other lines."""
    start = PYTEST_LINE.match(line := line.strip())
    if not start or SHELL_SYNTAX.search(line):
        return None
    try:
        options, _ = split_arguments(project, shlex.split(line[start.end() :]))
    except ValueError:
        return None
    return f"{start[0]} {shlex.join([*options, *tests])}"


def split_arguments(project: Path, words: list[str]) -> tuple[list[str], list[str]]:
    """Return pytest's options, and the paths that it is told to collect."""
    options: list[str] = []
    roots: list[str] = []
    for before, word in zip(["", *words], words, strict=False):
        is_path = word[:1] != "-" and word and (project / word).exists()
        (roots if is_path and before not in _TAKES_A_VALUE else options).append(word)
    return options, roots


def locate(project: Path, dotted: str) -> tuple[str, list[str]]:
    """Split a dotted name into the test's file, if it is found, and the classes in it."""
    if found := _find_module(project, dotted.split(".")):
        return found[0].relative_to(project).as_posix(), found[1]
    return "", [dotted]


def _find_module(folder: Path, parts: list[str]) -> tuple[Path, list[str]] | None:
    """Return the file that the first parts name, and the other parts. A name may hold dots."""
    for end in range(1, len(parts) + 1):
        name = ".".join(parts[:end])
        if len(name) > _LONGEST_FILE_NAME:
            break
        if not name.strip(".") or "/" in name:
            continue
        if os.path.isdir(folder / name) and (found := _find_module(folder / name, parts[end:])):
            return found
        if os.path.isfile(folder / f"{name}.py"):
            return folder / f"{name}.py", parts[end:]
    return None
