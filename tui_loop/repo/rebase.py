"""Putting work that began on one commit onto a newer one."""

from __future__ import annotations

import os
import tempfile
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from tui_loop.process.run import Finished
from tui_loop.repo import case, shelf
from tui_loop.repo.git import Git, fault, nul_separated


async def replay(git: Git, work: str, *, union: Collection[str] = ()) -> list[str]:
    """Apply a commit's changes to a clean tree, unstaged. Return the paths that conflict.

    Those are left as HEAD has them, so that no conflict marker can ever be committed. A file with
    a name in `union` keeps the lines of both sides instead.
    """
    picked = await git.run("-c", "rerere.enabled=false", "cherry-pick", "--no-commit", work)
    versions: dict[str, dict[str, str]] = defaultdict(dict)
    for entry in await git.paths("ls-files", "--unmerged", "-z") if not picked.ok else ():
        facts, _, path = entry.partition("\t")
        _, blob, stage = facts.split()
        versions[path][stage] = blob
    if not picked.ok and not versions:
        raise fault("cherry-pick", picked)
    if any("~" in path for path in versions):
        # git has renamed a file that met a folder of its name. No part of that can be kept.
        await git.raw("reset", "-q", "--merge")
        return await shelf.differing(git, f"{work}~", work)
    await git.raw("reset", "-q")
    await case.follow(git, f"{work}~", work)
    conflicts = []
    for path, blobs in versions.items():
        if os.path.basename(path) in union and {"2", "3"} <= blobs.keys():
            (git.root / path).write_bytes(await _both(git, blobs))
        else:
            conflicts.append(path)
            (git.root / path).unlink(missing_ok=True)
    if theirs := [path for path in conflicts if "2" in versions[path]]:
        await git.run("checkout-index", "-f", "-z", "--stdin", stdin=nul_separated(theirs))
    return conflicts


async def _both(git: Git, blobs: dict[str, str]) -> bytes:
    merged = await _merge_file(git, [blobs.get(stage) for stage in "213"], "--union")
    if not merged.ok:
        raise fault("merge-file", merged)
    return merged.out


async def merged_blob(git: Git, one: str, ancestor: str, other: str) -> bytes | None:
    """Return the content that has the changes of both blobs, or None if they conflict."""
    merged = await _merge_file(git, [one, ancestor, other])
    return merged.out if merged.ok else None


async def _merge_file(git: Git, blobs: list[str | None], *options: str) -> Finished:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("one", "ancestor", "other")]
        for file, blob in zip(files, blobs, strict=True):
            file.write_bytes(await git.raw("cat-file", "blob", blob) if blob else b"")
        return await git.run("merge-file", "-p", *options, *map(str, files))
