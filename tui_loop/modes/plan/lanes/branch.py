"""The person's branch and plan, as the lanes see them: the tip, and how a commit gets there."""

from __future__ import annotations

import asyncio

from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.engine.job.landing import land
from tui_loop.engine.workspace.recovery import abandon
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.modes.plan.lanes.landing import SAVED_MEANWHILE, Landing, set_aside
from tui_loop.modes.plan.lanes.pool import move_to
from tui_loop.process.child import uninterrupted
from tui_loop.protocol.events import Committed
from tui_loop.repo import contents, shelf


class MainBranch:
    def __init__(self, main: Workspace) -> None:
        self._main = main
        self._branch = main.tree.latest.branch
        self.lock = main.changing  # to be held for `tip`, `commit` and `carry_plan_edits`
        self._pushing = asyncio.Lock()
        self._plan_edits: dict[Workspace, list[tuple[bytes, bytes]]] = {}  # before and after

    @property
    def head(self) -> str:
        """The commit that the branch was last seen on."""
        return self._main.tree.latest.head

    async def tip(self) -> str:
        """Return the commit to build on, once the person's own changes are checkpointed."""
        main = self._main
        main.tree.require_branch(await main.tree.status(), self._branch)
        return (await main.checkpoint()).head

    async def announce(self, commit: Committed) -> None:
        async with self._pushing:
            await self._main.announce(commit)

    async def note_plan_edits(self, lane: Workspace) -> None:
        """Take a session's edits out of its lane's plan, and keep them for the real one."""
        name, status = lane.tree.plan, lane.tree.latest
        if lane.plan_guard and name and name in status.modified:
            before = await contents.as_checked_out(lane.git, status.head, name)
            self._plan_edits.setdefault(lane, []).append((before, lane.plan_guard.file.data))
            await shelf.restore(lane.git, status.head, [name])
            lane.plan_guard.current(trust=True)
            lane.trust_plan()
            status.modified.remove(name)

    async def carry_plan_edits(self, lane: Workspace) -> None:
        """Copy to the real plan the tasks that a session added or reworded in its lane's copy."""
        await self.note_plan_edits(lane)
        for before, after in self._plan_edits.pop(lane, ()):
            if self._main.plan_guard and not self._main.plan_guard.adopt_edits(before, after):
                text = "A session's edits to the plan clashed with others, and were dropped."
                lane.run.notice(text, "warning", summary=True)

    async def commit(self, attempt: Attempt, work: str) -> Failure | None:
        """Commit in the person's checkout, so that their hooks run and a kill is recoverable."""
        main, lane = self._main, attempt.job.space
        landing = Landing(main, attempt, work)
        there = landing.attempt
        await main.begin(there.job)
        try:
            failure: Failure | None = SAVED_MEANWHILE
            if await landing.apply():
                await self.carry_plan_edits(lane)
                failure = await land(there)
            if failure is SAVED_MEANWHILE:
                await uninterrupted(landing.take_out())
            elif failure:
                await uninterrupted(abandon(main, "refused", only=landing.written))
            if failure:
                return failure
        except BaseException:
            if await uninterrupted(abandon(main, "interrupted", only=landing.written)):
                await uninterrupted(self._catch_up(lane))
            raise
        finally:
            await uninterrupted(landing.give_saves_back())
            landing.give_way_back()
        attempt.committed = there.committed
        await uninterrupted(self._catch_up(lane))
        for path, why in attempt.changes.held.items():
            text = f"{path} was left out of the commit (it {why}); it is now "
            main.run.notice(f"{text}{set_aside(lane, path)}.", "warning", summary=True)
        lane.end()
        lane.checks.adopt()
        return None

    async def _catch_up(self, lane: Workspace) -> None:
        lane.journal.note(phase="commit")
        await move_to(lane, self.head)
