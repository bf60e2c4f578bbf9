"""Telling what the person wrote in this clone from what came with a clone or a pull.

A commit's author can be anyone's name. The reflog never leaves a clone, so it is asked.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tui_loop.repo import refs
from tui_loop.repo.code_files import is_code
from tui_loop.repo.git import Git, split_at_nul
from tui_loop.repo.remotes import remote_names

_Entry = TypeVar("_Entry", bound=Hashable)
_SLACK = 60  # seconds between writing a file and, say, giving it its mode


@dataclass(frozen=True, slots=True)
class _Move:
    commit: str
    before: str  # where the same ref was, or "" if that is not on record
    time: int
    action: str


async def _moves(git: Git, *names: str) -> list[_Move]:
    """Return the reflog entries of these refs, each ref's oldest first."""
    form = ("--date=unix", "--format=%H %gD %gs")
    listed = await git.run("log", "--walk-reflogs", "--no-show-signature", *form, *names, "--")
    moves, latest = [], dict[str, str]()
    for line in reversed(os.fsdecode(listed.out).split("\n")[:-1]):
        commit, selector, action = line.split(" ", 2)
        ref, _, time = selector.removesuffix("}").rpartition("@{")
        moves.append(_Move(commit, latest.get(ref, ""), int(time), action))
        latest[ref] = commit
    return moves


async def head_at(git: Git, time: float) -> str:
    """Return the commit that was checked out at that time, or "" if that is not on record."""
    earlier = [move.commit for move in await _moves(git, "HEAD") if move.time <= time]
    return earlier[-1] if earlier else ""


async def version_in(git: Git, commit: str, path: str) -> bytes | None:
    """Return the file as a checkout of that commit has it, or None if it is not there."""
    shown = await git.run("cat-file", "--filters", f"{commit}:{path}")
    return shown.out if shown.ok else None


async def was_unpacked(git: Git | None, file: Path) -> bool:
    """Return whether the file was written before it came here, and came before any history.

    tar and unzip keep a file's time of writing, but they cannot set the time of its arrival.
    """
    times = file.stat()
    if times.st_ctime - times.st_mtime < _SLACK:
        return False
    if git is None or not await refs.resolve(git, "HEAD"):
        return True
    moves = await _moves(git, "HEAD")
    return bool(moves) and int(times.st_ctime) <= moves[0].time


async def from_elsewhere(
    git: Git, path: str, entries: set[_Entry], read: Callable[[bytes], set[_Entry] | None]
) -> set[_Entry]:
    """Return those of a file's entries that nobody wrote in this clone.

    `read` returns the entries of one version of the file, or None if it cannot be read.
    """

    async def held_by(*commits: str) -> set[_Entry]:
        held: set[_Entry] = set()
        for commit in filter(None, commits):
            if (data := await version_in(git, commit, path)) is not None:
                found = read(data)
                held |= entries if found is None else found
        return held

    moves = await _moves(git, "HEAD", "--branches")
    if not await _has_met_another(git, moves):
        return set()
    # A squash or a reset makes what was fetched look like an edit, and then like an own commit.
    arrived: dict[_Entry, _Move] = {}
    for arrival in await _with_new_versions(git, await _arrivals(git, moves), path):
        for entry in await held_by(arrival.commit):
            arrived.setdefault(entry, arrival)
    held = await held_by("HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD")
    foreign = entries & {*held, *arrived}
    log = ("--literal-pathspecs", "log", "--reflog", "--full-history", "--no-show-signature")
    edits = (await git.out(*log, "--format=%H %P", "--", path)).splitlines() if foreign else []
    parents = {commit: others for commit, *others in map(str.split, edits)}
    for move in reversed(moves):
        if foreign and move.commit in parents and _is_own_commit(move):
            # An amended commit takes over what the one before it had.
            inherited = await held_by(move.before, *parents[move.commit])
            data = await version_in(git, move.commit, path)
            for entry in foreign & (read(data or b"") or set()) - inherited:
                if entry not in arrived or await _is_earlier(git, move, arrived[entry]):
                    foreign.remove(entry)
    return foreign


async def _arrivals(git: Git, own_moves: list[_Move]) -> list[_Move]:
    """Return the tips that have come from another repository, the earliest first."""
    moves = await _moves(git, "--remotes")
    arrivals = [move for move in moves if move.action != "update by push"]
    arrivals += (move for move in own_moves if move.action.startswith("clone"))
    # A clone writes no reflog for the remote's branches.
    tips = (await git.out("for-each-ref", "--format=%(objectname)", "refs/remotes/")).split()
    arrivals += (_Move(tip, "", 0, "clone") for tip in set(tips) - {move.commit for move in moves})
    if fetched := await refs.resolve(git, "FETCH_HEAD"):
        with suppress(FileNotFoundError):
            time = int((git.dir / "FETCH_HEAD").stat().st_mtime)
            arrivals.append(_Move(fetched, "", time, "fetch"))
    return sorted(arrivals, key=lambda move: move.time)


async def _with_new_versions(git: Git, moves: list[_Move], path: str) -> list[_Move]:
    """Return the first of these moves for each version of the file."""
    names = os.fsencode("".join(f"{move.commit}:{path}\n" for move in moves))
    blobs = (await git.out("cat-file", "--batch-check=%(objectname)", stdin=names)).splitlines()
    first: dict[str, _Move] = {}
    for blob, move in zip(blobs, moves, strict=False):
        if not blob.endswith(" missing"):
            first.setdefault(blob, move)
    return list(first.values())


async def _is_earlier(git: Git, own: _Move, arrival: _Move) -> bool:
    return own.time < arrival.time or await refs.is_ancestor(git, own.commit, arrival.commit)


async def is_only_a_copy(git: Git, project: Path) -> bool:
    """Return whether the project came from elsewhere, and the person has committed no code here."""
    moves = await _moves(git, "HEAD", "--branches")
    commits = "".join(f"{move.commit}\n" for move in moves if _is_own_commit(move))
    names = ("diff-tree", "--stdin", "--root", "-r", "-z", "--no-commit-id", "--name-only")
    if any(map(is_code, split_at_nul(await git.raw(*names, stdin=commits.encode())))):
        return False
    if await _has_met_another(git, moves):
        return True
    for path in project.iterdir():
        if path.is_file() and is_code(path.name) and await was_unpacked(git, path):
            return True
    return False


def _is_own_commit(move: _Move) -> bool:
    return move.action.startswith(("commit:", "commit (initial):", "commit (amend):"))


async def _has_met_another(git: Git, moves: list[_Move]) -> bool:
    """Return whether anything can have come from another repository."""
    if any(move.action.startswith(("clone", "pull", "fetch")) for move in moves):
        return True
    return (git.common / "FETCH_HEAD").exists() or bool(await remote_names(git))
