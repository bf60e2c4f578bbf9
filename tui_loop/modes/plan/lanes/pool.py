"""The lanes themselves: worktrees that are made when needed, reused, and removed at the end."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from tui_loop.engine.workspace.recovery import recover
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.engine.workspace.worktrees import remove_worktree, reset_worktree, workspace_in
from tui_loop.errors import SetupFault
from tui_loop.plan.file import PlanFile
from tui_loop.repo import refs, worktrees
from tui_loop.repo.git import Git

_PREFIX = "lane-"


class Pool:
    def __init__(self, main: Workspace) -> None:
        self._main = main
        self._idle: list[Workspace] = []
        self._made = 0

    @asynccontextmanager
    async def lane(self, base: str) -> AsyncIterator[Workspace]:
        """Yield a lane whose tree is exactly this commit."""
        if self._idle:
            lane = self._idle.pop()
            await move_to(lane, base)
        else:
            lane = await self._make(base)
        if failure := await lane.checks.set_up("", []):
            self._main.run.notice(f"{failure.reason} in a lane.", "warning")
        lane.earlier = self._main.earlier.copy()
        yield lane
        self._idle.append(lane)

    async def _make(self, base: str) -> Workspace:
        main = self._main
        self._made += 1
        path = worktrees.home_for(main.git) / f"{_PREFIX}{self._made}"
        return await workspace_in(main.run, path, None, start=base, plan=self._plan_in)

    def _plan_in(self, git: Git, _: Path) -> PlanFile | None:
        name = self._main.tree.plan
        if name and (git.root / name).is_file():
            return PlanFile(git.root / name, self._main.run.config.plan)
        return None


async def move_to(lane: Workspace, commit: str) -> None:
    await reset_worktree(lane, commit)
    if lane.plan_guard:
        lane.plan_guard.current(trust=True)
    await lane.tree.status()


async def clear_away(main: Workspace) -> None:
    """Remove every lane, this run's or a killed one's. Unfinished work goes on a ref first."""
    home = worktrees.home_for(main.git)
    for made in worktrees.made_by_us(main.git):
        path = made.path
        if not path.name.startswith(_PREFIX):
            continue
        if path.parent.name[-8:] != home.name[-8:]:  # the digest of the checkout that made it
            if made.is_linked_from(path):
                continue  # another checkout of this repository has it
            path = home / path.name
        await worktrees.bring_along(main.git, made, path)
        if git := await _if_intact(path, main.git):
            await _salvage(main, Workspace(main.run, git.root, git))
        await remove_worktree(main.run, path, disposable=True)


async def _if_intact(path: Path, main: Git) -> Git | None:
    try:
        git = await Git.find(path, main.timeout) if (path / ".git").exists() else None
    except SetupFault:  # the run was killed while git was making it
        return None
    return git if git and git.common == main.common else None


async def _salvage(main: Workspace, lane: Workspace) -> None:
    lane.tree.plan = main.tree.plan
    if lane.journal.is_damaged():
        await recover(lane)
    elif entry := lane.journal.left_behind():
        # A lane is nobody's checkout, so what a session did to its branch or its plan is dropped.
        await refs.detach(lane.git)
        lane.journal.entry = entry
        lane.journal.note(plan_path=None)
        await recover(lane)
    earlier = lane.journal.interruption(lane.project)
    if earlier and earlier.item and not main.journal.interruption(main.project):
        main.journal.save_interruption(earlier)
        main.interruption = earlier
