"""Bringing a workflow's uncommitted files to the checkout, without overwriting the person's."""

from __future__ import annotations

import asyncio
import filecmp
import os
import shutil
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from tui_loop.engine.folders import signatures
from tui_loop.engine.folders.relocation import Relocation
from tui_loop.engine.run.run import Run
from tui_loop.files import TEMPORARY, read_file
from tui_loop.modes.workflow import versions
from tui_loop.modes.workflow.versions import Versions
from tui_loop.records import store
from tui_loop.repo import checkouts, shelf
from tui_loop.repo.git import Git
from tui_loop.text import listing

_REWRITTEN_UP_TO = 64 * 1024 * 1024  # bytes


class StoredOutputs(store.Stored):
    """The ignored files that workflows have made. Until the person edits one, it is not theirs."""

    signatures: dict[str, str] = {}


class Handover:
    """One move of files from a workspace to the checkout. After a kill it can be done again."""

    def __init__(self, run: Run, source: Path, checkout: Git, name: str) -> None:
        """`name` is the workflow's."""
        self._run = run
        self._source = source
        self._git = checkout
        self._relocation = Relocation({str(source): str(checkout.root)})
        self._aside = checkout.aside / shelf.new_name("workflow", name).replace("/", "-")
        self._outputs_file = checkout.state_dir / "workflow-outputs.json"
        self._outputs = store.load_if_whole(self._outputs_file, StoredOutputs) or StoredOutputs()
        self._conflicts: list[str] = []  # the files that the person has changed too
        self._spared: list[str] = []  # their ignored files
        self._replaced: list[str] = []  # their uncommitted files, which the workflow has changed

    async def deliver(
        self, paths: Collection[str], ours: Versions, seen: Mapping[str, str]
    ) -> list[str]:
        """Make these paths as the workspace has them. Return those that the person changed too.

        `seen` has the versions of the checkout's files that the workflow began from.
        """
        if not paths:
            return []
        theirs = await versions.read(self._git)
        await asyncio.to_thread(self._deliver, paths, ours, theirs, seen)
        if self._replaced:
            text = f"The workflow changed your uncommitted {listing(self._replaced, 5)}."
            self._run.notice(f"{text} The earlier versions are in {self._aside / 'before'}.")
        if self._spared:
            text = f"Your {listing(self._spared, 5)}, which git ignores, was left as it is."
            self._run.warn(f"{text} {self._where(self._spared)}")
        if self._conflicts:
            text = f"You and the workflow both changed {listing(self._conflicts, 5)}."
            self._run.warn(f"{text} Yours stays. {self._where(self._conflicts)}")
        return self._conflicts

    def _where(self, paths: list[str]) -> str:
        kept = [path for path in paths if _is_file(self._source / path)]
        deleted = [path for path in paths if not _is_file(self._source / path)]
        told = []
        if kept:
            place = self._aside / "workflow" / (kept[0] if len(kept) == 1 else "")
            told.append(f"The workflow's version is in {place}.")
        if deleted:
            told.append(f"The workflow deleted {listing(deleted, 5)}.")
        return " ".join(told)

    def _deliver(
        self, paths: Collection[str], ours: Versions, theirs: Versions, seen: Mapping[str, str]
    ) -> None:
        outputs = self._outputs.signatures
        # Deletions go first: a file may stand where a folder was, or the reverse.
        for path in sorted(paths, key=lambda path: (_is_file(self._source / path), path)):
            if self._is_there(path):
                continue
            version, file = theirs.files.get(path), self._git.root / path
            if path in theirs.ignored:
                refused = None if outputs.get(path) == version else self._spared
            elif version != seen.get(path) or (version is None and _is_file(file)):
                refused = self._conflicts
            else:
                refused = None
            if refused is None and not self._write(path, keep_old=path in theirs.uncommitted):
                refused = self._conflicts
            if refused is not None:
                refused.append(path)
                if _is_file(self._source / path):
                    self._copy(self._source / path, self._kept_at("workflow", path))
            elif path in ours.ignored and _is_file(file):
                outputs[path] = signatures.of_original(file.lstat())
        self._outputs.signatures = {
            p: s for p, s in outputs.items() if _is_file(self._git.root / p)
        }
        store.save(self._outputs_file, self._outputs, sync=False)

    def _is_there(self, path: str) -> bool:
        """Return whether the checkout already has what would be written."""
        source, file = self._source / path, self._git.root / path
        if not (_is_file(source) and _is_file(file)):
            return _is_file(source) == _is_file(file)
        if source.is_symlink() or file.is_symlink():
            are_links = source.is_symlink() and file.is_symlink()
            return are_links and self._relocation.in_text(os.readlink(source)) == os.readlink(file)
        ours, theirs = source.stat(), file.stat()
        if (ours.st_mode ^ theirs.st_mode) & 0o100:
            return False
        if max(ours.st_size, theirs.st_size) > _REWRITTEN_UP_TO:
            return filecmp.cmp(source, file, shallow=False)
        return self._relocation.in_bytes(read_file(source)) == read_file(file)

    def _write(self, path: str, *, keep_old: bool) -> bool:
        """Write or delete the file. Return False if a folder, a file or a link is in the way."""
        source, file = self._source / path, self._git.root / path
        if file.parent.resolve() != file.parent:
            return False
        if keep_old and _is_file(file):
            shutil.copy2(file, self._kept_at("before", path), follow_symlinks=False)
            self._replaced.append(path)
        try:
            if _is_file(source):
                file.parent.mkdir(parents=True, exist_ok=True)
                self._copy(source, file)
            else:
                file.unlink()
                checkouts.drop_empty_folders(self._git.root, path)
        except (FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError):
            return False
        return True

    def _kept_at(self, kind: str, path: str) -> Path:
        self._aside.mkdir(parents=True, exist_ok=True, mode=0o700)
        place = self._aside / kind / path
        place.parent.mkdir(parents=True, exist_ok=True)
        return place

    def _copy(self, source: Path, file: Path) -> None:
        """Replace the file in one step, with the workspace's path turned into the checkout's."""
        with tempfile.TemporaryDirectory(suffix=TEMPORARY, dir=file.parent) as folder:
            copy = Path(folder, TEMPORARY)
            if source.is_symlink():
                copy.symlink_to(self._relocation.in_text(os.readlink(source)))
            elif source.stat().st_size > _REWRITTEN_UP_TO:
                shutil.copy(source, copy)
            else:
                copy.write_bytes(self._relocation.in_bytes(read_file(source)))
                shutil.copymode(source, copy)
            copy.replace(file)


def _is_file(path: Path) -> bool:
    return path.is_symlink() or path.is_file()
