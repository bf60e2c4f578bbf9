"""A claim: a ref on the remote that one clone holds at a time.

Each claim is a commit on top of the one that its maker saw, and is pushed with no force. So of two
that are made at once, the remote takes one.
"""

from __future__ import annotations

import time
from typing import NamedTuple

from tui_loop.repo import remotes
from tui_loop.repo.git import STAND_IN_IDENTITY, Git, fault

LASTS = 600  # seconds, unless it is renewed
_REFS = "refs/tui-loop/claims/"


class _Held(NamedTuple):
    commit: str
    holder: str
    is_live: bool


async def names_on(git: Git, remote: str) -> set[str]:
    """Return the names that have a claim, live or not."""
    lines = (await git.out("ls-remote", remote, f"{_REFS}*")).splitlines()
    return {line.partition(f"\t{_REFS}")[2] for line in lines}


class Claim:
    def __init__(self, git: Git, remote: str, name: str, holder: str) -> None:
        """`holder` names this clone. The caller sees to it that only one run there takes it."""
        self._git = git
        self._remote = remote
        self._ref = _REFS + name
        self._holder = holder
        self._commit = ""

    async def _read(self) -> _Held | None:
        commit = await remotes.fetch_ref(self._git, self._remote, self._ref)
        if commit is None:
            return None
        said = await self._git.out("log", "-1", "--no-show-signature", "--format=%ct %s", commit)
        made, _, holder = said.partition(" ")
        return _Held(commit, holder, time.time() - int(made) < LASTS)

    def _is_anothers(self, held: _Held | None) -> bool:
        return held is not None and held.is_live and held.holder != self._holder

    async def is_held_elsewhere(self) -> bool:
        return self._is_anothers(await self._read())

    async def take(self) -> bool:
        """Take it or renew it. Return False if another clone has it."""
        git, held = self._git, await self._read()
        if self._is_anothers(held):
            return False
        nothing = await git.out("mktree")
        parent = ["-p", held.commit] if held else []
        now = {"GIT_COMMITTER_DATE": f"{int(time.time())} +0000"}
        words = ("commit-tree", "--no-gpg-sign", nothing, *parent, "-m", self._holder)
        commit = await git.out(*words, env=STAND_IN_IDENTITY | now)
        pushed = await git.run("push", "-q", "--no-verify", self._remote, f"{commit}:{self._ref}")
        if pushed.ok:
            self._commit = commit
        elif await self._read() == held:  # so nobody was quicker
            raise fault("push", pushed)
        return pushed.ok

    async def release(self) -> None:
        """Remove it, if it is still ours. If that fails, it runs out by itself."""
        only_ours = f"--force-with-lease={self._ref}:{self._commit}"
        await self._git.run("push", "-q", "--no-verify", only_ours, self._remote, f":{self._ref}")
