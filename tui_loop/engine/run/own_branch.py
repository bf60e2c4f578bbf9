"""Where a `--branch` run comes from. The run's own project and git are those of its worktree."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from tui_loop.process.turns import turn_at
from tui_loop.records import branches
from tui_loop.records.branches import StoredBranch
from tui_loop.repo import refs
from tui_loop.repo.git import Git


@dataclass(frozen=True, slots=True)
class Checkout:
    """The person's own checkout. It has the tools, the settings and the records of runs."""

    project: Path
    git: Git

    def turn(self, tell: Callable[[str], None]) -> AbstractAsyncContextManager[None]:
        """Return the lock that a merge holds, and an --in-place run for as long as it lasts."""
        text = "Waiting for another run, which is merging into your checkout or working in it."
        return turn_at(self.git.state_dir / "turn", lambda: tell(text))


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

    async def has_its_ticks_in(self, commit: str) -> bool:
        """Return whether a commit with the branch's work has its plan too."""
        if self.stored.keeps_plan_out:
            return False
        return bool(await refs.resolve(self.checkout.git, f"{commit}:{self.plan}"))

    def storing(self) -> AbstractContextManager[StoredBranch]:
        return branches.storing(self.checkout.git.state_dir, self.name)
