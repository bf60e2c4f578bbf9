"""Rust, whose tests often stand in the same file as the code."""

from __future__ import annotations

import re

from tui_loop.toolchains.base import Detected, Project, Toolchain, by_line

_TEST_ITEM = re.compile(
    r"^#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?test\b)[^\n]*?\]"  # its attribute
    r"\s*(?:#\[[^\n]*\n)*"
    r"(?:[^\n]*[;}][ \t]*$|(?s:.*?)^\};?[ \t]*$)\n?",  # one line, or up to a brace at the margin
    re.MULTILINE,
)
_MODULE = re.compile(r"^(?:pub(?:\([\w ]+\))? )?mod (\w+);", re.MULTILINE)


class Rust(Toolchain):
    name = "rust"
    markers = ("Cargo.toml",)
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

    def detect(self, project: Project) -> Detected | None:
        if "Cargo.toml" not in project.names:
            return None
        checks = by_line("cargo clippy -- -D warnings", "cargo test")
        return Detected(checks, "cargo build --release", "cargo run")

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
