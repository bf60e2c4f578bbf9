"""`go test`, which names every test because GOFLAGS makes it verbose."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from tui_loop.checks.results import TestResult, TestResults, TestStatus
from tui_loop.checks.runners.base import Launch, TestRunner, any_of
from tui_loop.files import config_home, read_text

_STATUS: dict[str, TestStatus] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_BEGINS = re.compile(r"=== (?:RUN|CONT|NAME|PAUSE) +(\S*)")
_VERDICT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
_PACKAGE = re.compile(r"(ok  |FAIL)\t(\S+)(?:\t| (\[\w+ failed\]))")


class GoTest(TestRunner):
    name = "go"
    program = r"\bgo\s+test\b"

    def prepare(self, launch: Launch) -> None:
        is_other_tool = re.fullmatch(r"go (?:vet|build)\b[^&;|]*", launch.line)
        has_module = (launch.project / "go.mod").exists()
        if re.search(self.program, launch.text) or (has_module and not is_other_tool):
            # The variable would hide the flags that `go env -w` has stored.
            stored = re.search(r"(?m)^GOFLAGS=(.*)", read_text(config_home().parent / "go/env"))
            launch.env.setdefault("GOFLAGS", stored[1] if stored else "")
            launch.extend_variable("GOFLAGS", "-v")

    def select(self, launch: Launch, tests: Sequence[TestResult]) -> None:
        if all(names := [test.name for test in tests]):
            launch.extend_variable("GOFLAGS", f"-run=^{any_of(names)}$")

    def read(self, launch: Launch, output: str) -> TestResults | None:
        if not re.search(r"--- (?:PASS|FAIL|SKIP): |FAIL\t", output):
            return None
        results = TestResults(self.name)
        verdicts: dict[str, TestStatus] = {}
        texts: dict[str, list[str]] = defaultdict(list)
        running, begun = "", set[str]()
        for line in _plain_lines(output):
            if found := _BEGINS.match(line):
                begun.add(running := found[1])
            elif found := _VERDICT.search(line):
                running = found[2]
                verdicts[running] = _STATUS[found[1]]
            elif found := _PACKAGE.match(line):
                package, crashed = found[2], "panic" in texts
                for name, status in verdicts.items():
                    text = "\n".join(texts[name] + texts["panic"])
                    results.add(f"{package}.{name}", status, name.partition("/")[0], text=text)
                if found[1] == "FAIL" and "failed" not in verdicts.values():
                    told = [line for lines in texts.values() for line in lines]
                    results.add(package, "failed", text="\n".join(told) or _build_errors(output))
                results.complete &= not crashed and not begun - {"", *verdicts}
                running, begun, verdicts, texts = "", set(), {}, defaultdict(list)
            elif line not in ("PASS", "FAIL"):
                running = "panic" if line.startswith("panic: ") else running
                texts[running].append(line)
        results.complete &= not begun and not (results.failed and "-failfast" in launch.text)
        return results if results.tests else None


def _plain_lines(output: str) -> Iterator[str]:
    """Yield the lines of the output. Those of `go test -json` are unpacked, package by package."""
    packed: dict[str, str] = defaultdict(str)
    for line in output.splitlines():
        if line.startswith('{"Time":'):
            with suppress(ValueError):
                event = json.loads(line)
                packed[event.get("Package", "")] += event.get("Output", "")
        else:
            yield line
    for text in packed.values():
        yield from text.splitlines()


def _build_errors(output: str) -> str:
    return "\n".join(re.findall(r"(?m)^\S+\.go:\d+:\d+: .*", output))
