"""Where a workflow's phases run, and what becomes of their work."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from tui_loop.engine.job.converge import converge
from tui_loop.engine.job.job import Job, Outcome
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Paused
from tui_loop.modes.workflow.manifest import Manifest, PhaseRun
from tui_loop.modes.workflow.versions import Versions
from tui_loop.records import store
from tui_loop.records.journal import PHASE_START
from tui_loop.repo import refs, worktrees
from tui_loop.repo.git import Git
from tui_loop.repo.status import DETACHED
from tui_loop.text import listing

# It records a finished visit, with its commit if it made one.
RecordVisit = Callable[[PhaseRun, str | None], None]


class PhaseStart(store.Stored):
    """How a phase without `commit` found things. It is in the folder until its work is safe."""

    workflow_run: str
    commit: str
    checkout: Versions | None = None  # these two only if the whole workflow commits nothing
    copy: Versions | None = None
    checkout_branch: str = ""
    checkout_commit: str = ""


def start_file(git: Git) -> Path:
    return git.state_dir / PHASE_START


class Phases:
    """Phases that work in the checkout itself, and leave their files and git as they are."""

    def __init__(self, space: Workspace, manifest: Manifest, record: RecordVisit) -> None:
        self.space = space
        self._run = space.run
        self._manifest = manifest
        self._record = record
        self._conflicts: list[str] = []  # the files that the person has changed too

    async def start(self, *, needs_checks: bool) -> None:
        """Restore what the last run left, and see that the checks can start."""
        checks = self.space.checks
        checks.adopt()
        if needs_checks and checks.commands:
            checks.require_ready(await self.space.folder.set_up())

    async def converge(self, job: Job, result: PhaseRun) -> Outcome:
        """Run a phase. However it ends, its work is safe afterwards."""
        return await converge(job)

    def require_no_conflict(self) -> None:
        """Raise Paused if a file of the last phase could not reach the checkout."""
        if self._conflicts:
            hint = f"\n{self._run.resume_hint}" if self._manifest.can_resume else ""
            raise Paused(
                f"Your checkout lacks the workflow's changes to {listing(self._conflicts, 5)}. "
                f"Combine the two versions yourself.{hint}"
            )

    async def finish(self) -> None:
        """Bring to the checkout what is left, once the workflow has reached its end."""

    def tell_where_work_is(self) -> None:
        """Name the work that is not in the checkout."""
        if branch := self._manifest.branch:
            self._run.notice(
                f"The workflow's steps went to the branch {branch}.", summary=True, once=True
            )

    async def _branch_for_steps(self) -> str:
        """Return the branch that a step has gone to, unless a checkout has it now."""
        branch, git = self._manifest.branch, self.space.target.git
        if not branch or not await refs.has_branch(git, branch):
            return DETACHED
        return DETACHED if await worktrees.checked_out_at(git, branch) else branch
