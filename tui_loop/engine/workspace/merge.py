"""Merging a branch of ours into the one that it was made from, whatever is checked out by now.

The two are combined and checked in the clean folder, so the base only ever moves forward. Until it
can, the work waits on its own branch.
"""

from __future__ import annotations

from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial

from tui_loop.engine.folders.folder import Folder
from tui_loop.engine.folders.rounds import check_commit
from tui_loop.engine.landing.persons_plan import PersonsPlan
from tui_loop.engine.landing.target import Target
from tui_loop.engine.run.run import Run
from tui_loop.engine.workspace.checkout import FinalCommands
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Paused, Stop
from tui_loop.process.child import uninterrupted
from tui_loop.records import branches
from tui_loop.records.journal import Journal
from tui_loop.repo import fast_forward, merges, refs, worktrees

_MOST_TRIES = 5  # if the base gets new commits faster than the checks run


class MergeConflict(Stop):
    """The branch and its base changed the same lines. Both are as they were."""


class Merge:
    def __init__(self, run: Run, branch: str) -> None:
        self._run = run
        self._branch = branch
        self._main = run.checkout.git
        self._plan = PersonsPlan.of(run)
        self._storing = partial(branches.storing, self._main.state_dir, branch)

    async def make(self, space: Workspace) -> None:
        """Merge the branch. Raises Stop if that fails, and Paused if it has to wait."""
        main, branch = self._main, self._branch
        base = await worktrees.base_of(main, branch)
        safe = f"Nothing was merged; the work is on {branch}, in {space.target.git.root}."
        if not await refs.has_branch(main, base):
            where = "a detached HEAD" if base == "HEAD" else f"the branch {base}, which is gone"
            raise Stop(f"The work began on {where}. {safe} To take it here: git merge {branch}")
        async with self._turn():
            for _ in range(_MOST_TRIES):
                tip = await worktrees.base_commit(main, branch)
                merged = await self._combined(space.clean, tip, safe)
                obstacle = await uninterrupted(self._land(base, tip, merged))
                if not obstacle:
                    return
                if tip == await worktrees.base_commit(main, branch):
                    break
        raise Paused(
            f"Nothing was merged. The checked work waits on {branch}, since {obstacle}.\n"
            "Once that is out of the way, the same command merges it with no session."
        )

    def _turn(self) -> AbstractAsyncContextManager[None]:
        run = self._run
        if run.config.in_place and run.exclusive:
            return nullcontext()  # this run has the turn already
        return run.checkout.turn(run.notice)

    async def _combined(self, clean: Folder, tip: str, safe: str) -> str:
        """Return a checked commit that has both the base's tip and the branch."""
        ours = await refs.commit_id(self._main, f"refs/heads/{self._branch}")
        if await refs.is_ancestor(self._main, tip, ours):
            return ours
        await clean.reset(tip)
        if clean.git.has_hooks():
            await clean.set_up()
        mergers = await self._plan.mergers() if self._plan else {}
        message = f"Merge branch '{self._branch}'"
        problem = await uninterrupted(
            merges.merge_in(clean.git, ours, message=message, mergers=mergers)
        )
        if problem and problem.startswith(merges.CONFLICT):
            raise MergeConflict(f"{problem} {safe}")
        if problem:
            raise Stop(f"{safe} {problem}")
        merged = await refs.commit_id(clean.git, "HEAD")
        if failure := await check_commit(clean, merged):
            raise Stop(f"Together with your newer commits: {failure.reason}. {safe}")
        return merged

    async def _land(self, base: str, tip: str, merged: str) -> str | None:
        """Move the base to the merge. Return what is in the way, if anything."""
        if Journal(self._main.state_dir).exists():
            return "a killed run has left work in your checkout, which 'tui-loop' puts away"
        with self._storing() as stored:
            stored.merging = tip, merged
        spared = await self._plan.committed_path(merged) if self._plan else None
        obstacle = await fast_forward.advance(self._main, base, tip, merged, spared=spared)
        await self.bring_marks()
        return obstacle

    async def bring_marks(self) -> None:
        """If a merge has just landed, in this run or a killed one, tick the person's plan."""
        merging = branches.load(self._main.state_dir, self._branch).merging
        if merging is None:
            return
        old, merged = merging
        tip = await worktrees.base_commit(self._main, self._branch)
        has_landed = await refs.is_ancestor(self._main, merged, tip)
        if has_landed and self._plan:
            await self._plan.follow_merge(old, merged)
        with self._storing() as stored:
            stored.merging = None
            if has_landed:
                stored.set_up_at = stored.set_up_at or old

    async def set_up_checkout(self, space: Workspace) -> None:
        """Run `setup` in the checkout, if a merge has changed a manifest."""
        since = branches.load(self._main.state_dir, self._branch).set_up_at
        if not since:
            return
        base = Target(self._run, self._main, await worktrees.base_of(self._main, self._branch))
        commands = FinalCommands(base, space.shared.pool.shared)
        await commands.note_start(since)
        async with self._turn():
            await commands.run()
        with self._storing() as stored:
            stored.set_up_at = ""
