"""JUnit and TRX files, which Maven, Gradle, .NET and many other runners write."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from tui_loop.toolchains import jvm
from tui_loop.toolchains.results import TestResults, TestStatus
from tui_loop.toolchains.runner import Launch, TestRunner

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_COLOUR = re.compile(r"#x1B\[[\d;]*m")  # as pytest writes an escape sequence in XML
_FOLDERS = re.compile(r"(?i)(test[-_]?|surefire-|failsafe-)?(results?|reports?)|junit")
_BUILD_FOLDERS = ("target", "build", "out", "coverage")
_MODULE_MARKERS = ("pom.xml", "settings.gradle", "settings.gradle.kts")
_NAMED_FILE = re.compile(r"""[^\s'"=:;,]{1,300}\.(?:xml|trx)\b""")
# Maven left modules out, or a test process died.
_CUT_SHORT = re.compile(
    r"\.{3} SKIPPED$|COMPILATION ERROR|forked VM terminated|[Tt]est [Rr]un [Aa]borted|: error CS\d",
    re.MULTILINE,
)
_TRX_STATUS: dict[str, TestStatus] = {"Passed": "passed", "NotExecuted": "skipped"}


def read_xml(path: Path) -> Element | None:
    from tui_loop.toolchains._report_xml import parse_report  # XML costs start-up time

    return parse_report(path)


def junit_cases(root: Element) -> Iterator[tuple[Element, TestStatus, str]]:
    """Yield each test case of a JUnit report, with its status and its failure text."""
    for case in root.iter("testcase"):
        if faults := [*case.findall("failure"), *case.findall("error")]:
            texts = ((fault.text or "").strip() or fault.get("message", "") for fault in faults)
            yield case, "failed", _COLOUR.sub("", "\n".join(texts))
        else:
            yield case, "passed" if case.find("skipped") is None else "skipped", ""


def fresh_reports(launch: Launch, output: str) -> list[Path]:
    """Return the report files that this run wrote: those it names, and those in usual places."""
    told = f"{launch.text}\n{output[-4000:]}"
    paths = {launch.project / name for name in _NAMED_FILE.findall(told)}
    paths.update(launch.folder.glob("*.trx"), _usual_reports(launch.project))
    for module in _modules(launch, told):
        paths.update(_usual_reports(module))
    fresh = set()
    for path in paths:
        with suppress(OSError):
            if path.stat().st_mtime >= launch.began:
                fresh.add(path.resolve())
    return sorted(fresh)


def _modules(launch: Launch, told: str) -> Iterator[Path]:
    if "dotnet" in told or any((launch.project / name).exists() for name in _MODULE_MARKERS):
        for depth in ("*/", "*/*/"):
            for module in glob.glob(depth, root_dir=launch.project):
                yield launch.project / module


def _usual_reports(folder: Path) -> Iterator[Path]:
    with suppress(OSError):
        for name in os.listdir(folder):
            if name.endswith((".xml", ".trx")):
                yield folder / name
            elif name in _BUILD_FOLDERS:
                yield from _usual_reports(folder / name)
            elif _FOLDERS.fullmatch(name):
                yield from (folder / name).rglob("*.xml")
                yield from (folder / name).rglob("*.trx")


class ReportFiles(TestRunner):
    name = "report"

    def read(self, launch: Launch, output: str) -> TestResults | None:
        results = TestResults(self.name)
        kept = jvm.up_to_date_reports(launch, output, _modules(launch, ""))
        reports = {*fresh_reports(launch, output), *(path.resolve() for path in kept)}
        for folder, paths in groupby(sorted(reports), key=lambda path: path.parent):
            files = [_read_file(path, launch) for path in paths]
            if folder.name in jvm.SUREFIRE_FOLDERS:
                files = [jvm.without_reruns(files, output)]
            for file in files:
                results.extend(file)
        if not results.tests:
            return None
        results.complete &= not _CUT_SHORT.search(output)
        results.complete &= not jvm.failed_outside_tests(output, reports)
        return results


def _read_file(path: Path, launch: Launch) -> TestResults:
    results = TestResults(ReportFiles.name)
    if (root := read_xml(path)) is not None:
        _add_junit(results, root, launch)
        _add_trx(results, root)
    return results


def _add_junit(results: TestResults, root: Element, launch: Launch) -> None:
    for case, status, text in junit_cases(root):
        name, owner = case.get("name", ""), launch.relative(case.get("classname", ""))
        file = launch.relative(case.get("file", "")).removeprefix("./")
        results.add(f"{owner}.{name}" if owner else name, status, name, file, text)


def _add_trx(results: TestResults, root: Element) -> None:
    methods = {
        test.get("id"): method.attrib
        for test in root.iter("UnitTest")
        for method in test.iter("TestMethod")
    }
    for case in root.iter("UnitTestResult"):  # one with rows of data may hold a result for each
        title, method = case.get("testName", ""), methods.get(case.get("testId"), {})
        name = method.get("name", title).partition("(")[0].rpartition(".")[2].strip()
        owner = method.get("className", "").partition(",")[0]  # the assembly may follow
        if not title.startswith(owner):  # xUnit names the class, but MSTest and NUnit do not
            title = f"{owner}.{title}"
        text = "\n".join(each.text or "" for each in case.iterfind("ErrorInfo/*"))
        results.add(title, _TRX_STATUS.get(case.get("outcome", ""), "failed"), name, text=text)
    summary = root.find("ResultSummary")
    if summary is not None and summary.get("outcome") in ("Aborted", "Timeout", "Error"):
        results.complete = False
