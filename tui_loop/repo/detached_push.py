"""Making `git push` on a detached HEAD send what it would send from the branch.

The branch gets the commits only later. Until then, `git push origin main` would send none of them,
and report success.
"""

from __future__ import annotations

from tui_loop.repo import refs, remotes
from tui_loop.repo.git import Git
from tui_loop.repo.status import DETACHED

_TAKES_A_VALUE = ("-o", "--push-option", "--repo", "--receive-pack", "--exec")
_NAMES_ITS_REFS = ("--all", "--branches", "--mirror", "--tags")


async def as_on_branch(git: Git, branch: str, words: list[str]) -> list[str]:
    """Return the words after `git push`, with HEAD for the branch that it is built on."""
    ref = f"refs/heads/{branch}"
    if refs.branch_now(git) != DETACHED or not await refs.is_ancestor(git, ref, "HEAD"):
        return words
    if "--delete" in words or "-d" in words:
        return words
    operands = [
        number
        for number, (before, word) in enumerate(zip(["", *words], words, strict=False))
        if not word.startswith("-") and before not in _TAKES_A_VALUE
    ]
    words = list(words)
    for number in operands[1:]:  # the first is the remote
        force = "+" if words[number].startswith("+") else ""
        source, _, destination = words[number].removeprefix("+").partition(":")
        if source in ("HEAD", branch, ref):
            words[number] = f"{force}HEAD:{_in_full(destination, branch)}"
    if operands[1:] or any(word in _NAMES_ITS_REFS for word in words):
        return words
    if await git.setting(f"branch.{branch}.merge") != ref:  # git would not know where to push
        return words
    if not operands and (names := await remotes.remote_names(git)):
        words.append(await remotes.push_remote(git, branch, names))
    return [*words, f"HEAD:{ref}"]


def _in_full(destination: str, branch: str) -> str:
    """From a detached HEAD, git makes a new branch on the remote only if it has its full name."""
    if destination.startswith("refs/"):
        return destination
    return f"refs/heads/{destination or branch}"
