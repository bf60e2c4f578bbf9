"""Which files of a commit agents have changed, and what those files were before."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from hashlib import blake2s
from typing import NamedTuple

from tui_loop.repo import changes
from tui_loop.repo.copied_work import files_with_copies
from tui_loop.repo.git import Git, split_at_nul

# A squash indents the messages that it takes over, or makes a list of them.
_TRAILER = "^[ *]*(Checked-with|Unchecked|Evidence):"
# Our other commits hold work that was not checked, which a person may pick from its ref.
_OUR_SUBJECT = "^tui-loop: "
_HOLDS_THE_PERSONS_FILES = ("tui-loop: initial commit", "tui-loop: checkpoint")


class _Change(NamedTuple):
    commit: str
    old_path: str
    path: str
    old_entry: str  # "mode id", with zeros for a file that is not there
    is_deletion: bool

    @property
    def no_entry(self) -> str:
        return re.sub(r"\w", "0", self.old_entry)


def is_by_an_agent(message: str) -> bool:
    return bool(re.search(_TRAILER, message, re.MULTILINE))


async def fingerprints(git: Git, *revisions: str) -> dict[str, str]:
    """Return for each of these commits a name that a rebase keeps, the newest first."""
    form = ("--no-show-signature", "--ignore-missing", "--date-order", "-z", "--format=%H %at %s")
    entries = (each.partition(" ") for each in await git.paths("log", *form, *revisions, "--"))
    return {
        commit: blake2s(os.fsencode(date_and_subject), digest_size=8).hexdigest()
        for commit, _, date_and_subject in entries
    }


async def entries_before(
    git: Git, commit: str, since: str = "", unmarked: Collection[str] = ()
) -> dict[str, str]:
    """Return the "mode id" that each file had before an agent first changed it.

    So it does for a file into which the person has moved or copied an agent's code. `since` is a
    commit whose history does not count. `unmarked` has the fingerprints of those commits of agents
    that no trailer gives away.
    """
    excluded = [f"^{since}"] if since else []
    span = [commit, *excluded]
    landed = await _agents_commits(git, span, unmarked)
    # Their text may be in the commit all the same, as after an amend, a squash or a restore.
    elsewhere = await _agents_commits(git, ["--all", "--reflog", f"^{commit}", *excluded], unmarked)
    listed = ("for-each-ref", "--sort=-committerdate", "--format=%(objectname)", "refs/tui-loop/")
    kept = (await git.out(*listed)).split()
    if not (oldest := [*landed[-1:], *elsewhere[-1:], *kept[-1:]]):
        return {}
    history = await _changes_in(git, await _commits_from(git, landed[-1], span)) if landed else []
    by_agents = set(landed)
    before = _follow(history, by_agents)

    made = [change for change in history if change.commit in by_agents]
    made += await _changes_in(git, list(dict.fromkeys([*elsewhere, *kept])))
    written = [(change.commit, change.path) for change in made if not change.is_deletion]
    base = since or await _base_of(git, [commit, *(f"{each}^" for each in oldest)])
    others = (await changes.between(git, commit, base)).entries
    for path in await files_with_copies(git, commit, others.keys() - before.keys(), written):
        before[path] = others[path]
    return before


async def _commits_from(git: Git, first: str, span: list[str]) -> list[str]:
    listed = await git.out("rev-list", "--topo-order", "--reverse", *span, f"^{first}^@")
    return listed.split()


async def _base_of(git: Git, commits: list[str]) -> str:
    """Return the latest commit that all are built on, or else the empty tree."""
    found = await git.run("merge-base", "--octopus", *commits)
    return found.out.decode().strip() if found.ok else await git.out("mktree")


def _follow(history: list[_Change], by_agents: set[str]) -> dict[str, str]:
    before: dict[str, str] = {}
    for change in history:
        if change.commit in by_agents:
            before.setdefault(change.old_path, change.old_entry)
            before.setdefault(change.path, change.no_entry)
        elif change.old_path in before and change.path != change.old_path:
            before[change.path] = before[change.old_path]
            before[change.old_path] = change.no_entry
        elif change.path in before and change.is_deletion:
            before[change.path] = change.no_entry
    return before


async def _agents_commits(git: Git, span: list[str], unmarked: Collection[str]) -> list[str]:
    """Return their ids, the newest first."""
    search = ("--extended-regexp", f"--grep={_TRAILER}", f"--grep={_OUR_SUBJECT}")
    form = ("--no-show-signature", "--date-order", "-z", "--format=%H %B")
    found = []
    for entry in await git.paths("log", *search, *form, *span, "--"):
        commit, _, message = entry.partition(" ")
        is_ours = re.match(_OUR_SUBJECT, message)
        if is_by_an_agent(message) or (
            is_ours and not message.startswith(_HOLDS_THE_PERSONS_FILES)
        ):
            found.append(commit)
    if not unmarked:
        return found
    marked, every = set(found), await fingerprints(git, *span)
    return [commit for commit in every if commit in marked or every[commit] in unmarked]


async def _changes_in(git: Git, commits: list[str]) -> list[_Change]:
    options = ("--stdin", "--root", "-r", "-M", "-z", "--raw", "--no-abbrev")
    listed = "".join(f"{commit}\n" for commit in commits).encode()
    words = iter(split_at_nul(await git.raw("diff-tree", *options, stdin=listed)))
    found, commit = [], ""
    for word in words:  # a commit's id, and then the facts and the paths of each of its changes
        if not word.startswith(":"):
            commit = word
            continue
        old_mode, _, old_id, _, kind = word[1:].split()
        old_path = next(words)
        path = next(words) if kind.startswith("R") else old_path
        found.append(_Change(commit, old_path, path, f"{old_mode} {old_id}", kind == "D"))
    return found
