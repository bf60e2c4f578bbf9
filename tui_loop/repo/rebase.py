"""Putting work that began on one commit onto a newer one."""

from __future__ import annotations

import os
import tempfile
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from tui_loop.process.run import Finished
from tui_loop.repo import case, own_lines, shelf
from tui_loop.repo.git import Git, fault, nul_separated

PLAIN_FILE = "100"  # how its mode starts


async def replay(
    git: Git, work: str, *, union: Collection[str] = (), join_additions: bool = False
) -> list[str]:
    """Apply a commit's changes to a clean tree, unstaged. Return the paths that conflict.

    Those are left as HEAD has them, so that no conflict marker can ever be committed. A file with
    a name in `union` keeps the lines of both sides instead. With `join_additions`, so does any file
    in which both sides have only added lines at the same place.
    """
    picked = await git.run("-c", "rerere.enabled=false", "cherry-pick", "--no-commit", work)
    versions: dict[str, dict[str, str]] = defaultdict(dict)
    links = set()  # and submodules
    for entry in await git.paths("ls-files", "--unmerged", "-z") if not picked.ok else ():
        facts, _, path = entry.partition("\t")
        mode, blob, stage = facts.split()
        versions[path][stage] = blob
        if not mode.startswith(PLAIN_FILE):
            links.add(path)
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
        content = None
        if os.path.basename(path) in union and {"2", "3"} <= blobs.keys():
            content = await _both(git, blobs)
        elif join_additions and len(blobs) == 3 and path not in links:
            content = await _both_additions(git, blobs)
        if content is not None:
            (git.root / path).write_bytes(content)
        else:
            conflicts.append(path)
            (git.root / path).unlink(missing_ok=True)
    if theirs := [path for path in conflicts if "2" in versions[path]]:
        await git.run("checkout-index", "-f", "-z", "--stdin", stdin=nul_separated(theirs))
    return conflicts


async def _both(git: Git, blobs: dict[str, str]) -> bytes | None:
    merged = await _merge_file(git, [blobs.get(stage) for stage in "213"], "--union")
    if not merged.ok:  # git takes a version for binary, as it does any in UTF-16
        return None
    return merged.out


async def _both_additions(git: Git, blobs: dict[str, str]) -> bytes | None:
    options = ("--diff3", f"--marker-size={own_lines.MARKER_SIZE}")
    merged = await _merge_file(git, [blobs[stage] for stage in "213"], *options)
    if merged.ok:  # so the conflict is not about lines
        return None
    return own_lines.with_both_additions(merged.out, conflicts=merged.code)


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
