"""jest and vitest, which write JSON for us, and Node's own runner, whose output is read."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from tui_loop import limits
from tui_loop.files import read_file
from tui_loop.text import clean
from tui_loop.toolchains.results import TestResult, TestResults, TestStatus
from tui_loop.toolchains.runner import Launch, TestRunner, any_of

_STATUS: dict[str, TestStatus] = {"passed": "passed", "failed": "failed"}
_OTHER_FAILURES = {
    "coverage threshold": r"(?:Jest: .*coverage threshold|ERROR: Coverage for).*",
    "unhandled errors": r"Vitest caught \d+ unhandled error(?s:.{0,2000})",
}
_PNPM_STOPPED = "ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL"
_NODE_TEST = r"\b(?:node|tsx)\s(?:[^\n&|;]*\s)?--test(?=\s|$)"


class _JestTest(msgspec.Struct, rename="camel"):
    title: str
    status: str
    ancestor_titles: list[str] = []
    failure_messages: list[str] | None = None


class _JestFile(msgspec.Struct, rename="camel"):
    name: str
    status: str = ""
    message: str = ""
    assertion_results: list[_JestTest] = []


class _JestReport(msgspec.Struct, rename="camel"):
    test_results: list[_JestFile]
    was_interrupted: bool = False


class Jest(TestRunner):
    """jest, and also vitest, whose JSON has the same form."""

    name = "jest"
    program = r"\b(?:jest|vitest)(?=\s|$)"

    def prepare(self, launch: Launch) -> None:
        is_node = re.search(r"\b(?:p?npm|npx|yarn|jest|vitest)\b", launch.line)
        if not is_node and not (launch.project / "package.json").exists():
            return
        if launch.thorough:
            launch.env["TUI_LOOP_THOROUGH"] = "1"
        hook = launch.folder / "hook.cjs"
        shutil.copyfile(Path(__file__).with_name("javascript_hook.txt"), hook)
        option = f"--require {json.dumps(str(hook), ensure_ascii=False)}"
        launch.extend_variable("NODE_OPTIONS", option)
        launch.env["TUI_LOOP_RESULTS"] = str(launch.folder)
        # A command that sets NODE_OPTIONS itself, as jest needs for ES modules, drops the hook.
        if re.search(r"NODE_OPTIONS=[^$\n&;]*\bjest\b[^\n&|;]*\Z", launch.text):
            by_npm = launch.scripts and launch.ends_with(r"\bnpm\b") and " -- " not in launch.line
            if launch.ends_with(r"\b(?:jest|p?npm|yarn)\b"):
                report = f"--outputFile={launch.folder}/jest-0.json"
                separator = ["--"] if by_npm else []
                launch.append(*separator, "--json", report)

    def select(self, launch: Launch, tests: Sequence[TestResult]) -> None:
        names = [test.name for test in tests]
        files = sorted({os.path.realpath(launch.project / test.file) for test in tests})
        pattern = f"{any_of(names)}$" if all(names) else ""
        launch.env["TUI_LOOP_ONLY"] = json.dumps({"pattern": pattern, "files": files})

    def read(self, launch: Launch, output: str) -> TestResults | None:
        results = TestResults(self.name)
        for path in sorted(launch.folder.glob("*.json")):
            try:
                report = msgspec.json.decode(read_file(path, limits.TEST_REPORT), type=_JestReport)
            except (ValueError, RecursionError):
                results.complete = False
                continue
            results.complete &= not report.was_interrupted
            for file in sorted(report.test_results, key=lambda file: file.name):
                _add_file(results, file, launch)
        if not results.tests:
            return None
        for name, pattern in _OTHER_FAILURES.items():
            if found := re.search(pattern, output):
                results.add(name, "failed", text=found[0])
        bailed = re.search(r"^Test Suites:.* \d+ of \d+ total", output, re.MULTILINE)
        if results.failed and ("--bail" in launch.text or (bailed and "skipped" not in bailed[0])):
            results.complete = False
        if _PNPM_STOPPED in output:
            results.complete = False
        return results


def _add_file(results: TestResults, file: _JestFile, launch: Launch) -> None:
    path = launch.relative(file.name)
    for test in file.assertion_results:
        test_id = " > ".join(filter(None, [path, *test.ancestor_titles, test.title]))
        text = _without_library_frames(clean("\n".join(test.failure_messages or ())))
        status = _STATUS.get(test.status, "skipped")
        results.add(test_id, status, test.title, path, launch.relative(text))
    if file.status == "failed" and all(test.status != "failed" for test in file.assertion_results):
        results.add(path, "failed", file=path, text=launch.relative(clean(file.message)))


def _without_library_frames(text: str) -> str:
    return re.sub(r"(?m)^.*(?:/node_modules/|\bnode:\w+[:/]|\(<anonymous>\)).*\n?", "", text)


_TAP_LINE = re.compile(
    r"^( *)(?:# Subtest: (.*)|(ok|not ok) \d+ - (.*)(?:\n\1  ---\n((?s:.*?))^\1  \.\.\.$)?)",
    re.MULTILINE,
)
_SPEC_LINE = re.compile(
    r"^( *)([▶✔✖⚠﹣]) (.*?)(?: \(([\d.]+)ms\)( # .*)?)?$((?:\n\1  (?! *[▶✔✖⚠﹣]).*)*)",
    re.MULTILINE,
)
_NODE_TOTALS = re.compile(r"^[#ℹ] tests \d+\n[#ℹ] suites \d+\n", re.MULTILINE)
_IS_FILE = re.compile(r"\S+\.[cm]?[jt]sx?")
# A test's depth, its name, its status and its text. With no status, the test only begins.
_Entry = tuple[int, str, TestStatus | None, str]


class NodeTest(TestRunner):
    name = "node"
    program = _NODE_TEST

    def select(self, launch: Launch, tests: Sequence[TestResult]) -> None:
        line = launch.line
        if len(launch.scripts) == 1 and re.fullmatch(r"(p?npm|yarn|bun) (run )?[\w:-]+", line):
            line = launch.scripts[0]
        if all(test.name for test in tests) and re.search(_NODE_TEST, line):
            only = shlex.quote(f"--test-name-pattern=^{any_of([test.name for test in tests])}$")
            launch.line = re.sub(_NODE_TEST, lambda found: f"{found[0]} {only}", line)

    def read(self, launch: Launch, output: str) -> TestResults | None:
        is_tap = "# Subtest: " in output
        if not is_tap and not _NODE_TOTALS.search(output):
            return None
        results = TestResults(self.name, complete=_NODE_TOTALS.search(output) is not None)
        results.complete &= _PNPM_STOPPED not in output
        parents: dict[int, str] = {}
        depth_before, failed_inside = 0, set[int]()
        for depth, name, status, text in _tap(output) if is_tap else _spec(output):
            name = launch.relative(name)
            parents = {level: each for level, each in parents.items() if level < depth}
            if status is None:
                parents[depth] = name
                failed_inside.discard(depth)
                depth_before = depth
                continue
            is_group, depth_before = depth_before > depth, depth
            if not is_group or (status == "failed" and depth not in failed_inside):
                file = name if _IS_FILE.fullmatch(name) else ""
                # Selecting a subtest needs its parent to run, so the outermost name selects.
                selector = "" if file else next(iter(parents.values()), name)
                text = launch.relative(_without_library_frames(text))
                results.add(" > ".join([*parents.values(), name]), status, selector, file, text)
            if status == "failed":
                failed_inside.update(parents)
        return results if results.tests else None


def _tap(output: str) -> Iterator[_Entry]:
    for indent, begun, verdict, rest, text in _TAP_LINE.findall(output):
        name, *directive = re.split(r" # (?=SKIP|TODO)", begun or rest, maxsplit=1)
        status: TestStatus = "passed" if verdict == "ok" else "failed"
        if directive:
            status = "skipped"
        text = re.sub(r"(?m)^ *(?:duration_ms|type|failureType):.*\n", "", text)
        yield len(indent), re.sub(r"\\([#\\])", r"\1", name), status if verdict else None, text


def _spec(output: str) -> Iterator[_Entry]:
    listed, _, recap = output.partition("\n✖ failing tests:\n")
    texts = {name: text for _, _, name, _, _, text in _SPEC_LINE.findall(recap)}
    for indent, mark, name, took, directive, text in _SPEC_LINE.findall(listed):
        status: TestStatus = "failed" if mark == "✖" else "passed"
        if directive or mark == "﹣":
            status = "skipped"
        begins = mark == "▶" and not took
        yield len(indent), name, None if begins else status, text or texts.get(name, "")
