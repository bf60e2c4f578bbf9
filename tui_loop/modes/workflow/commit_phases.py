"""The phases of a workflow that commits. They start from the last commit.

What a phase without `commit` changes is carried on a ref, until a phase commits it.
"""

from __future__ import annotations

from dataclasses import replace

from tui_loop.engine.folders.folder import Folder
from tui_loop.engine.folders.private import PrivateFolder
from tui_loop.engine.job.converge import converge
from tui_loop.engine.job.job import Attempt, Job, Outcome
from tui_loop.engine.job.starting_checks import set_up_checks, starting_checks
from tui_loop.engine.job.steps import may_change_nothing
from tui_loop.engine.landing.remote import Remote
from tui_loop.engine.work.candidate import Candidate
from tui_loop.engine.workspace.startup import for_branch
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import SetupFault
from tui_loop.modes.workflow import versions
from tui_loop.modes.workflow.carried_work import carry
from tui_loop.modes.workflow.delivery import Handover
from tui_loop.modes.workflow.manifest import Manifest, PendingCommit, PhaseRun
from tui_loop.modes.workflow.phases import Phases, PhaseStart, RecordVisit, start_file
from tui_loop.modes.workflow.step_commits import StepCommits
from tui_loop.process.child import uninterrupted
from tui_loop.protocol.events import OnBranch
from tui_loop.records import store
from tui_loop.repo import changes, checkouts, log, refs, shelf
from tui_loop.repo.status import DETACHED
from tui_loop.text import listing


