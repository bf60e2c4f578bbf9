"""Swift, with its package manager."""

from __future__ import annotations

import re

from tui_loop.toolchains.base import Detected, Project, Toolchain, by_line
from tui_loop.toolchains.project_files import read_manifest


class Swift(Toolchain):
    name = "swift"
    markers = ("Package.swift",)
    roles = {"code": r"[^/]*\.swift", "test": r"[^/]*Tests?\.swift", "setting": r"\.swiftlint\.yml"}
    commands = {"lint": "swiftlint", "test": "swift test", "build": "swift build"}
    variables = "SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET TOOLCHAINS".split()
    home_paths = ".swiftly Library/Developer".split()

    def detect(self, project: Project) -> Detected | None:
        if "Package.swift" not in project.names:
            return None
        return Detected(
            by_line("swift build --disable-sandbox"),
            "swift build -c release --disable-sandbox",
            _run_line(read_manifest(project.path / "Package.swift")),
        )


def _run_line(manifest: str) -> str | None:
    package = re.search(r'Package\(\s*name:\s*"([^"]+)"', manifest)
    targets = re.findall(r'\.executableTarget\(\s*name:\s*"([^"]+)"', manifest)
    if not targets:
        return None
    return f"swift run {package[1] if package and package[1] in targets else targets[0]}"
