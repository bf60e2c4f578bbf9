"""Copying files from one folder to another, with the first folder's path rewritten in them.

An editable install, a script's first line or a link would otherwise lead back to the original.
"""

from __future__ import annotations

import os
import re
import shutil
import stat
from pathlib import Path

_REWRITTEN_UP_TO = 1024 * 1024  # bytes; a larger file is data


class Relocation:
    def __init__(self, old: Path, new: Path) -> None:
        self._old, self._new = str(old), str(new)
        self._old_bytes, self._new_bytes = os.fsencode(old), os.fsencode(new)
        # `/work/shop` is neither in `/work/shop-v2` nor in `/mnt/work/shop`.
        start = rb"(?:(?<![\w.])|(?<=-[IL]))"
        self._pattern = re.compile(start + re.escape(self._old_bytes) + rb"(?![\w-]|\.\w)")

    def in_text(self, text: str) -> str:
        return os.fsdecode(self.in_bytes(os.fsencode(text)))

    def in_bytes(self, data: bytes) -> bytes:
        if self._old_bytes not in data or b"\0" in data:
            return data
        return self._pattern.sub(lambda _: self._new_bytes, data)

    def copy(self, path: str) -> None:
        """Copy the file or link at this path from the old folder. It must not be in the new one."""
        source, copy = f"{self._old}/{path}", f"{self._new}/{path}"
        info = os.lstat(source)
        if stat.S_ISLNK(info.st_mode):
            os.symlink(self._link_target(source), copy)
        elif info.st_size > _REWRITTEN_UP_TO:
            shutil.copy2(source, copy)
        else:
            with open(source, "rb", buffering=0) as original:
                data = self.in_bytes(original.readall())
            with open(copy, "xb") as file:
                file.write(data)
                file.flush()
                os.fchmod(file.fileno(), stat.S_IMODE(info.st_mode))
                os.utime(file.fileno(), ns=(info.st_atime_ns, info.st_mtime_ns))

    def _link_target(self, link: str) -> str:
        target = os.readlink(link)
        absolute = os.path.normpath(os.path.join(os.path.dirname(link), target))
        if not f"{absolute}/".startswith(f"{self._old}/"):
            return absolute  # a relative one would lead nowhere from the new folder
        inside = self._new + absolute.removeprefix(self._old)
        if os.path.isabs(target):
            return inside
        # The link may leave the folder and come back into it by its name.
        return os.path.relpath(absolute, os.path.dirname(link))