class CommittingPhases(Phases):
    def __init__(self, space: Workspace, manifest: Manifest, record: RecordVisit) -> None:
        super().__init__(space, manifest, record)
        self._git = space.target.git
        self._pushing: set[str] = set()  # the branches for which that has been decided
        self._has_outputs = False  # the last phase may have left ignored files for the person

    async def start(self, *, needs_checks: bool) -> None:
        manifest, pool = self._manifest, self.space.shared.pool
        manifest.first_branch = manifest.first_branch or self.space.target.branch
        await self._follow_branch()
        for git in pool.with_work():
            start = store.load_if_whole(start_file(git), PhaseStart)
            if start and start.workflow_run == manifest.id:
                folder = PrivateFolder(pool.shared, git, pool.originals)
                await uninterrupted(self._collect(folder, start.commit))
        await self._follow_branch()
        await self._find_lost_commit()
        await set_up_checks(self.space)
        await self._start_pushing()
        await starting_checks(self.space)

    async def _follow_branch(self) -> None:
        """Let commits land on the branch that a step has gone to, or else on the first one."""
        branch = self._manifest.branch or self._manifest.first_branch
        if self._run.config.in_place:
            branch = refs.branch_now(self._git)
        if branch != self.space.target.branch and await refs.has_branch(self._git, branch):
            self.space = await for_branch(self.space, branch)
            self._run.emit(OnBranch(branch))

    async def _start_pushing(self) -> None:
        target = self.space.target
        if target.branch not in self._pushing:
            self._pushing.add(target.branch)
            await Remote(target).start(self.space.clean)

    async def _find_lost_commit(self) -> None:
        """Record a phase's commit, if the last run was killed before it could."""
        pending, self._manifest.pending = self._manifest.pending, None
        if pending is None:
            return
        tip = await self.space.target.tip()
        for commit in await log.job_commits_between(self._git, pending.base, tip):
            if sorted(await shelf.differing(self._git, f"{commit}^", commit)) == pending.paths:
                await self._committed(pending.result, commit)
                return

    async def _committed(self, result: PhaseRun, commit: str | None) -> None:
        carried, self._manifest.carried = self._manifest.carried, None
        self._manifest.owes_push = commit is not None
        self._record(result, commit)
        if carried:
            await shelf.drop(self._git, carried)

    async def converge(self, job: Job, result: PhaseRun) -> Outcome:
        await self.space.target.land_waiting(self.space.clean)
        self._has_outputs = not job.commits
        if job.commits:
            return await self._commit(job, result)
        return await self._run_without_commit(job)

    async def _commit(self, job: Job, result: PhaseRun) -> Outcome:
        manifest = self._manifest

        async def note_pending(attempt: Attempt) -> None:
            manifest.pending = PendingCommit(result, attempt.work.base, attempt.changes.paths)
            manifest.save()

        async def committed(attempt: Attempt) -> None:
            await self._committed(result, attempt.commit)

        await self._start_pushing()
        outcome = await converge(
            replace(
                job,
                made_from=f"{manifest.id}{manifest.carried or ''}",
                steps=[self._restore_carried_work, *job.steps],
                last_validators=[*job.last_validators, note_pending],
                if_unchanged=may_change_nothing,
                on_commit=committed,
            )
        )
        manifest.owes_push = False
        return outcome

    async def _restore_carried_work(self, attempt: Attempt) -> None:
        """Give the earlier phases' work to an attempt that starts from the last commit."""
        carried, folder, work = self._manifest.carried, self.space.folder, attempt.job.work
        if not carried or attempt.is_restored:
            return
        if attempt.number > 1:
            now = await folder.snapshot(await folder.status())
            if await shelf.differing(self._git, work.base, now.tree):
                return
        if conflicts := await work.bring_back(carried, self.space.clean):
            raise self._conflict(conflicts)

    def _conflict(self, paths: list[str]) -> SetupFault:
        carried, self._manifest.carried = self._manifest.carried, None
        return SetupFault(
            f"The earlier phases' work is on {carried}, and new commits have changed "
            f"{listing(paths)} too. Combine them with 'git cherry-pick {carried}'.\n"
            f"{self._run.resume_hint}"
        )

    async def _put_in_folder(self) -> Candidate | None:
        """Put the carried work in the sessions' folder, on the newest commit, and return it."""
        space, carried = self.space, self._manifest.carried
        tip = await space.refresh()
        if not carried:
            return None
        kept = await Candidate.in_commit(self._git, carried)
        work, conflicts = await kept.replayed_onto(tip, space.clean)
        if conflicts:
            await space.folder.give_up(tip)
            raise self._conflict(conflicts)
        await space.folder.reset(tip, work.tree, undo=False)
        await checkouts.move_head(space.git, space.folder.branch, tip)
        return work

    async def _run_without_commit(self, job: Job) -> Outcome:
        """Run a phase without `commit`."""
        folder = self.space.folder
        await self._put_in_folder()
        await folder.set_up(job.item)
        base, branch = await refs.commit_id(folder.git, "HEAD"), await self._branch_for_steps()
        if branch != DETACHED and await refs.resolve(self._git, f"refs/heads/{branch}") == base:
            await refs.put_head_back(folder.git, branch, base)
        store.save(start_file(folder.git), PhaseStart(self._manifest.id, base))
        try:
            outcome = await converge(job)
        finally:
            await uninterrupted(self._collect(folder, base))
        await self._follow_branch()
        return outcome

    async def _collect(self, folder: Folder, base: str) -> None:
        """Make safe what a phase without `commit` has done in this folder."""
        git, manifest, target = folder.git, self._manifest, self.space.target
        await StepCommits(self._run, git, manifest, base).take_back_unfit()  # as after a kill
        status = await folder.status()
        head = status.head or base
        if status.branch != DETACHED:
            manifest.branch = "" if status.branch == manifest.first_branch else status.branch
        elif folder.is_on_a_branch or not await refs.is_ancestor(git, base, head):
            ref = await shelf.keep_commit(
                git, shelf.new_name("commits", manifest.workflow_id), head
            )
            self._run.warn(f"A step left the branch. Its commits are on {ref}; its files go on.")
            head = base
            await checkouts.move_head(git, folder.branch, base)
        elif head != base:
            await target.add(head, base)
        now = await folder.snapshot(await folder.status())
        await carry(folder, manifest, head, now)
        start_file(git).unlink()
        await checkouts.move_files(git, now.tree, head)
        # A private folder lets go of the branch, so that the person can switch to it.
        branch = refs.branch_now(git) if folder.is_on_a_branch else DETACHED
        await checkouts.move_head(git, branch, head)

    async def finish(self) -> None:
        manifest, folder = self._manifest, self.space.folder
        if not (manifest.carried or self._has_outputs):
            return
        await self.space.target.land_waiting(self.space.clean)
        work = await self._put_in_folder()
        if not self._run.config.in_place:
            ours = await versions.read(folder.git)
            paths = {path for path in ours.ignored if not folder.is_not_work(path)}
            seen = {}
            if work:
                paths.update(work.changes.paths)
                before = await changes.between(self._git, work.tree, work.base)
                seen = {path: before.entries[path] for path in (*before.added, *before.modified)}
            handover = Handover(self._run, folder.git.root, self._git, manifest.workflow_id)
            self._conflicts = await uninterrupted(handover.deliver(paths, ours, seen))
        carried, manifest.carried = manifest.carried, None
        manifest.save()
        if carried:
            await shelf.drop(self._git, carried)

    def tell_where_work_is(self) -> None:
        super().tell_where_work_is()
        if carried := self._manifest.carried:
            text = f"The phases' uncommitted work is kept. To read it: git show {carried}"
            self._run.notice(text, summary=True, once=True)
