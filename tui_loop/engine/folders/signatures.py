"""Listing the files under some paths, each with a signature that changes whenever the file does."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tui_loop.toolchains.registry import CACHES, PACKAGE_MARKERS

FOLDER = "folder"  # the signature of every folder; its path ends in a slash
Signatures = dict[str, str]


def of_original(info: os.stat_result) -> str:
    """Return the signature of a file of the person's.

    Its ctime is left out: an installer that links it from a cache changes that at any time.
    """
    return f"{info.st_size} {info.st_mtime_ns} {info.st_mode}"


def of_copy(info: os.stat_result) -> str:
    """Return the signature of a file of ours. An edit that keeps size and mtime changes it too."""
    changed = info.st_ctime_ns if info.st_nlink == 1 else 0
    return f"{info.st_size} {info.st_mtime_ns} {changed} {info.st_ino}"


def scan(root: Path, entries: Iterable[str], sign: Callable[[os.stat_result], str]) -> Signatures:
    """Return the signature of each file, link and folder at or under these paths, but no cache."""
    walker = Walker(root, CACHES)
    return {
        path: FOLDER if info is None else sign(info)
        for entry in entries
        for path, info in walker.walk(entry)
    }


class Walker:
    def __init__(self, root: Path, skipped: Sequence[tuple[str, str]]) -> None:
        """`skipped` has names of folders, each with a file that must stand beside it, or ""."""
        self._root = str(root)
        self._skipped = skipped
        self._is_in_skipped: dict[str, bool] = {"": False}

    def _skips(self, folder: str) -> bool:
        """Return whether this folder is skipped, or is in one that is."""
        if folder not in self._is_in_skipped:
            above = folder.rpartition("/")[0]
            self._is_in_skipped[folder] = self._skips(above) or self._is_a_tools_own(folder)
        return self._is_in_skipped[folder]

    def _is_a_tools_own(self, folder: str) -> bool:
        path = f"{self._root}/{folder}"
        above, _, own_name = path.rpartition("/")
        for name, beside in self._skipped:
            if name == own_name and os.path.exists(f"{above}/{beside}"):
                return True
        # uv marks a virtual environment as a cache too.
        return os.path.exists(f"{path}/CACHEDIR.TAG") and not is_marked_as_packages(path)

    def walk(self, entry: str) -> Iterator[tuple[str, os.stat_result | None]]:
        """Yield each file at or under this path with its facts, and each folder with None."""
        name = entry.rstrip("/")
        if self._skips(name.rpartition("/")[0]):
            return
        try:
            info = os.lstat(f"{self._root}/{name}")
        except OSError:
            return
        if not stat.S_ISDIR(info.st_mode):
            if _can_be_copied(info):
                yield name, info
            return
        folders = [name]
        while folders:
            folder = folders.pop()
            if self._skips(folder):
                continue
            yield f"{folder}/", None
            with suppress(OSError), os.scandir(f"{self._root}/{folder}") as children:
                for child in children:
                    if child.is_dir(follow_symlinks=False):
                        folders.append(f"{folder}/{child.name}")
                        continue
                    try:
                        info = child.stat(follow_symlinks=False)
                    except FileNotFoundError:
                        continue
                    if _can_be_copied(info):
                        yield f"{folder}/{child.name}", info


def is_marked_as_packages(folder: str | Path) -> bool:
    return any(os.path.exists(f"{folder}/{marker}") for marker in PACKAGE_MARKERS)


def _can_be_copied(info: os.stat_result) -> bool:
    return stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode)
