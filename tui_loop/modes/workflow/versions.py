"""A name for the present version of each file of a work tree. Nothing is stored in git for it."""

from __future__ import annotations

import asyncio
import os
import stat
from contextlib import suppress

from msgspec import Struct

from tui_loop.engine.folders import signatures
from tui_loop.repo import checkouts, contents
from tui_loop.repo import status as statuses
from tui_loop.repo.git import Git
from tui_loop.repo.screening import is_litter, without_litter

_HASHED_UP_TO = 1024 * 1024  # bytes; a larger file goes by its size and time


class Versions(Struct):
    """Caches and installed packages are left out."""

    files: dict[str, str] = {}  # "mode id" as git has it, or else a signature
    uncommitted: set[str] = set()  # those that are not as HEAD has them, also the deleted ones
    ignored: set[str] = set()

    def differing_from(self, other: Versions) -> set[str]:
        paths = self.files.keys() | other.files.keys()
        return {path for path in paths if self.files.get(path) != other.files.get(path)}


async def read(git: Git) -> Versions:
    status, found = await statuses.read(git), Versions()
    submodules = await checkouts.submodules_of(git)
    staged = await contents.staged_versions(git)
    found.files = {path: version for path, version in staged.items() if path not in submodules}
    changed = {*status.tracked_changes, *status.conflicted, *await checkouts.hidden_files(git)}
    changed -= submodules.keys()
    for path in changed:
        found.files.pop(path, None)
    found.files |= await _of_uncommitted(git, [*changed, *without_litter(status.untracked)])
    repositories = [path for path in status.untracked if path.endswith("/")]
    inside = await asyncio.to_thread(_signatures, git, repositories)
    ignored = await asyncio.to_thread(_signatures, git, status.ignored)
    found.files |= inside | ignored
    found.uncommitted = {*changed, *without_litter(status.untracked), *inside}
    found.ignored = set(ignored)
    for path in submodules:
        if (git.root / path / ".git").exists():
            inner = await read(Git(git.root / path, git.timeout))
            found.files |= {f"{path}/{name}": version for name, version in inner.files.items()}
            found.uncommitted |= {f"{path}/{name}" for name in inner.uncommitted}
            found.ignored |= {f"{path}/{name}" for name in inner.ignored}
    return found


async def _of_uncommitted(git: Git, paths: list[str]) -> dict[str, str]:
    found, modes = {}, {}
    for path in paths:
        file = git.root / path
        with suppress(OSError):
            info = file.lstat()
            is_small = stat.S_ISREG(info.st_mode) and info.st_size <= _HASHED_UP_TO
            if is_small and os.access(file, os.R_OK):
                modes[path] = "100755" if info.st_mode & stat.S_IXUSR else "100644"
            elif not stat.S_ISDIR(info.st_mode):
                found[path] = signatures.of_original(info)
    blobs = await contents.blob_ids(git, list(modes))
    return found | {path: f"{modes[path]} {blob}" for path, blob in zip(modes, blobs, strict=True)}


def _signatures(git: Git, entries: list[str]) -> dict[str, str]:
    wanted = [entry for entry in entries if not is_litter(entry)]
    found = signatures.scan(git.root, wanted, signatures.of_original)
    return {path: found[path] for path in without_litter(list(found)) if not path.endswith("/")}
