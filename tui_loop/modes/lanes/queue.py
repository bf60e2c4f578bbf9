"""The one queue that lands every lane's work on the person's branch."""

from __future__ import annotations

import asyncio
import os
import shutil
from dataclasses import replace

from tui_loop.engine.events import Committed
from tui_loop.engine.job import Attempt, Failure, first_failure
from tui_loop.engine.landing import land
from tui_loop.engine.recovery import abandon
from tui_loop.engine.workspace import Workspace
from tui_loop.modes.lanes.pool import move_to
from tui_loop.process.child import uninterrupted
from tui_loop.repo import rebasing, shelf
from tui_loop.text import head, listing

# Every session adds to these, so both sides' lines are kept, and that is no conflict.
_SHARED_NOTES = ("NOTES.md", "CLAUDE.md")
_PATCH_SHOWN = 6000


class Queue:
    def __init__(self, main: Workspace) -> None:
        self._main = main
        self._turn = asyncio.Lock()
        self.checkout = asyncio.Lock()  # held while the person's checkout, or its plan, changes
        self._pushing = asyncio.Lock()
        self._plan_edits: dict[Workspace, list[tuple[bytes, bytes]]] = {}  # before and after

    async def announce(self, commit: Committed) -> None:
        async with self._pushing:
            await self._main.announce(commit)

    async def land(self, this: Attempt) -> Failure | None:
        """Put the work on the tip, check it again if the tip has moved, and commit it."""
        lane = this.job.space
        async with self._turn:
            while True:
                async with self.checkout:
                    tip = (await self._main.checkpoint()).head
                    if tip == lane.tree.baseline.head:
                        return await self._commit(this)
                failure = await uninterrupted(self._put_on(this, tip))
                if failure:
                    return failure
                if failure := await first_failure(this.job.gates, this):
                    advice = "It passed alone, and fails with the tasks that have landed since."
                    return replace(failure, advice=f"{failure.advice} {advice}".strip())

    async def _work_of(self, this: Attempt) -> str:
        lane = this.job.space
        tree = await shelf.snapshot(lane.git, this.changes.paths)
        message = f"tui-loop: {this.job.title}"
        return await shelf.commit_tree(lane.git, tree, lane.tree.baseline.head, message)

    async def _put_on(self, this: Attempt, tip: str) -> Failure | None:
        job, lane = this.job, this.job.space
        await self._note_plan_edits(lane)
        work = await self._work_of(this)
        # Until it is back in the tree the work is on this ref alone.
        ref = await shelf.keep_commit(lane.git, shelf.new_name("conflict", job.label), work)
        for path in this.changes.added:
            (lane.git.root / path).unlink(missing_ok=True)
        lane.tree.baseline.head = tip
        lane.journal.note(base=lane.tree.baseline)
        await move_to(lane, tip)
        conflicts = await rebasing.replay(lane.git, work, union=_SHARED_NOTES)
        this.changes = await lane.settle(job.item, job.label)
        if not conflicts:
            await lane.git.raw("update-ref", "-d", ref)
            return None
        patch = await lane.git.raw(
            "--literal-pathspecs", "show", "--format=", "--no-color", work, "--", *conflicts
        )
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
        if lane.keeper and name and name in status.modified:
            before = await lane.git.raw("cat-file", "--filters", f"{status.head}:{name}")
            self._plan_edits.setdefault(lane, []).append((before, lane.keeper.file.data))
            status.modified.remove(name)

    async def carry_plan_edits(self, lane: Workspace) -> None:
        """Tasks that a session added or reworded in its lane's copy belong in the real plan."""
        await self._note_plan_edits(lane)
        for before, after in self._plan_edits.pop(lane, ()):
            if self._main.keeper and not self._main.keeper.adopt_edits(before, after):
                text = "A session's edits to the plan clashed with others, and were dropped."
                lane.run.notice(text, "warning", summary=True)

    async def _commit(self, this: Attempt) -> Failure | None:
        """In the person's checkout, so that their hooks run as ever and a kill is recoverable."""
        main, lane = self._main, this.job.space
        work, job = await self._work_of(this), replace(this.job, space=main, land=None)
        there = replace(this, job=job)
        await main.begin(job)
        try:
            self._make_way(this)
            await shelf.reapply(main.tree, work)
            await self.carry_plan_edits(lane)
            there.changes = replace(this.changes, held={})
            failure = await land(there)
        except BaseException:
            if await uninterrupted(abandon(main, "interrupted")):
                await uninterrupted(self._catch_up(lane))
            raise
        if failure:
            await uninterrupted(abandon(main, "refused"))
            return failure
        this.commit = there.commit
        await uninterrupted(self._catch_up(lane))
        self._hand_over_held(this)
        lane.end()
        lane.checks.adopt()
        return None

    async def _catch_up(self, lane: Workspace) -> None:
        lane.journal.note(phase="commit")
        await move_to(lane, self._main.tree.latest.head)

    def _make_way(self, this: Attempt) -> None:
        """The lane could not see the person's untracked files, and may have reused a name."""
        main = self._main
        for path in this.changes.added:
            if os.path.lexists(main.git.root / path) and path not in _tracked(this):
                main.tree.baseline.untracked.pop(path, None)
                self._set_aside(main, path, "was in the way of a task's new file")

    def _hand_over_held(self, this: Attempt) -> None:
        for path, why in this.changes.held.items():
            self._set_aside(this.job.space, path, f"was left out of the commit (it {why})")

    def _set_aside(self, space: Workspace, path: str, why: str) -> None:
        target = space.git.aside / shelf.new_name("lane", "").replace("/", "-") / path
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(space.git.root / path, target)
        space.run.notice(f"{path} {why}; it is now {target}.", "warning", summary=True)


def _tracked(this: Attempt) -> set[str]:
    """Folders of deleted files: a new file may take the name of one."""
    return {path.rpartition("/")[0] for path in this.changes.deleted}
