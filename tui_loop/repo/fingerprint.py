"""Telling whether a folder's files are as they were, whatever has been committed meanwhile."""

from __future__ import annotations

import os
from hashlib import blake2s

from tui_loop.files import signature
from tui_loop.repo import contents, status
from tui_loop.repo.git import Git
from tui_loop.repo.probe import git_for_reading
from tui_loop.repo.screening import without_litter


async def of_files(git: Git) -> str:
    """Return a digest of the work tree, without ignored files and caches. Nothing is staged."""
    git = await git_for_reading(git)
    now = await status.read(git)
    committed = await contents.files_in(git, now.head) if now.head else []
    files: dict[str, object] = {file.path: file.blob for file in committed}
    plain = [
        p for p in now.modified if (git.root / p).is_file() and not (git.root / p).is_symlink()
    ]
    for path in (*now.modified, *now.dirty_submodules, *without_litter(now.untracked)):
        files[path] = signature(git.root / path)
    files |= zip(plain, await contents.blob_ids(git, plain), strict=True)
    for path in now.deleted:
        files.pop(path, None)
    return blake2s(os.fsencode(repr(sorted(files.items()))), digest_size=12).hexdigest()
