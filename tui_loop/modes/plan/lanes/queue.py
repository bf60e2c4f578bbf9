"""The one queue that lands every lane's work on the person's branch."""

from __future__ import annotations

import asyncio
from dataclasses import replace

from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.engine.job.landing import land
from tui_loop.engine.job.pipeline import verify
from tui_loop.engine.workspace.recovery import abandon
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import SetupFault
from tui_loop.modes.plan.lanes.landing import SAVED_MEANWHILE, Landing, set_aside
from tui_loop.modes.plan.lanes.pool import move_to
from tui_loop.process.child import uninterrupted
from tui_loop.prompts.notes import SHARED_NOTES
from tui_loop.protocol.events import Committed
from tui_loop.repo import contents, patches, rebasing, shelf
from tui_loop.text import head, listing

_PATCH_SHOWN = 6000
_MOST_TRIES = 20  # to land one attempt, while the checkout keeps changing


class Queue:
    def __init__(self, main: Workspace) -> None:
        self._main = main
        self._branch = main.tree.latest.branch
        self._turn = asyncio.Lock()
        self.checkout = main.changing
        self._pushing = asyncio.Lock()
        self._plan_edits: dict[Workspace, list[tuple[bytes, bytes]]] = {}  # before and after

    async def tip(self) -> str:
        """The commit to build on, once the person's own changes are checkpointed."""
        main = self._main
        main.tree.require_branch(await main.tree.status(), self._branch)
        return (await main.checkpoint()).head

    async def announce(self, commit: Committed) -> None:
        async with self._pushing:
            await self._main.announce(commit)

    async def land(self, attempt: Attempt) -> Failure | None:
        """Put the work on the tip, check it again if the tip has moved, and commit it."""
        lane = attempt.job.space
        async with self._turn:
            for _ in range(_MOST_TRIES):
                async with self.checkout:
                    tip = await self.tip()
                    if tip == lane.tree.baseline.head:
                        if (failure := await self._commit(attempt)) is SAVED_MEANWHILE:
                            continue
                        return failure
                failure = await uninterrupted(self._put_on(attempt, tip))
                if failure:
                    return failure
                if failure := await verify(attempt):
                    advice = "It passed alone, and fails with the tasks that have landed since."
                    return replace(failure, advice=f"{failure.advice} {advice}".strip())
        raise SetupFault(
            "Files in your checkout kept changing, so a lane's work could not land. Stop what "
            "writes to them, or make git ignore them, and run again."
        )

    async def _work_of(self, attempt: Attempt) -> str:
        lane = attempt.job.space
        tree = await shelf.snapshot(lane.git, attempt.changes.paths)
        message = f"tui-loop: {attempt.job.title}"
        return await shelf.commit_tree(lane.git, tree, lane.tree.baseline.head, message)

    async def _put_on(self, attempt: Attempt, tip: str) -> Failure | None:
        job, lane = attempt.job, attempt.job.space
        await self._note_plan_edits(lane)
        work = await self._work_of(attempt)
        # Until it is back in the tree the work is on this ref alone.
        ref = await shelf.keep_commit(lane.git, shelf.new_name("conflict", job.label), work)
        for path in attempt.changes.added:
            (lane.git.root / path).unlink(missing_ok=True)
        lane.tree.baseline.head = tip
        lane.journal.note(base=lane.tree.baseline)
        await move_to(lane, tip)
        conflicts = await rebasing.replay(lane.git, work, union=SHARED_NOTES)
        attempt.changes = await lane.settle(job.item, job.label)
        if not conflicts:
            await shelf.drop(lane.git, ref)
            return None
        patch = await patches.commit_patch(lane.git, work, conflicts)
        return Failure(
            f"It conflicts with a task that landed meanwhile, in {listing(conflicts)}",
            head(patch.decode(errors="replace"), _PATCH_SHOWN),
            "The tree is now on the newer commit. Those files are as the other task left them, "
            f"without your changes (shown above, and whole in {ref}). Make them again, so that "
            "both tasks' work stands.",
            free=True,
        )

    async def _note_plan_edits(self, lane: Workspace) -> None:
        name, status = lane.tree.plan, lane.tree.latest
        if lane.plan_guard and name and name in status.modified:
            before = await contents.as_checked_out(lane.git, status.head, name)
            self._plan_edits.setdefault(lane, []).append((before, lane.plan_guard.file.data))
            status.modified.remove(name)

    async def carry_plan_edits(self, lane: Workspace) -> None:
        """Tasks that a session added or reworded in its lane's copy belong in the real plan."""
        await self._note_plan_edits(lane)
        for before, after in self._plan_edits.pop(lane, ()):
            if self._main.plan_guard and not self._main.plan_guard.adopt_edits(before, after):
                text = "A session's edits to the plan clashed with others, and were dropped."
                lane.run.notice(text, "warning", summary=True)

    async def _commit(self, attempt: Attempt) -> Failure | None:
        """Commit in the person's checkout, so that their hooks run and a kill is recoverable."""
        main, lane = self._main, attempt.job.space
        landing = Landing(main, attempt, await self._work_of(attempt))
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
        await move_to(lane, self._main.tree.latest.head)
