"""A private folder's own copies of the environments that lie outside the repository."""

from __future__ import annotations

import os
from pathlib import Path

from tui_loop.engine.folders.local_files import LocalFiles, Progress
from tui_loop.engine.folders.originals import Originals, scan_originals
from tui_loop.engine.folders.relocation import Relocation
from tui_loop.engine.folders.signatures import Signatures
from tui_loop.repo import worktrees
from tui_loop.repo.git import Git


def moves_for(originals: Originals, root: Path) -> dict[str, str]:
    """Return the path of each original, with that of its copy for the private folder at `root`."""
    checkout, tools = originals.git.root, worktrees.tools_of(root)
    moves = {str(checkout): str(root), str(originals.spare): str(tools)}
    # A shell that came to the checkout through a link has given that path to its tools.
    started_in = Path(os.environ.get("PWD", "/"))
    for spelling in (started_in, *started_in.parents):
        if spelling.is_absolute() and spelling.resolve() == checkout:
            moves[str(spelling)] = str(root)
    for source, name in originals.outside.folders.items():
        moves[str(source)] = str(tools / name)
    return moves


class ToolCopy:
    """The copy of one environment. The methods block, so call them in a thread."""

    def __init__(self, source: Path, name: str, git: Git, relocation: Relocation) -> None:
        self._source = source
        self._folder = worktrees.tools_of(git.root) / name
        self._files = LocalFiles(source, self._folder, git.state_dir / f"{name}.json", relocation)

    def refresh(self, on_progress: Progress, *, undo: bool, undo_setup: bool) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        originals, _ = scan_originals(self._source, os.listdir(self._source))
        present = self._entries()
        kept = [] if undo else present
        self._files.refresh(
            originals, present, kept=kept, undo_setup=undo_setup, on_progress=on_progress
        )

    def _entries(self) -> list[str]:
        paths = self._folder.glob("*")
        return [
            f"{path.name}/" if path.is_dir() and not path.is_symlink() else path.name
            for path in paths
        ]

    def scan(self) -> Signatures:
        return self._files.scan(self._entries())

    def note_setup(self, before: Signatures, manifests: list[str]) -> None:
        self._files.note_setup(before, self.scan(), manifests)

    def is_set_up_for(self, manifests: str) -> bool:
        return self._files.is_set_up_for(manifests)

    def has_changed(self) -> bool:
        return self._files.has_changed(self._entries())
