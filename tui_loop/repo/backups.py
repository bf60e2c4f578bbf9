"""Backups of the person's untracked files, so that a failed attempt can be undone.

They are plain files in our state folder: git never sees them, so a secret cannot reach a commit,
and a file is copied again only when its size, time or inode changes.
"""

from __future__ import annotations

import filecmp
import os
import shutil
from contextlib import suppress
from hashlib import blake2s
from pathlib import Path

# Beyond these a file gets a hard link, which undoes a deletion or a replacement but not an edit
# in place.
COPIED_UP_TO = 256 * 1024 * 1024
COPIED_IN_ALL = 2048 * 1024 * 1024


def signature(path: str | Path) -> str:
    """Return a value that changes whenever the file does; empty if there is no such file."""
    try:
        info = os.lstat(path)
    except OSError:
        return ""
    return f"{info.st_size}-{info.st_mtime_ns}-{info.st_ino}-{info.st_mode:o}"


def _size(version: str) -> int:
    return int(version.partition("-")[0] or 0)


class Backups:
    def __init__(self, root: Path, folder: Path) -> None:
        self._root = root
        self._folder = folder
        self._held: dict[str, str] | None = None

    def _name(self, path: str, version: str) -> str:
        return blake2s(os.fsencode(f"{path}\0{version}"), digest_size=16).hexdigest()

    def _backup(self, path: str, version: str) -> Path:
        return self._folder / self._name(path, version)

    def hold(self, files: dict[str, str]) -> None:
        """Keep a backup of exactly these versions of these files."""
        if files == self._held:
            return
        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        wanted = {self._name(path, version): path for path, version in files.items()}
        present = set(os.listdir(self._folder))
        for name in present - wanted.keys():
            os.unlink(self._folder / name)
        room = COPIED_IN_ALL
        for size, name in sorted((_size(files[path]), name) for name, path in wanted.items()):
            room -= size
            if name not in present:
                fits = size <= COPIED_UP_TO and room >= 0
                with suppress(FileNotFoundError, PermissionError, shutil.SpecialFileError):
                    self._copy(self._root / wanted[name], self._folder / name, fits)
        self._held = dict(files)

    def _copy(self, source: Path, backup: Path, fits: bool) -> None:
        if not fits:
            with suppress(OSError):
                os.link(source, backup)
        elif not source.is_dir() or source.is_symlink():
            partial = backup.with_suffix(".partial")
            shutil.copy2(source, partial, follow_symlinks=False)
            partial.rename(backup)

    def is_unchanged(self, path: str, version: str) -> bool:
        """Return whether the file still has that version's content, even if it was touched."""
        file, backup = self._root / path, self._backup(path, version)
        if signature(file) == version:
            return True
        try:
            if file.is_symlink() or backup.is_symlink():
                return os.readlink(file) == os.readlink(backup)
            if file.stat().st_mode != backup.stat().st_mode or not self.has(path, version):
                return False
            return filecmp.cmp(file, backup, shallow=True)
        except OSError:
            return False

    def has(self, path: str, version: str) -> bool:
        """Return whether there is a whole backup of that version."""
        backup = self._backup(path, version)
        found = signature(backup).split("-")
        # A hard link shares an edit in place, which shows in its size or time. A copy gets a new
        # time when the project is copied.
        compared = 2 if found[0] and backup.lstat().st_nlink > 1 else 1
        return bool(found[0]) and found[:compared] == version.split("-")[:compared]

    def set_aside_all_but(self, files: dict[str, str], folder: Path) -> bool:
        """Move the backups of any other files or versions there. Return whether there were any."""
        wanted = {self._name(path, version) for path, version in files.items()}
        others = [backup for backup in self._folder.glob("*") if backup.name not in wanted]
        for backup in others:
            folder.mkdir(parents=True, exist_ok=True)
            shutil.move(backup, folder)
        return bool(others)

    def read(self, path: str, version: str) -> bytes | None:
        backup = self._backup(path, version)
        return backup.read_bytes() if backup.is_file() else None

    def put_back(self, path: str, version: str, target: Path | None = None) -> None:
        backup, target = self._backup(path, version), target or self._root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        if backup.lstat().st_size > COPIED_UP_TO:
            os.link(backup, target)
        else:
            shutil.copy2(backup, target, follow_symlinks=False)
