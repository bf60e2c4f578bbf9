"""A repository's remotes, and pushing to them."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tui_loop.process.run import Finished
from tui_loop.repo.git import Git, fault


async def remote_names(git: Git) -> list[str]:
    return (await git.out("remote")).split()


async def push_remote(git: Git, branch: str, remotes: list[str]) -> str:
    """Return the one of these remotes that `git push` would choose."""
    keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    preferred = [await git.setting(key) or "" for key in keys]
    return next(each for each in (*preferred, "origin", *remotes) if each in remotes)


async def addresses(git: Git, remote: str) -> list[str]:
    """Return the remote's address as git uses it, and as it is written, before any `insteadOf`."""
    written = await git.setting(f"remote.{remote}.url") or ""
    return [await git.out("remote", "get-url", remote), written]


async def tip_on(git: Git, remote: str, ref: str) -> str | None:
    """Return the commit of the remote's ref, if it has one of this name."""
    for line in (await git.out("ls-remote", remote, ref)).splitlines():
        commit, _, name = line.partition("\t")
        if name == ref:
            return commit
    return None


async def fetch_ref(git: Git, remote: str, ref: str) -> str | None:
    """Fetch the remote's ref, and return its commit. No ref changes here, so runs cannot clash."""
    commit = await tip_on(git, remote, ref)
    if commit and not (await git.run("cat-file", "-e", commit)).ok:
        await git.raw("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--refmap=", remote, ref)
    return commit


async def has_upstream(git: Git, branch: str) -> bool:
    return bool(await git.setting(f"branch.{branch}.remote"))


async def push(git: Git, remote: str, commit: str, branch: str, *, home: Path) -> Finished:
    """Push the commit as this branch, and return how that went.

    `home` is the checkout, from which a remote that is given as a relative path is found.
    """
    options = await _from_home(git, remote, home)
    return await git.run(*options, "push", "-q", remote, f"{commit}:refs/heads/{branch}")


async def pushing_work_tree(git: Git, options: Sequence[str]) -> Path | None:
    """Return the work tree that git pushes from with these options of its own, such as `-C`."""
    found = await git.run(*options, "rev-parse", "--show-toplevel")
    return Path(os.fsdecode(found.out).removesuffix("\n")) if found.ok else None


class PushPreview(NamedTuple):
    sent: list[str]  # the names of what would be sent
    replaced: list[str]  # the commits that the remote has in their place


async def preview_push(git: Git, arguments: Sequence[str]) -> PushPreview:
    """Ask git what it would send with these arguments, which have `push` among them."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    # Of two options that contradict each other, git takes the last.
    options = ("--dry-run", "--porcelain", "--verbose", "--no-verify")
    tried = await git.run(*arguments[:end], *options, *arguments[end:])
    rows = re.findall(r"^(.)\t(.*):.*\t(.*)$", os.fsdecode(tried.out), re.MULTILINE)
    if not (tried.ok or rows):
        raise fault("push", tried)
    preview = PushPreview([], [])
    for flag, name, summary in rows:
        if flag in " +*":  # a fast-forward, a forced update and a new ref
            preview.sent.append(name)
            preview.replaced.extend(re.findall(r"^([0-9a-f]+)\.\.", summary))
    return preview


async def _from_home(git: Git, remote: str, home: Path) -> list[str]:
    url = await git.out("remote", "get-url", "--push", remote)
    if os.path.isabs(url) or not (home / url).exists():
        return []
    return ["-c", f"url.{(home / url).resolve()}.insteadOf={url}"]


async def set_upstream(git: Git, remote: str, branch: str) -> None:
    await git.raw("config", f"branch.{branch}.remote", remote)
    await git.raw("config", f"branch.{branch}.merge", f"refs/heads/{branch}")


def has_moved(push: Finished) -> bool:
    """Return whether the push failed because the remote's branch has commits that ours lacks."""
    return bool(re.search(r"\[rejected\].*\((fetch first|non-fast-forward)\)", push.text))


def is_protected(push: Finished) -> bool:
    """Return whether a rule of the server refused the push."""
    said = r"\[remote rejected\].*(declined|protected|prohibited|not permitted|TF402455)"
    return bool(re.search(said, push.text))


async def fetch_branch(git: Git, remote: str, branch: str) -> str:
    """Fetch the remote's branch of this name, and return its tip."""
    await git.raw("fetch", "-q", "--no-tags", remote, f"refs/heads/{branch}")
    return await git.out("rev-parse", "FETCH_HEAD")


async def rehearse_push(git: Git, remote: str, *, has_commits: bool) -> Finished:
    """Sign in and compare the branches as a push does, but send nothing."""
    if not has_commits:
        return await git.run("ls-remote", remote)
    return await git.run("push", "--dry-run", "--no-verify", remote, "HEAD")
