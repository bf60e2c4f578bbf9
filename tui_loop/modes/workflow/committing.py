"""A phase that commits: an ordinary job, which also takes along what earlier phases changed.

A job begins on a clean tree, and is taken out of it if it fails. So the earlier phases' work is
set aside on a ref, put back once the job has begun, and put back again if the job is not committed.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import msgspec

from tui_loop.engine.job.converge import converge
from tui_loop.engine.job.exact import digests
from tui_loop.engine.job.job import Attempt, Job, Outcome
from tui_loop.engine.job.steps import may_change_nothing
from tui_loop.engine.workspace.remote import Remote
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import SetupFault
from tui_loop.modes.workflow.manifest import Manifest
from tui_loop.process.child import uninterrupted
from tui_loop.repo import shelf


class Committer:
    def __init__(self, space: Workspace, manifest: Manifest) -> None:
        self._space = space
        self._manifest = manifest

    async def start(self) -> None:
        """Tell the person's changes from the workflow's, once: a resumed run has both."""
        space, manifest = self._space, self._manifest
        if manifest.baseline is None:
            manifest.baseline = space.tree.begin(await space.checkpoint())
            space.tree.base = None
            manifest.save()
        await self._put_back()
        await Remote(space).start()

    async def converge(self, job: Job, on_commit: Callable[[str | None], None]) -> Outcome:
        """`on_commit` is called before the push, which may fail or be interrupted."""

        async def committed(attempt: Attempt) -> None:
            carried, self._manifest.carried = self._manifest.carried, None
            on_commit(attempt.commit)
            await self._drop(carried)

        try:
            job.made_from = self._manifest.id
            await uninterrupted(self._set_aside(job))
            job.steps = [self._take_along, *job.steps]
            job.if_unchanged, job.on_commit = may_change_nothing, committed
            return await converge(job)
        finally:
            if self._space.journal.entry is None:  # else the next run has to clean up first
                await uninterrupted(self._put_back())

    async def _look(self) -> None:
        """Compare with the present commit, which an earlier phase's agent may have made."""
        tree, theirs = self._space.tree, self._manifest.baseline
        assert theirs is not None
        status = await tree.status()
        tree.require_steady(status)
        tree.base = msgspec.structs.replace(theirs, head=status.head, branch=status.branch)

    async def _set_aside(self, job: Job) -> None:
        tree, manifest = self._space.tree, self._manifest
        await self._look()
        try:
            await shelf.fold_commits(tree, job.label)  # unstages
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
                manifest.carried = f"refs/tui-loop/{name}"
                manifest.save()
                await shelf.shelve(tree, changes, name, f"tui-loop: the work before {job.title}")
        finally:
            tree.base = None

    async def _take_along(self, attempt: Attempt) -> None:
        tree, carried = self._space.tree, self._manifest.carried
        if carried and attempt.number == 1 and not attempt.is_taken_up:
            await shelf.reapply(tree, carried)

    async def _put_back(self) -> None:
        tree, manifest = self._space.tree, self._manifest
        if not (carried := manifest.carried):
            return
        exists = (await tree.git.run("rev-parse", "--verify", "-q", carried)).ok
        await self._look()
        try:
            is_back = not exists or await shelf.reapply(tree, carried)
        finally:
            tree.base = None
        manifest.carried = None
        manifest.save()
        if not is_back:
            raise SetupFault(
                f"The earlier phases' work is on {carried}, and the branch has moved since. "
                f"Bring it back with 'git cherry-pick -n {carried}'.\n{self._space.run.resume_hint}"
            )
        self._space.run.notice("The earlier phases' work is in the tree, uncommitted.")
        await self._drop(carried)

    async def _drop(self, ref: str | None) -> None:
        if ref:
            await shelf.drop(self._space.git, ref)
