"""Where a `--branch` run comes from. The run's own project and git are those of its worktree."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tui_loop.records import branches
from tui_loop.records.branches import StoredBranch
from tui_loop.repo.git import Git


@dataclass(frozen=True, slots=True)
class Checkout:
    """The person's own checkout. It has the tools, the settings and the records of runs."""

    project: Path
    git: Git


@dataclass(frozen=True, slots=True)
class OwnBranch:
    name: str
    checkout: Checkout
    worktree: Path
    plan: str  # its path in the repository; absolute if it is outside, and so is not copied

    @property
    def has_own_plan(self) -> bool:
        return not Path(self.plan).is_absolute()

    @property
    def persons_plan(self) -> Path:
        return self.checkout.git.root / self.plan

    @property
    def stored(self) -> StoredBranch:
        return branches.load(self.checkout.git.state_dir, self.name)

    @contextmanager
    def storing(self) -> Iterator[StoredBranch]:
        """Yield what is remembered of the branch, and then save it."""
        stored = self.stored
        yield stored
        branches.save(self.checkout.git.state_dir, self.name, stored)
