"""A temporary folder on a disk that ignores case: the usual one on a Mac, or else a new mount."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.project import wait_for

SERVER = ["/usr/bin/python3", "-I", Path(__file__).with_name("caseless_fs.py")]


@contextmanager
def caseless_folder(tmp_path):
    store, mount = tmp_path / "store", tmp_path / "disk"
    mount.mkdir()
    if (tmp_path / "DISK").exists():
        yield mount
        return
    if not Path(SERVER[0]).exists():
        pytest.skip("a mount that ignores case needs /usr/bin/python3")
    store.mkdir()
    log = tmp_path / "mount.log"
    with log.open("w") as errors:
        server = subprocess.Popen(
            [*SERVER, store, mount], stdin=subprocess.PIPE, stderr=errors, start_new_session=True
        )
    with server:  # this closes its stdin, and so does our death: then it unmounts
        wait_for(lambda: mount.is_mount() or server.poll() is not None)
        if not mount.is_mount():
            why = log.read_text().strip().rpartition("\n")[2]
            pytest.skip(f"a mount that ignores case needs fuse3 and python3-fusepy: {why}")
        yield mount
