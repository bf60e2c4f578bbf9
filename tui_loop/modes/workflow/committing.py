"""A phase that commits: an ordinary job, which also takes along what earlier phases changed.

A job begins on a clean tree, and is taken out of it if it fails. So the earlier phases' work is
set aside on a ref, put back once the job has begun, and put back again if the job is not committed.
"""

from __future__ import annotations

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace

import msgspec

from tui_loop.engine.job.converge import converge
from tui_loop.engine.job.job import Attempt, Job, Outcome
from tui_loop.engine.job.starting import starting_checks
from tui_loop.engine.job.steps import may_change_nothing
from tui_loop.engine.landing.remote import Remote
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import SetupFault
from tui_loop.modes.workflow.manifest import Manifest, PendingCommit, PhaseRun
from tui_loop.process.child import uninterrupted
from tui_loop.repo import log, rebasing, refs, shelf
from tui_loop.text import listing


class Committer:
    def __init__(self, space: Workspace, manifest: Manifest) -> None:
        self._space = space
        self._manifest = manifest
        self.has_conflict = False  # the person was asked to bring the earlier work back
        space.between_jobs = self

    async def start(self) -> None:
        """Tell the person's changes from the workflow's, once: a resumed run has both."""
        space, manifest = self._space, self._manifest
        await starting_checks(space, has_unfinished_work=manifest.baseline is not None)
        if manifest.baseline is None:
            manifest.baseline = await space.tree.begin(await space.checkpoint())
            space.tree.base = None
            manifest.save()
        elif space.at_death and not manifest.wait:
            async with self._looking():
                manifest.wait = await space.at_death.as_wait(space.tree)
        await self.end_wait()
        await self._put_back()
        await Remote(space).start()

    async def start_wait(self) -> None:
        """Note the phases' uncommitted work, so that later changes are known to be the person's."""
        tree, manifest = self._space.tree, self._manifest
        if manifest.baseline and not manifest.wait and self._space.journal.entry is None:
            async with self._looking():
                manifest.wait = await waits.start(tree, await tree.changes(tree.latest))
            manifest.save()

    async def end_wait(self) -> None:
        ownership, manifest = self._space.ownership, self._manifest
        if manifest.wait:
            async with self._looking():
                await ownership.give_back(manifest.wait)
                await ownership.checkpoint_edits()
                manifest.baseline, manifest.wait = self._space.tree.baseline, None
            manifest.save()

    async def find_lost_commit(self, on_commit: Callable[[PhaseRun, str], None]) -> None:
        """Call `on_commit` if the last run was killed after a phase's commit, before noting it."""
        git, pending = self._space.git, self._manifest.pending
        self._manifest.pending = None
        commit = await log.job_commit_after(git, pending.base) if pending else None
        if not (pending and commit):
            return
        if sorted(await shelf.differing(git, pending.base, commit)) == pending.paths:
            carried, self._manifest.carried = self._manifest.carried, None
            self._manifest.owes_push = True
            on_commit(pending.result, commit)
            await self._drop(carried)

    async def converge(
        self, job: Job, result: PhaseRun, on_commit: Callable[[str | None], None]
    ) -> Outcome:
        """Converge on the phase's job, and commit it.

        `on_commit` is called before the push, which may fail or be interrupted.
        """

        async def note_pending(attempt: Attempt) -> None:
            base = self._space.tree.baseline.head
            self._manifest.pending = PendingCommit(result, base, attempt.changes.paths)
            self._manifest.save()

        async def committed(attempt: Attempt) -> None:
            carried, self._manifest.carried = self._manifest.carried, None
            self._manifest.owes_push = attempt.commit is not None
            on_commit(attempt.commit)
            await self._drop(carried)

        try:
            job.made_from = self._manifest.id
            await self.end_wait()
            await uninterrupted(self._set_aside(job))
            job.steps = [self._take_along, *job.steps]
            job.last_validators = [*job.last_validators, note_pending]
            job.if_unchanged, job.on_commit = may_change_nothing, committed
            outcome = await converge(job)
            self._manifest.owes_push = False
            return outcome
        finally:
            if self._space.journal.entry is None:  # else the next run has to clean up first
                await uninterrupted(self._put_back())

    @asynccontextmanager
    async def _looking(self) -> AsyncIterator[None]:
        """Compare with the present commit, which an earlier phase's agent may have made."""
        tree, theirs = self._space.tree, self._manifest.baseline
        assert theirs is not None
        status = await tree.status()
        tree.require_steady(status)
        tree.base = msgspec.structs.replace(theirs, head=status.head, branch=status.branch)
        try:
            yield
        finally:
            tree.base, tree.persons_edits = None, PersonsEdits()

    async def _set_aside(self, job: Job) -> None:
        tree, manifest = self._space.tree, self._manifest
        async with self._looking():
            await self._space.ownership.fold_commits(job.item, job.label)  # unstages
            changes = await tree.changes(tree.latest)
            for path, why in changes.held.items():
                text = f"{path} is left out of the commit: it {why}."
                job.run.notice(text, "warning", summary=True, once=True)
            changes = replace(changes, held={}, submodules=[])
            # What an earlier phase deleted on purpose must not come back.
            present = {p: v for p, v in tree.baseline.untracked.items() if tree.signature(p)}
            tree.baseline.untracked = present
            if changes.paths:
                job.made_from += str(digests(tree, changes.paths))
                name = shelf.new_name("carried", job.title)
                manifest.carried, manifest.carried_at_ns = f"refs/tui-loop/{name}", time.time_ns()
                manifest.save()
                await shelf.shelve(tree, changes, name, f"tui-loop: the work before {job.title}")
            # Whatever the job leaves in the tree, however it ends, is the person's.
            manifest.wait = await waits.start(tree, Changes())
        manifest.save()

    async def _take_along(self, attempt: Attempt) -> None:
        carried = self._manifest.carried
        is_due = carried and attempt.number == 1 and not attempt.is_taken_up
        if carried and is_due and (conflicts := await self._bring_back(carried)):
            raise self._conflict(carried, conflicts)

    async def _bring_back(self, carried: str) -> list[str]:
        """Put back all of the earlier phases' work, or none and return the paths that conflict."""
        tree = self._space.tree
        paths = set(await shelf.differing(tree.git, f"{carried}^", carried))
        if edited := paths.intersection(tree.persons_edits.paths):
            return sorted(edited)
        kept_at = self._manifest.carried_at_ns or time.time_ns()
        if conflicts := await rebasing.bring_back(tree, carried, kept_at):
            partly = await tree.changes(await tree.status())
            await shelf.revert(tree, partly.only(paths - tree.baseline.untracked.keys()))
        return conflicts

    def _conflict(self, carried: str, paths: list[str]) -> SetupFault:
        return SetupFault(
            f"The earlier phases' work is on {carried}, and {listing(paths)} changed since. Bring "
            f"it back with 'git cherry-pick -n {carried}'.\n{self._space.run.resume_hint}"
        )

    async def _put_back(self) -> None:
        tree, manifest = self._space.tree, self._manifest
        if not (carried := manifest.carried):
            return
        conflicts = []
        if await refs.resolve(tree.git, carried):
            async with self._looking():
                if manifest.wait:
                    await self._space.ownership.give_back(manifest.wait)
                conflicts = await self._bring_back(carried)
                work = await tree.changes(await tree.status())
                # After a conflict the person brings the work back, and it must count as work.
                manifest.wait = None if conflicts else await waits.start(tree, work)
                manifest.baseline = tree.baseline
        manifest.carried = None
        manifest.save()
        if conflicts:
            self.has_conflict = True
            raise self._conflict(carried, conflicts)
        self._space.run.notice("The earlier phases' work is in the tree, uncommitted.")
        await self._drop(carried)

    async def _drop(self, ref: str | None) -> None:
        if ref:
            await shelf.drop(self._space.git, ref)
