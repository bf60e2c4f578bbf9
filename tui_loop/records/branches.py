"""What is remembered of a branch that has a worktree of ours, from one run to the next."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2s
from pathlib import Path
from typing import Literal

from tui_loop.records import record, store
from tui_loop.text import slug

Finish = Literal["merge", "pr", "keep"]


class StoredBranch(store.Stored):
    since: float = 0  # runs before this time were on an earlier branch of the same name
    start: str = ""  # the commit that it was at then
    # For each plan, by its path in the repository: the person's text that was last merged.
    plans: dict[str, str | None] = {}
    clashed: list[str] = []  # the plans in which an edit of theirs could not be merged
    # The person had uncommitted edits in the plan, so the pull request leaves that file alone.
    keeps_plan_out: bool = False
    pull_request: str = ""  # the address of the one that --pr keeps up to date
    wants_pull_request: bool = False  # the latest run had --pr, even if none is open yet
    marked_ready: bool = False  # tui-loop, and not a person, took that one out of draft
    is_merged: bool = False  # on the forge, and no commit has its plan to show that
    finish: Finish | None = None  # --finish, until it is carried out
    yes: bool = False  # --yes, until --finish is carried out
    merging: tuple[str, str] | None = None  # the base's commits before and after a merge under way
    set_up_at: str = ""  # the base's commit before a merge, until `setup` has run in the checkout

    @property
    def is_for_a_pull_request(self) -> bool:
        return bool(self.pull_request) or self.wants_pull_request


def short_name(branch: str) -> str:
    """Return a name for the branch's file and folder that no other branch has."""
    digest = blake2s(os.fsencode(branch), digest_size=3).hexdigest()
    return f"{slug(branch.removeprefix('tui-loop/'), 30)}-{digest}"


def _path(state_dir: Path, branch: str) -> Path:
    return state_dir / "branches" / f"{short_name(branch)}.json"


def load(state_dir: Path, branch: str) -> StoredBranch:
    return store.load_if_whole(_path(state_dir, branch), StoredBranch) or StoredBranch()


def live_run_of(state_dir: Path, plan: str) -> record.RunInfo | None:
    """Return a live run that works on this plan on a branch. `plan` is as in `StoredBranch`."""
    if not (state_dir / "branches").is_dir():
        return None
    for info in record.live_infos(state_dir):
        if info.own_branch and plan in load(state_dir, info.own_branch).plans:
            return info
    return None


def save(state_dir: Path, branch: str, stored: StoredBranch) -> None:
    store.save(_path(state_dir, branch), stored)


@contextmanager
def storing(state_dir: Path, branch: str) -> Iterator[StoredBranch]:
    """Yield what is remembered of the branch, and then save it."""
    stored = load(state_dir, branch)
    yield stored
    save(state_dir, branch, stored)


def forget(state_dir: Path, branch: str) -> None:
    _path(state_dir, branch).unlink(missing_ok=True)
