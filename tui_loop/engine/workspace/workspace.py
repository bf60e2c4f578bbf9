"""A workspace: a folder for sessions, a clean one for checks, and the branch that they work for.

Each lane has one. So has a run without lanes, and every other mode.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

from tui_loop.engine.folders.folder import Folder
from tui_loop.engine.folders.pool import Pool
from tui_loop.engine.folders.project_checks import Checks
from tui_loop.engine.landing.target import Target
from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.request import Place
from tui_loop.engine.work.candidate import Candidate
from tui_loop.engine.work.kept_work import LAST_LINES, interruption_of
from tui_loop.engine.work.session_files import SessionPlan
from tui_loop.engine.work.work import NamedJob, Work
from tui_loop.engine.workspace.checkout import FinalCommands
from tui_loop.errors import Stop
from tui_loop.plan.guard import PlanGuard
from tui_loop.process.child import uninterrupted
from tui_loop.protocol.events import Committed, Event, Output
from tui_loop.records.journal import Baseline, Interruptions, JournalEntry, owner_of
from tui_loop.repo import commits, shelf, worktrees
from tui_loop.repo.git import Git

_REMEMBERED = 12


@dataclass(frozen=True, slots=True)
class Shared:
    """What all the lanes of a run have in common."""

    target: Target
    pool: Pool
    interruptions: Interruptions
    final_commands: FinalCommands
    earlier: deque[str] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))  # for prompts
    unjudged: dict[str, str] = field(
        default_factory=dict
    )  # labels, by item, since the last verdict


class Workspace:
    def __init__(self, shared: Shared, folder: Folder, clean: Folder) -> None:
        """`folder` is for sessions. `clean` is for checks, and is the same one with --in-place."""
        self.run: Run = shared.target.run
        self.shared = shared
        self.target = shared.target
        self.folder = folder
        self.clean = clean
        self._work: Work | None = None
        self._fresh_at = ""  # the commit that `folder` is on, with no work that was given up in it
        self._last_lines: deque[str] = deque(maxlen=LAST_LINES)
        self.run.subscribe(self._on_event)
        if self.run.config.sandbox.enabled and (plan := self._plan_in(folder)):
            self.run.sandbox.protect(folder.git.root, plan)
            self.run.sandbox.protect(clean.git.root, self._plan_in(clean) or plan)
            if self.plan_guard:  # from the last `setup` and `build`
                self.run.sandbox.protect(self.target.git.root, self.plan_guard.file.path)

    @property
    def project(self) -> Path:
        """The project's folder, as sessions see it."""
        return self.folder.project

    @property
    def git(self) -> Git:
        return self.folder.git

    @property
    def checks(self) -> Checks:
        return self.folder.checks

    @property
    def plan_guard(self) -> PlanGuard | None:
        return self.target.plan.guard if self.target.plan else None

    @property
    def work(self) -> Work | None:
        """The work in flight."""
        return self._work if self._work and not self._work.is_over else None

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Output) and self.work and self.work.entry.item == event.item:
            self._last_lines.append(event.activity.line)

    def _plan_in(self, folder: Folder) -> Path | None:
        """Return where a session in that folder finds the plan."""
        plan, root = self.target.plan, folder.git.root
        if plan is None:
            return None
        if plan.path:
            return root / plan.path
        file = plan.guard.file.path
        is_linked_to = file.is_relative_to(self.target.git.root)  # so no copy can stand in for it
        if is_linked_to or self.run.config.in_place:
            return file
        return worktrees.tools_of(root) / "plan" / file.name

    def place(self, folder: Folder | None = None) -> Place:
        """Return what a session must know of the folder that it works in."""
        folder = folder or self.folder
        plan, relocate = self._plan_in(folder), folder.checks.relocate
        checks = [relocate(line) for line in folder.checks.commands]
        return Place(folder.project, folder.git.root, plan, checks, folder.env, relocate)

    def without_its_path(self, text: str) -> str:
        """Return the text with each path into the sessions' folder written from the project."""
        return text.replace(f"{self.project}/", "")

    async def refresh(self) -> str:
        """Put the sessions' folder on the newest commit, set it up, and return that commit."""
        tip = await self.target.tip()
        await self.folder.reset(tip, undo=not self._fresh_at)
        self._fresh_at = tip
        failure = await self.folder.set_up()
        if failure and not self.checks.awaits_a_project:
            self.run.notice(f"{failure.reason} in the workspace.", "warning", once=True)
        return tip

    async def keep_current(self) -> None:
        """Refresh the sessions' folder, unless only the plan has changed since it last was.

        So what one [AUTO] task leaves there is there for the next.
        """
        if self._fresh_at:
            changed = await shelf.differing(self.git, self._fresh_at, await self.target.tip())
            if set(changed) <= {self.target.plan_path}:
                await self.folder.update_copies()  # a [USER] task may have asked for a key in .env
                return
        await self.refresh()

    @asynccontextmanager
    async def reading(self, candidate: Candidate | None = None) -> AsyncIterator[Place]:
        """Yield a place that has the candidate, or else the newest commit, for a reader.

        Whatever is written there is discarded.
        """
        if candidate:
            await self.clean.hold(candidate.base, candidate.tree)
            yield self.place(self.clean)
            await self.clean.hold(candidate.base, candidate.tree)  # the checks run there next
            return
        tip = await self.refresh()
        self._fresh_at = ""
        try:
            yield self.place()
        finally:
            await uninterrupted(self.folder.give_up(tip))

    @property
    def idle_folder(self) -> Folder | None:
        """The sessions' folder, if it holds nothing that the work's candidate does not."""
        candidate = self.work.candidate if self.work else None
        if candidate is None or self.folder is self.clean or self.folder.is_on_a_branch:
            return None
        return None if candidate.changes.held or candidate.changes.submodules else self.folder

    def mark_for_reset(self, folder: Folder) -> None:
        """Note that this folder is about to hold what no session may build on."""
        if folder is not self.clean and self.work:
            self.work.mark_folder_for_reset()

    @asynccontextmanager
    async def throwaway(
        self, candidate: Candidate | None = None, folder: Folder | None = None, item: str = ""
    ) -> AsyncIterator[Folder]:
        """Yield a copy of the candidate, or else of the newest commit, to run anything in.

        It is the clean folder, unless `folder` is the `idle_folder`. What is written is discarded.
        """
        folder = folder or self.clean
        base = candidate.base if candidate else await self.target.tip()
        tree = candidate.tree if candidate else base
        self.mark_for_reset(folder)
        await folder.hold(base, tree, item)
        try:
            with self.work.guarding_plan() if self.work else nullcontext():
                yield folder
        finally:
            if folder.is_on_a_branch:  # it is the person's checkout
                await uninterrupted(folder.reset(base, tree))

    async def begin(
        self,
        job: NamedJob,
        tasks: Sequence[str] = (),
        *,
        spared: Collection[str] = (),
        with_files: bool = False,
    ) -> Work:
        """Begin a job's work on the newest commit. `tasks` names those of the plan that it is for.

        Changes to the `spared` paths are never part of it. With `with_files`, what the sessions'
        folder holds now is.
        """
        base = await self.target.tip() if with_files else await self.refresh()
        self._fresh_at = ""
        self._last_lines.clear()
        guard, seen_at, root = self.plan_guard, self._plan_in(self.folder), self.target.git.root
        entry = JournalEntry(
            *(job.kind, job.item, job.label, job.title, self.run.record.id, time.time()),
            base=Baseline(base, self.target.branch),
            plan_path=None,
            plan=b"",
            owner=owner_of(self.target.git),
        )
        plan = None
        if guard and seen_at:
            plan = SessionPlan(self.folder, guard, seen_at, tasks)
            guard.current()
            entry = entry.with_plan(guard.file.path, root, guard.file.data if plan.is_lent else b"")
        self._work = Work(self.folder, entry, plan, {*spared, self.target.plan_path or ""})
        return self._work

    def note_plan_edit(self) -> None:
        """Note an edit of ours or of the person's to a plan that is lent, in case of a kill."""
        if self.work and self.work.entry.plan and self.plan_guard:
            self.work.note_plan(self.plan_guard.file.data)

    async def land(self, commit: str, base: str) -> None:
        """Bring the work's checked commit to the branch, and end the work."""
        work = self.work
        assert work is not None
        if self.plan_guard:
            with suppress(Stop):  # the person is still writing; the landing brings the marks later
                self.plan_guard.set_marks(work.entry.marks)
                self.plan_guard.add_parts(work.entry.parts)
        await self.add(commit, base)
        await work.end()
        self._fresh_at = commit if self.folder.is_on_a_branch else base
        if work.has_lost_folder:
            self._fresh_at = ""

    async def add(self, commit: str, base: str) -> None:
        """Bring a checked commit, which was made on `base`, to the branch."""
        if self.folder.is_on_a_branch:
            await self.folder.reset(commit, undo=False)  # the branch is this folder's own
        await self.target.add(commit, base)

    async def abandon(self, kind: str) -> bool:
        """Give up the work in flight, at any point. Return whether it had landed after all.

        If it cannot be put away now, the journal stays, and the next run does that.
        """
        work = self.work
        if work is None:
            return False
        entry = work.entry
        try:
            if entry.commit:
                await self.land(entry.commit, entry.base_of_commit)
                return True
            keep_as = entry.finished_as if kind == "interrupted" else None
            ref = await work.shelve(kind, keep_as)
            if keep_as and ref:
                text = f"The next run checks and commits the work on {entry.label} with no session."
                self.run.notice(text, item=entry.item, summary=True)
            if kind == "interrupted" and (self.run.stopping or entry.resumable):
                lines = list(self._last_lines)
                self.shared.interruptions.save(interruption_of(entry, time.time(), lines, ref))
        except (Stop, OSError):
            if kind != "interrupted":
                raise
        return False

    async def commit_plan(self, item: str = "", message: str = commits.PLAN_UPDATE) -> None:
        """Commit the plan by itself, if it has changed. Call it between jobs."""
        target, plan = self.target, self.target.plan
        if self.run.own_branch and self.run.own_branch.stored.is_for_a_pull_request:
            return  # a pull request holds only the work; the next task's commit takes the plan
        async with target.lock:
            tip = await target.tip()
            if plan is None or not await plan.differs_from(tip):
                return
            await self.clean.reset(tip)
            if self.clean.git.has_hooks():
                await self.clean.set_up()
            staged = await plan.stage(self.clean, tip, {}, {})
            if not staged:
                return
            try:
                commit = await commits.commit_own(self.clean.git, message, for_branch=target.branch)
            except (commits.HookRefused, commits.ObjectLost):
                commit = ""  # the plan can wait, and go in with the next task
            if not commit or await shelf.differing(self.git, tip, commit) != [plan.path]:
                await self.clean.give_up(tip)
                return
            await plan.follow_hooks(staged, commit)
            await uninterrupted(self.add(commit, tip))
        event = Committed(item, commit, message.partition("\n")[0], (), checked=False)
        self.run.emit(event)
        await target.announce(self.clean, event)
