"""Reading what is committed. pygit2 does it without starting a process.

pygit2 cannot open sha256, reftable or partial clones; there git answers instead.
"""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from tui_loop.repo.git import Git, split_at_nul

if TYPE_CHECKING:
    import pygit2

# Only a full garbage collection frees a pygit2 repository, so each is opened once.
_opened: WeakKeyDictionary[Git, pygit2.Repository | None] = WeakKeyDictionary()


def _open(git: Git) -> pygit2.Repository | None:
    try:
        import pygit2

        pygit2.settings.enable_caching(False)  # or it keeps every commit that it has read
        return pygit2.Repository(git.env.get("GIT_DIR", str(git.dir)))
    except Exception:  # with no certificate store the import fails, with pygit2's own error
        return None


class History:
    def __init__(self, git: Git) -> None:
        self._git = git

    @property
    def _repository(self) -> pygit2.Repository | None:
        if self._git not in _opened:
            _opened[self._git] = _open(self._git)
        return _opened[self._git]

    async def ref(self, name: str) -> str | None:
        """Return the id of HEAD, or of the ref of this full name; None if there is none."""
        if self._repository is not None:
            import pygit2

            try:
                return str(self._repository.references[name].resolve().target)
            except KeyError:
                return None
            except (ValueError, OSError, pygit2.GitError):
                pass
        found = await self._git.run("rev-parse", "--verify", "-q", name)
        return found.out.decode().strip() if found.ok else None

    async def file(self, commit: str, path: str) -> bytes | None:
        """Return the file's content in that commit; None if it is not there."""
        if self._repository is not None:
            import pygit2

            try:
                found = self._repository.revparse_single(f"{commit}:{path}")
                return found.data if isinstance(found, pygit2.Blob) else None
            except (KeyError, ValueError, pygit2.GitError):
                pass  # it may be an object that git can fetch on demand
        shown = await self._git.run("cat-file", "blob", f"{commit}:{path}")
        return shown.out if shown.ok else None

    async def changed_between(self, old: str, new: str) -> list[str] | None:
        """Return the paths in which two commits differ; None if one of them is gone."""
        listed = await self._git.run("diff", "--name-only", "--no-renames", "-z", old, new, "--")
        return split_at_nul(listed.out) if listed.ok else None

    async def recent(self, count: int) -> list[tuple[str, str, list[str]]]:
        """Return the id, message and paths of HEAD's latest commits, the newest first."""
        form = "--format=%x01%H%x02%B%x02"
        listed = await self._git.raw("log", f"-{count}", "--topo-order", "--name-only", "-z", form)
        commits = (each.split("\x02") for each in os.fsdecode(listed).split("\x01")[1:])
        return [
            (
                fields[0],
                fields[1],
                [path for path in fields[-1].strip("\0\n").split("\0") if path],
            )
            for fields in commits
            if re.fullmatch("[0-9a-f]{40,}", fields[0]) and fields[2:]
        ]

    async def patch(self, commit: str) -> str:
        """Return what the commit changed."""
        if self._repository is not None:
            import pygit2

            try:
                found = self._repository.revparse_single(commit).peel(pygit2.Commit)
                if found.parents:
                    difference = found.parents[0].tree.diff_to_tree(found.tree)
                    difference.find_similar()
                    return difference.patch or ""
            except (KeyError, ValueError, pygit2.GitError):
                pass
        shown = await self._git.raw("show", "--format=", "--no-color", "--no-ext-diff", commit)
        return shown.decode(errors="replace")
