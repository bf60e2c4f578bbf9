"""Giving a test's project the real node, go, cargo or mvn, and nothing else of the machine."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

NODE_PACKAGES = Path(__file__).parents[2] / ".toolchains/node_modules"


def use(project, program):
    """Put the program on the project's PATH, or skip the test if it is not installed."""
    found = shutil.which("node" if program in ("jest", "vitest") else program)
    if not found:
        pytest.skip(f"{program} is not installed")
    folder = Path(found).parent
    if program == "cargo":  # rustup's proxy would look for the toolchain in the test's HOME
        root = subprocess.check_output(["rustc", "--print", "sysroot"], text=True)
        folder = Path(root.strip(), "bin")
    project.env["PATH"] += f"{os.pathsep}{folder}"
    if program == "go":  # with a cache for each test, each would compile the standard library
        cache = Path(tempfile.gettempdir(), f"tui-loop-tests-go-{os.getuid()}")
        project.env |= {"GOCACHE": str(cache), "GOTOOLCHAIN": "local", "GOPROXY": "off"}
        project.env["CGO_ENABLED"] = "0"
    project.env["npm_config_update_notifier"] = "false"
    if program in ("jest", "vitest"):
        if not NODE_PACKAGES.is_dir():
            pytest.skip("'make test-toolchains' installs jest and vitest")
        (project.root / "node_modules").symlink_to(NODE_PACKAGES)
