"""Private folders outside the project, for the temporary files and the report of a session."""

from __future__ import annotations

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tui_loop.process.private_folder import PrivateFolder

# Programs put sockets in TMPDIR, and on macOS a socket's path has room for 104 bytes. There the
# usual temporary folder takes 56 of them.
_LONGEST_PARENT = 40


@dataclass(frozen=True, slots=True)
class Scratch:
    folder: Path

    @property
    def report(self) -> Path:
        return self.folder / "report.json"

    @property
    def variables(self) -> dict[str, str]:
        folder = str(self.folder)
        return {"TUI_LOOP_SCRATCH": folder, "TMPDIR": folder, "TUI_LOOP_REPORT": str(self.report)}

    def make(self) -> None:
        """Make the folder, with no report in it."""
        self.folder.parent.mkdir(mode=0o700, exist_ok=True)  # a cleaner of old files may take it
        self.folder.mkdir(mode=0o700, exist_ok=True)
        if not self.report.is_dir():
            self.report.unlink(missing_ok=True)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


class ScratchFolders:
    """One run's scratch folders. Each work tree has its own, which keeps its path for the run."""

    def __init__(self, repository: Path) -> None:
        self._repository = repository
        self._top: PrivateFolder | None = None
        self._names: dict[Path, str] = {}

    def of(self, work_tree: Path) -> Scratch:
        if self._top is None:
            usual = Path(tempfile.gettempdir()).resolve()
            is_long = len(os.fsencode(usual)) > _LONGEST_PARENT and os.access("/tmp", os.W_OK)
            is_inside = usual.is_relative_to(self._repository.resolve())
            parent = "/tmp" if is_long or is_inside else usual
            self._top = PrivateFolder(os.path.realpath(parent))
        name = self._names.setdefault(work_tree, str(len(self._names) + 1))
        return Scratch(self._top.path / name)

    def close(self) -> None:
        if self._top:
            self._top.close()
