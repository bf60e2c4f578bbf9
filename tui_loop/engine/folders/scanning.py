"""Listing the files under some paths, each with a signature that changes whenever the file does."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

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


def is_cache(folder: str) -> bool:
    """Return whether a tool keeps this folder for itself, and can tell when it is out of date."""
    if os.path.basename(folder.rstrip("/")) in ("__pycache__", ".gradle"):
        return True
    # uv marks a virtual environment as a cache too.
    return os.path.exists(f"{folder}/CACHEDIR.TAG") and not os.path.exists(f"{folder}/pyvenv.cfg")


def scan(root: Path, entries: Iterable[str], sign: Callable[[os.stat_result], str]) -> Signatures:
    """Return the signature of each file, link and folder at or under these paths, but no cache."""
    return {
        path: FOLDER if info is None else sign(info)
        for entry in entries
        for path, info in walk(root, entry)
    }


def walk(root: Path, entry: str) -> Iterator[tuple[str, os.stat_result | None]]:
    """Yield each file at or under this path with its facts, and each folder with None."""
    name = entry.rstrip("/")
    if any(is_cache(f"{root}/{above}") for above in Path(name).parents[:-1]):
        return
    try:
        info = os.lstat(f"{root}/{name}")
    except OSError:
        return
    if not stat.S_ISDIR(info.st_mode):
        if _can_be_copied(info):
            yield name, info
        return
    folders = [f"{name}/"]
    while folders:
        folder = folders.pop()
        if is_cache(f"{root}/{folder}"):
            continue
        yield folder, None
        with suppress(OSError), os.scandir(f"{root}/{folder}") as children:
            for child in children:
                if child.is_dir(follow_symlinks=False):
                    folders.append(f"{folder}{child.name}/")
                    continue
                with suppress(FileNotFoundError):
                    if _can_be_copied(info := child.stat(follow_symlinks=False)):
                        yield folder + child.name, info


def _can_be_copied(info: os.stat_result) -> bool:
    return stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode)
