"""The Linux sandboxes, for tests that need a real one."""

import shutil
import subprocess

import pytest


def skip_without_bubblewrap(*options):
    trial = ["bwrap", "--ro-bind", "/", "/", *options, "true"]
    if not shutil.which("bwrap") or subprocess.call(trial):
        pytest.skip("the sandbox needs a bubblewrap that works")


def skip_without_claudes_sandbox():
    skip_without_bubblewrap("--unshare-net")
    if not shutil.which("socat"):
        pytest.skip("Claude Code's sandbox needs socat")
