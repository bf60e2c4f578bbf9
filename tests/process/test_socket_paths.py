"""On macOS a socket's path has room for 104 bytes, and the usual temporary folder is long."""

import os
import tempfile

from tui_loop.engine.run.scratch import ScratchFolders


def test_a_sessions_temporary_folder_leaves_room_for_a_socket(tmp_path, monkeypatch):
    (long := tmp_path / ("T" * 56)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(long))
    folders = ScratchFolders(tmp_path / "project")
    try:
        as_multiprocessing_names_it = "pymp-abcdefgh/listener-abcdefgh"
        assert len(os.fsencode(folders.of(tmp_path).folder / as_multiprocessing_names_it)) < 104
    finally:
        folders.close()
