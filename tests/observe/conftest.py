import os
import shutil
import subprocess

import pytest


@pytest.fixture(scope="module")
def display():
    """An X server of our own."""
    if missing := [n for n in ("Xvfb", "xdotool", "import", "xlogo") if not shutil.which(n)]:
        pytest.skip(f"not installed: {', '.join(missing)}")
    reading, writing = os.pipe()
    server = subprocess.Popen(
        ["Xvfb", "-displayfd", str(writing), "-screen", "0", "640x480x24", "-noreset"],
        pass_fds=[writing],
        stderr=subprocess.DEVNULL,
    )
    os.close(writing)
    with open(reading) as pipe:
        number = pipe.readline().strip()
    assert number, "Xvfb did not start"
    yield f":{number}"
    server.terminate()
    server.wait()
