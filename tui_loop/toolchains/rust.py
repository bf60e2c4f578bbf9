"""Rust, whose tests often stand in the same file as the code."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tui_loop.documents import parse_toml
from tui_loop.process.caches import SharedCache
from tui_loop.toolchains.base import Detected, Original, Outside, Project, Toolchain, by_line
from tui_loop.toolchains.project_files import read_manifest, read_table, table_at
from tui_loop.toolchains.results import TestResult, TestResults, TestStatus
from tui_loop.toolchains.runner import Launch, TestRunner

# Each key of cargo's [build] table that names a folder, and the variables that come before it.
_BUILD_FOLDERS = {
    "target-dir": ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"),
    "build-dir": ("CARGO_BUILD_BUILD_DIR",),
}
_TEST_ITEM = re.compile(
    r"^#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?test\b)[^\n]*?\]"  # its attribute
    r"\s*(?:#\[[^\n]*\n)*"
    r"(?:[^\n]*[;}][ \t]*$|(?s:.*?)^\};?[ \t]*$)\n?",  # one line, or up to a brace at the margin
    re.MULTILINE,
)
_MODULE = re.compile(r"^(?:pub(?:\([\w ]+\))? )?mod (\w+);", re.MULTILINE)
_STATUS: dict[str, TestStatus] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_TARGET = re.compile(
    r"^ +(?:Running (?:unittests )?(\S+) \((?:\S*[/\\])?([\w-]+)-\w++\)|Doc-tests (\S+))$",
    re.MULTILINE,
)
_TEST = re.compile(
    r"^test ([^\n]+?)(?: - should panic)? \.\.\. (.*?)(?=^test [^\n]+ \.\.\. |^test result: |\Z)",
    re.MULTILINE | re.S,
)
_VERDICT = re.compile(r"\A(?:ok|FAILED|ignored)\b|(?:ok|FAILED)$", re.MULTILINE)
_FAILED_NAMES = re.compile(r"^failures:\n((?:    .*\n)+)", re.MULTILINE)
_TEXT = re.compile(r"^---- (.+?) stdout ----\n(.*?)(?=^---- |^failures:$)", re.MULTILINE | re.S)
_TOTALS = re.compile(
    r"^test result: \w+\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored", re.MULTILINE
)


class CargoTest(TestRunner):
    """`cargo test`, whose usual output names every test."""

    name = "cargo"
    program = r"\bcargo\s+(?:\+\S+\s+)?test\b"

    def prepare(self, launch: Launch) -> None:
        def rewritten(found: re.Match[str]) -> str:
            rest = re.sub(r"\s(?:-q|--quiet)(?=\s|$)", "", found[2])  # it would print only dots
            if launch.thorough and "--no-fail-fast" not in rest:
                rest = f" --no-fail-fast{rest}"
            return f"{found[1]}{rest}"

        launch.line = re.sub(rf"({self.program})([^&|;\n]*)", rewritten, launch.line)

    def select(self, launch: Launch, tests: Sequence[TestResult]) -> None:
        names = [test.name for test in tests]
        if launch.ends_with(self.program) and all(re.fullmatch(r"[\w:]+", n) for n in names):
            separator = [] if " -- " in launch.line else ["--"]
            launch.append(*separator, *dict.fromkeys(names))

    def read(self, launch: Launch, output: str) -> TestResults | None:
        targets = list(_TARGET.finditer(output)) if "\nrunning " in output else []
        results = TestResults(self.name)
        for target, following in zip(targets, [*targets[1:], None], strict=False):
            part = output[target.end() : following.start() if following else None]
            texts, verdicts = dict(_TEXT.findall(part)), sorted(_verdicts(part))
            for name, verdict in verdicts:
                text = re.sub(r"(?ms)^stack backtrace:.*", "", texts.get(name, ""))
                name = re.sub(r" \(line \d+\)", "", name)  # an edit above moves a doc test
                owner = f"{target[2]} {target[1]}" if target[1] else f"{target[3]} docs"
                file = target[1] if target[1] and not target[1].startswith("src/") else ""
                if not os.path.isfile(launch.project / file):
                    file = ""
                results.add(f"{owner}: {name}", _STATUS[verdict], name, file, text)
            counted = sum(int(count) for totals in _TOTALS.findall(part) for count in totals)
            has_ended = "\nrunning " not in part or "\ntest result: " in part
            results.complete &= has_ended and counted == len(verdicts)
        # Without --no-fail-fast, cargo stops at the first target that fails, and counts none.
        if results.failed and not re.search(r"(?m)^error: \d+ targets? failed", output):
            results.complete = False
        return results if results.tests else None


class Rust(Toolchain):
    name = "rust"
    markers = ("Cargo.toml",)
    runners = (CargoTest(),)
    roles = {
        "code": r"[^/]*\.rs",
        "code with tests": r"[^/]*\.rs",
        "test": r"(tests?|__tests__|spec)/.*\.rs",
        "setting": r"\.?(clippy|rustfmt)\.toml|nextest\.toml|\.cargo/config(\.toml)?",
        "manifest": r"Cargo\.lock",
    }
    commands = {
        "format": "cargo fmt",
        "lint": "cargo clippy",
        "test": "cargo test, cargo nextest run",
        "build": "cargo build, cargo check",
        "ship": "cargo publish, cargo release",
    }
    settings_in_manifests = {
        "Cargo.toml": [
            *(("lints",), ("workspace", "lints"), ("profile", "test"), ("profile", "dev")),
            *(("package", "autotests"), ("lib", "test"), ("lib", "doctest"), ("lib", "harness")),
        ]
    }
    caches = (("target", "Cargo.toml"),)
    variables = "CARGO_* RUST_* RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS RUSTC_WRAPPER".split()
    home_paths = ".rustup .cargo".split()
    shared_caches = (
        SharedCache("cargo", "", "{cargo}/registry"),
        SharedCache("cargo", "", "{cargo}/git"),
    )

    def detect(self, project: Project) -> Detected | None:
        if "Cargo.toml" not in project.names:
            return None
        checks = by_line("cargo clippy -- -D warnings", "cargo test")
        run = "cargo run" if _may_have_a_program(project.path) else None
        return Detected(checks, "cargo build --release", run)

    async def find_outside(self, original: Original) -> Outside:
        """Give each workspace its own target folder. In a shared one, old builds pass for new."""
        outside = Outside()
        for key, names in _BUILD_FOLDERS.items():
            folders = [original.project / original.env[n] for n in names if original.env.get(n)]
            if folders:
                is_shared = not folders[0].resolve().is_relative_to(original.root)
            else:
                is_shared = _is_shared_by_a_config(key, original)
            if is_shared:
                outside.variables[names[0]] = f"{original.spare}/cargo-{key}"
        return outside

    def split_tests(self, text: str) -> tuple[str, str]:
        text = text.replace("\r\n", "\n")
        return _TEST_ITEM.sub("", text), "".join(_TEST_ITEM.findall(text))

    def old_code_with_new_tests(self, before: str, after: str) -> str:
        old_code, _ = self.split_tests(before)
        new_code, new_tests = self.split_tests(after)
        # A new module may hold more tests, and they are compiled only if it is declared.
        added = set(_MODULE.findall(new_code)) - set(_MODULE.findall(old_code))
        modules = "".join(f"pub mod {name};\n" for name in sorted(added))
        return f"{old_code}\n{modules}{new_tests}"


def _verdicts(output: str) -> Iterator[tuple[str, str]]:
    """Yield each test's name and verdict. On one thread, what a test prints comes between them."""
    failed = {name.strip() for name in "".join(_FAILED_NAMES.findall(output)).splitlines()}
    for name, rest in _TEST.findall(output):
        if name in failed:
            yield name, "FAILED"
        elif found := _VERDICT.search(rest):
            yield name, found[0]


def _is_shared_by_a_config(key: str, original: Original) -> bool:
    """Return whether one of cargo's config files names a folder that a copy would use too."""
    home = original.env.get("CARGO_HOME") or os.path.expanduser("~/.cargo")
    crates = [
        (original.root / path).parent for path in original.files if path.endswith("Cargo.toml")
    ]
    above = {each / ".cargo" for crate in crates for each in (crate, *crate.parents)}
    for folder in (*above, Path(home)) if crates else ():
        for name in ("config.toml", "config"):
            with suppress(ValueError):
                named = table_at(parse_toml(read_manifest(folder / name)), "build").get(key)
                if not isinstance(named, str):
                    continue
                is_inside = (folder.parent / named).resolve().is_relative_to(original.root)
                if os.path.isabs(named) or not (is_inside and folder.is_relative_to(original.root)):
                    return True
    return False


def _may_have_a_program(folder: Path) -> bool:
    """Return False for a crate that is only a library. A workspace's members are not read."""
    manifest = read_table(folder / "Cargo.toml")
    if "bin" in manifest or "workspace" in manifest:
        return True
    return (folder / "src/main.rs").exists() or (folder / "src/bin").is_dir()
