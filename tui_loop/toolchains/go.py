"""Go."""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from tui_loop.documents import parse_json
from tui_loop.files import read_text
from tui_loop.process.caches import SharedCache
from tui_loop.toolchains.base import Detected, Project, Toolchain, by_line
from tui_loop.toolchains.results import TestResult, TestResults, TestStatus
from tui_loop.toolchains.runner import Launch, TestRunner, any_of

_STATUS: dict[str, TestStatus] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_BEGINS = re.compile(r"=== (?:RUN|CONT|NAME|PAUSE) +(\S*)")
_VERDICT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
_PACKAGE = re.compile(r"(ok  |FAIL)\t(\S+)(?:\t| (\[\w+ failed\]))")
_BUILD_OUTPUT = re.compile(r"^# (\S+).*\n((?:(?:\S+:\d+[:\d]*: |\t|package ).*\n)+)", re.MULTILINE)


class GoTest(TestRunner):
    """`go test`, which names every test because GOFLAGS makes it verbose."""

    name = "go"
    program = r"\bgo\s+test\b"

    def prepare(self, launch: Launch) -> None:
        is_other_tool = re.fullmatch(r"go (?:vet|build)\b[^&;|]*", launch.line)
        has_module = (launch.project / "go.mod").exists()
        if re.search(self.program, launch.text) or (has_module and not is_other_tool):
            # The variable would hide the flags that `go env -w` has stored.
            stored = re.search(r"(?m)^GOFLAGS=(.*)", read_text(settings_file(launch.env)))
            launch.env.setdefault("GOFLAGS", stored[1] if stored else "")
            launch.extend_variable("GOFLAGS", "-v")

    def select(self, launch: Launch, tests: Sequence[TestResult]) -> None:
        if all(names := [test.name for test in tests]):
            launch.extend_variable("GOFLAGS", f"-run=^{any_of(names)}$")

    def without_additions(self, output: str) -> str:
        return re.sub(r"(?m)^=== (?:RUN|PAUSE|CONT) .*\n", "", output)

    def read(self, launch: Launch, output: str) -> TestResults | None:
        if not re.search(r"--- (?:PASS|FAIL|SKIP): |FAIL\t", output):
            return None
        results = TestResults(self.name)
        verdicts: dict[str, TestStatus] = {}
        texts: dict[str, list[str]] = defaultdict(list)
        running, begun = "", set[str]()
        lines = list(_plain_lines(output))
        build_errors = _build_errors(lines)
        for line in lines:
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
                    text = "\n".join(each for told in texts.values() for each in told)
                    if found[3] and build_errors:  # the fault may be in a package that it imports
                        text = build_errors.get(package) or "".join(build_errors.values())
                    results.add(package, "failed", text=text)
                results.complete &= not crashed and not begun - {"", *verdicts}
                running, begun, verdicts, texts = "", set(), {}, defaultdict(list)
            elif line not in ("PASS", "FAIL") and not line.startswith("?   \t"):
                if line.startswith("panic: "):
                    running = "panic"
                texts[running].append(line)
        for package, text in build_errors.items():
            # A broken package that has no tests may get no line of its own.
            if package not in results.tests and f"ok  \t{package}\t" not in output:
                results.add(package, "failed", text=text)
        results.complete &= not begun and not (results.failed and "-failfast" in launch.text)
        return results if results.tests else None


class Go(Toolchain):
    name = "go"
    markers = ("go.mod",)
    runners = (GoTest(),)
    roles = {
        "code": r"[^/]*\.go",
        "setting": r"\.golangci\.\w+|staticcheck\.conf",
        "manifest": r"go\.sum",
    }
    commands = {
        "format": "gofmt, go fmt, gofumpt, goimports",
        "lint": "go vet, golangci-lint run, staticcheck",
        "test": "go test, gotestsum, richgo test",
        "build": "go build",
        "ship": "goreleaser",
    }
    variables = """
        GOPATH GOROOT GOBIN GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOFLAGS GOCACHE GOMODCACHE
        GOTOOLCHAIN CGO_* GOLANGCI_LINT_CACHE
    """.split()
    home_paths = ".goenv sdk {config}/go/env {support}/go/env".split()
    shared_caches = (
        SharedCache("go", "GOCACHE", "{cache}/go-build"),
        SharedCache("go", "GOMODCACHE", "{go}/pkg/mod"),
        SharedCache("go", "", "{go}/pkg/sumdb"),
        SharedCache("golangci-lint", "GOLANGCI_LINT_CACHE", "{cache}/golangci-lint"),
    )

    def detect(self, project: Project) -> Detected | None:
        if "go.mod" not in project.names:
            return None
        return Detected(by_line("go vet ./...", "go test ./..."), "go build ./...", "go run .")


def _plain_lines(output: str) -> Iterator[str]:
    """Yield the lines of the output. Those of `go test -json` are unpacked, package by package."""
    packed: dict[str, str] = defaultdict(str)
    for line in output.splitlines():
        if line.startswith(('{"Time":', '{"ImportPath":')):
            with suppress(ValueError):
                event = parse_json(line)
                packed[event.get("Package", "")] += event.get("Output", "")
        else:
            yield line
    for text in packed.values():
        yield from text.splitlines()


def _build_errors(lines: list[str]) -> dict[str, str]:
    """Return the compiler's errors by package. Go prints them apart from the package's verdict."""
    errors: dict[str, str] = defaultdict(str)
    for package, text in _BUILD_OUTPUT.findall("\n".join([*lines, ""])):
        if re.search(r"\.go:[\d:]+ (?!warning|note)|^package ", text):
            errors[package.removesuffix("_test")] += text
    return errors


def settings_file(env: Mapping[str, str], platform: str = sys.platform) -> Path:
    """Return the file that `go env -w` writes."""
    if env.get("GOENV"):
        return Path(env["GOENV"])
    home = Path(env.get("HOME") or Path.home())
    if platform == "darwin":
        return home / "Library/Application Support/go/env"
    return Path(env.get("XDG_CONFIG_HOME") or home / ".config") / "go/env"
