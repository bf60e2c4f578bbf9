"""Copying files from one folder to another, with the first folder's path rewritten in them.

An editable install, a script's first line or a link would otherwise lead back to the original.
"""

from __future__ import annotations

import os
import re
import shutil
import stat
from collections.abc import Mapping

_REWRITTEN_UP_TO = 1024 * 1024  # bytes; a larger file is data


class Relocation:
    def __init__(self, moves: Mapping[str, str]) -> None:
        """`moves` has the path of each folder that is copied, and the path of its copy."""
        deepest_first = sorted(moves, key=len, reverse=True)
        self.moves = {old: moves[old] for old in deepest_first}
        self._bytes = {os.fsencode(old): os.fsencode(new) for old, new in self.moves.items()}
        # `/work/shop` is neither in `/work/shop-v2` nor in `/mnt/work/shop`.
        start = rb"(?:(?<![\w.])|(?<=-[IL]))"
        any_old = b"|".join(map(re.escape, self._bytes))
        self._pattern = re.compile(start + rb"(?:" + any_old + rb")(?![\w-]|\.\w)")

    def in_text(self, text: str) -> str:
        return os.fsdecode(self.in_bytes(os.fsencode(text)))

    def in_bytes(self, data: bytes) -> bytes:
        for old in self._bytes:
            if old in data and b"\0" not in data:
                return self._pattern.sub(lambda found: self._bytes[found[0]], data)
        return data

    def copy(self, source: str, copy: str) -> None:
        """Copy a file or a link. Raises FileExistsError if anything is in the copy's place."""
        info = os.lstat(source)
        if stat.S_ISLNK(info.st_mode):
            os.symlink(self._link_target(source, copy), copy)
        elif info.st_size > _REWRITTEN_UP_TO:
            if os.path.lexists(copy):
                raise FileExistsError(copy)
            shutil.copy2(source, copy)
        else:
            _write_new(copy, self.in_bytes(_read(source, info.st_size)), info)

    def _link_target(self, link: str, copy: str) -> str:
        target = os.readlink(link)
        absolute = os.path.normpath(os.path.join(os.path.dirname(link), target))
        for old, new in self.moves.items():
            if f"{absolute}/".startswith(f"{old}/"):
                moved = new + absolute.removeprefix(old)
                if os.path.isabs(target):
                    return moved
                return os.path.relpath(moved, os.path.dirname(copy))
        return absolute  # a relative one would lead nowhere from the new folder


# These two use descriptors, since file objects double the system calls for a small file.
def _read(path: str, size: int) -> bytes:
    file = os.open(path, os.O_RDONLY)
    try:
        data = os.read(file, size + 1)
        while len(data) != size and (more := os.read(file, _REWRITTEN_UP_TO)):
            data += more
        return data
    finally:
        os.close(file)


def _write_new(path: str, data: bytes, like: os.stat_result) -> None:
    file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        while data:
            data = data[os.write(file, data) :]
        os.fchmod(file, stat.S_IMODE(like.st_mode))
        os.utime(file, ns=(like.st_atime_ns, like.st_mtime_ns))
    finally:
        os.close(file)
