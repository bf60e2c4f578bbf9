"""The Linux sandbox, for tests that need the real one."""

import shutil
import subprocess

import pytest

_TRIAL = ["bwrap", "--ro-bind", "/", "/", "--unshare-net", "true"]


def skip_without_bubblewrap():
    if not (shutil.which("bwrap") and shutil.which("socat")) or subprocess.call(_TRIAL):
        pytest.skip("the sandbox needs socat, and a bubblewrap that works")
