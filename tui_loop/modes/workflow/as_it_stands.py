"""The phases of a workflow that commits nothing.

Each gets a new copy of the work tree as it stands, and its changes then go to the checkout.
"""

from __future__ import annotations

from tui_loop.engine.job.converge import converge
from tui_loop.engine.job.job import Job, Outcome
from tui_loop.engine.workspace.as_it_stands import WorkTreeCopy, newest_commit
from tui_loop.modes.workflow import versions
from tui_loop.modes.workflow.delivery import Handover
from tui_loop.modes.workflow.manifest import Manifest, PhaseRun
from tui_loop.modes.workflow.phases import Phases, PhaseStart, RecordVisit, start_file
from tui_loop.modes.workflow.step_commits import StepCommits
from tui_loop.process.child import uninterrupted
from tui_loop.records import store
from tui_loop.repo import checkouts, fast_forward, refs, shelf
from tui_loop.repo import status as statuses
from tui_loop.repo.git import Git
from tui_loop.repo.status import DETACHED, GitStatus
from tui_loop.text import listing, slug


class CopiedPhases(Phases):
    def __init__(self, space: WorkTreeCopy, manifest: Manifest, record: RecordVisit) -> None:
        super().__init__(space, manifest, record)
        self._copy = space.copy
        self._checkout = space.target.git
        self._is_first = True  # later phases keep what the earlier ones did to ignored files

    async def start(self, *, needs_checks: bool) -> None:
        for git in self.space.shared.pool.with_work():
            start = store.load_if_whole(start_file(git), PhaseStart)
            if start and start.copy:
                self._run.notice("Bringing a killed phase's changes to your checkout.")
                await uninterrupted(self._deliver(git, start))
        self.require_no_conflict()
        if needs_checks:
            await self._take_files(DETACHED)
            await super().start(needs_checks=True)

    async def _take_files(self, branch: str) -> str:
        """Copy the checkout, on the commit of the workflow's branch if it has one."""
        manifest, git = self._manifest, self._checkout
        if manifest.branch and await refs.has_branch(git, manifest.branch):
            commit = await refs.commit_id(git, f"refs/heads/{manifest.branch}")
        else:
            manifest.branch, commit = "", await newest_commit(git)
        await self._copy.copy_work_tree(commit, branch, undo=self._is_first)
        self._is_first = False
        await shelf.stage(self._copy.git, manifest.staged, {})
        return commit

    async def converge(self, job: Job, result: PhaseRun) -> Outcome:
        git, status = self._copy.git, await statuses.read(self._checkout)
        # This comes first, so that an edit during the copying counts as one that was not seen.
        seen = await versions.read(self._checkout)
        commit = await self._take_files(await self._branch_for_steps())
        self.space.checks.adopt()
        copied = await versions.read(git)
        start = PhaseStart(self._manifest.id, commit, seen, copied, status.branch, status.head)
        store.save(start_file(git), start)
        try:
            return await converge(job)
        finally:
            await uninterrupted(self._deliver(git, start))

    async def _deliver(self, git: Git, start: PhaseStart) -> None:
        """Bring a phase's files and commits out of its folder."""
        assert start.copy and start.checkout
        commits = StepCommits(self._run, git, self._manifest, start.commit)
        await commits.take_back_unfit()  # a killed step's have not been screened
        status, now = await statuses.read(git), await versions.read(git)
        branch = await self._branch_of(status, start)
        # Files that are committed on another branch stay there, unless the checkout has a draft.
        paths = now.differing_from(start.copy)
        if branch:
            paths &= now.uncommitted | now.ignored | start.checkout.uncommitted | start.copy.ignored
        handover = Handover(self._run, git.root, self._checkout, self._manifest.workflow_id)
        self._conflicts += await handover.deliver(paths, now, start.checkout.files)
        await self._tell_of_the_persons_files(git, status.head, start)
        if status.head and status.branch == DETACHED and status.head != start.commit:
            branch = await self._keep_commits(status.head, start, branch)
        if start.workflow_run == self._manifest.id and self._run.git.exists:
            self._manifest.branch = branch
            ours, theirs = await checkouts.staged(git), await checkouts.staged(self._checkout)
            self._manifest.staged = sorted(set(ours) - set(theirs))
            self._manifest.save()
        await refs.put_head_back(git, DETACHED, status.head or start.commit)
        start_file(git).unlink()

    async def _tell_of_the_persons_files(self, git: Git, head: str, start: PhaseStart) -> None:
        if not (start.checkout and self._run.git.exists and head) or head == start.commit:
            return
        committed = await shelf.differing(git, start.commit, head)
        if theirs := sorted(start.checkout.uncommitted.intersection(committed)):
            self._run.warn(f"A step has committed your uncommitted {listing(theirs, 5)}.")

    async def _branch_of(self, status: GitStatus, start: PhaseStart) -> str:
        """Return the branch that the steps are on, or "" if that is the checkout's."""
        if not self._run.git.exists:
            return ""
        if status.branch != DETACHED:
            return status.branch
        branch = self._manifest.branch if start.workflow_run == self._manifest.id else ""
        if branch and branch != start.checkout_branch:
            return branch
        if await refs.is_ancestor(self._checkout, start.commit, status.head):
            return ""
        return _spare_branch(start)

    async def _keep_commits(self, head: str, start: PhaseStart, branch: str) -> str:
        """Put the commits that were made on no branch on one. Return it, as `_branch_of` does."""
        git = self._checkout
        if not self._run.git.exists:
            self._run.warn(
                "This folder is no repository, so only the files of the workflow's commits are in "
                "it. For a workflow that makes a repository, pass --in-place."
            )
            return ""
        if not branch and not self._conflicts:
            old = start.checkout_commit
            if await fast_forward.follow_files(git, start.checkout_branch, old, head):
                return ""
        branch = _spare_branch(start)
        await refs.set_branch(git, branch, head)
        self._run.warn(f"The commits of the workflow's steps are on {branch}, not on your branch.")
        return branch


def _spare_branch(start: PhaseStart) -> str:
    return f"tui-loop/workflow-{slug(start.workflow_run)}-{start.commit[:7]}"
