"""Local edits that git is told not to see, with `--skip-worktree` or `--assume-unchanged`."""

from __future__ import annotations

import os
import time

from tui_loop.repo.git import Git, nul_separated

_LISTED_FOR = 10.0  # seconds; listing the whole index costs a git process, and flags seldom change


class HiddenEdits:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._flagged: dict[str, str] = {}
        self._listed_at: float | None = None

    async def find(self) -> dict[str, str]:
        """Return each flagged file that differs from the index, with the flag that hides it."""
        git = self._git
        if self._listed_at is None or time.monotonic() - self._listed_at > _LISTED_FOR:
            entries = await git.paths("ls-files", "-v", "-z")
            self._flagged = {
                entry[2:]: "skip-worktree" if entry[0] in "Ss" else "assume-unchanged"
                for entry in entries
                if entry[0] in "Ssh" and os.path.isfile(f"{git.root}/{entry[2:]}")
            }
            self._listed_at = time.monotonic()
        if not self._flagged:
            return {}
        with git.temporary_index() as env:
            for flag in ("--no-skip-worktree", "--no-assume-unchanged"):
                names = nul_separated(self._flagged)
                await git.run("update-index", flag, "-z", "--stdin", stdin=names, env=env)
            await git.run("update-index", "-q", "--refresh", env=env)
            differing = await git.out("diff-files", "--name-only", "-z", env=env)
        return {p: self._flagged[p] for p in differing.split("\0") if p in self._flagged}

    async def hide(self, path: str, flag: str) -> None:
        await self._git.run("update-index", f"--{flag}", "--", path)
