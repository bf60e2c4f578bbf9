"""Screening commits that exist already, as `screening` does the files of one that is to be made."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tui_loop.repo import changes, contents
from tui_loop.repo.git import Git
from tui_loop.repo.history import History
from tui_loop.repo.screening import CommitFilter
from tui_loop.secret_filter import source_of
from tui_loop.text import listing

_IN_MESSAGE = "its message has what looks like a secret"


class UnfitCommit(NamedTuple):
    id: str
    reasons: list[str]


def described(unfit: Sequence[UnfitCommit]) -> str:
    return "; ".join(f"in {each.id[:7]}, {listing(each.reasons, 5)}" for each in unfit[:5])


async def unfit_commits(
    git: Git, screen: CommitFilter, tip: str, start: str, known: Iterable[str]
) -> list[UnfitCommit]:
    """Return the commits up to `tip` that hold what none may, the oldest first.

    The history of `start`, of the `known` commits and of the remotes is not looked at. What the
    commit `start` holds may be committed again, as by a rebase. It is "" before a first commit.
    """
    revisions = [tip, *(f"^{commit}" for commit in (start, *known) if commit)]
    listed = await git.out(
        *("rev-list", "--ignore-missing", "--topo-order", "--reverse", "--parents", "--stdin"),
        *("--not", "--remotes"),
        stdin="".join(f"{each}\n" for each in revisions).encode(),
    )
    unfit = []
    for commit, *parents in map(str.split, listed.splitlines()):
        bases = list(dict.fromkeys(filter(None, [*parents, start]))) or [await git.out("mktree")]
        # A merge, too, answers only for what none of its parents had.
        files = await unfit_files(git, screen, bases[0], commit)
        for base in bases[1:]:
            if files:
                again = await unfit_files(git, screen, base, commit)
                files = {path: why for path, why in files.items() if path in again}
        reasons = [f"{path} {why}" for path, why in files.items()]
        if await _has_secret_in_message(git, screen, commit, bases[0]):
            reasons.append(_IN_MESSAGE)
        if reasons:
            unfit.append(UnfitCommit(commit, reasons))
    return unfit


async def unfit_tag(git: Git, screen: CommitFilter, name: str, start: str) -> list[UnfitCommit]:
    """Return the tag that this name stands for, if it is one, and has a secret in its message."""
    tag = await git.out("rev-parse", "--verify", name)
    if await git.out("cat-file", "-t", tag) != "tag":
        return []
    if await _has_secret_in_message(git, screen, tag, start or await git.out("mktree")):
        return [UnfitCommit(tag, [_IN_MESSAGE])]
    return []


async def _has_secret_in_message(git: Git, screen: CommitFilter, name: str, base: str) -> bool:
    message = (await git.raw("cat-file", "-p", name)).partition(b"\n\n")[2]
    return bool(await screen.line_of_new_secret(message, None, base))


async def unfit_files(git: Git, screen: CommitFilter, base: str, commit: str) -> dict[str, str]:
    """Return the files whose change from `base` to `commit` must not be committed, and why."""
    history, found = History(git), await changes.between(git, base, commit)
    added, unfit = set(found.added), {}
    for file in await contents.files_in(git, commit):
        path = file.path
        if path not in found.entries or screen.is_exempt(path):
            continue
        if path in added and (why := await screen.objection_to_name(path, base)):
            unfit[path] = why
        elif file.size > screen.largest:  # Git LFS leaves only a pointer in a commit
            if await contents.size_in(git, base, path) <= screen.largest:
                unfit[path] = f"is over {screen.largest >> 20} MB"
        else:
            data = await history.file(commit, path) or b""
            before = None if path in added else await history.file(base, path)
            if line := await screen.line_of_new_secret(data, before, base):
                unfit[path] = f"has what looks like a secret on line {line}{source_of(data, line)}"
    return unfit
