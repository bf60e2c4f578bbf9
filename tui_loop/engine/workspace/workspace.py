"""A checkout that jobs work in: the person's own, or a worktree."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.request import Place, WaitListener
from tui_loop.engine.workspace.checking import Checks
from tui_loop.engine.workspace.journal import Interruption, Journal, JournalEntry
from tui_loop.engine.workspace.ownership import CHECKPOINT, Ownership, checkpoint_refused
from tui_loop.errors import BadInput, SetupFault
from tui_loop.plan.file import PlanFile
from tui_loop.plan.guard import PlanGuard
from tui_loop.protocol.events import Committed, Event, Output
from tui_loop.repo import commits, locks, shelf, waits
from tui_loop.repo.at_death import TreeAtDeath
from tui_loop.repo.git import Git
from tui_loop.repo.history import History
from tui_loop.repo.screening import CommitFilter
from tui_loop.repo.status import GitStatus
from tui_loop.repo.tracked_screening import unfit_changes
from tui_loop.repo.tree import Changes, WorkTree
from tui_loop.repo.uncommitted import UncommittedFiles
from tui_loop.text import listing

LAST_LINES = 20
PLAN_UPDATE = "tui-loop: update the plan"  # the subject of a commit that holds only the plan
_REMEMBERED = 12


class NamedJob(Protocol):
    """What a workspace knows of the job that works in it."""

    kind: str
    item: str
    label: str
    title: str


class Workspace(WaitListener):
    def __init__(
        self,
        run: Run,
        project: Path,
        git: Git,
        plan: PlanFile | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        config = run.config
        self.run = run
        self.project = project
        self.git = git
        self.env = env or {}  # for its sessions and its checks
        self.plan_guard = PlanGuard(plan, self.warn) if plan else None
        screen = CommitFilter(git, config.max_file_mb, config.commit_anyway)
        self.tree = WorkTree(git, screen, self.inside(plan.path) if plan else None)
        self.ownership = Ownership(run, self.tree)
        self.uncommitted = UncommittedFiles(self.tree)
        self.is_disposable = False  # a lane: nobody else works in it
        self.between_jobs = WaitListener()  # for a mode that has uncommitted work outside its jobs
        self.has_new_marks = False  # the run has marked a task [!], and no commit has that yet
        self._trusts_plan = False
        if plan and run.config.sandbox.enabled:
            run.sandbox.protect(git.root, plan.path)
        self.checks = Checks(run, project, git, self.env, self)
        self.journal = Journal(git.state_dir)
        self.interruption: Interruption | None = None  # of the previous run, until it is dealt with
        self.at_death: TreeAtDeath | None = None  # if the previous run was killed
        self.finished_work: set[str] | None = None  # the names of its refs, once they are listed
        self.pushes = False  # each commit, once it has passed
        self.after_commit: list[Callable[[Committed], Awaitable[None]]] = []
        self.after_full_checks: list[Callable[[], Awaitable[None]]] = []  # outside any job
        self.changing = asyncio.Lock()  # with lanes: held while this tree, or its plan, changes
        self.last_lines: deque[str] = deque(maxlen=LAST_LINES)
        self.earlier: deque[str] = deque(maxlen=_REMEMBERED)  # the rolling summary for prompts
        run.subscribe(self._overhear)

    def inside(self, path: Path) -> str | None:
        return self.git.inside(path)

    def warn(self, text: str, summary: bool) -> None:
        self.run.notice(text, "warning", summary=summary)

    def _overhear(self, event: Event) -> None:
        if (
            isinstance(event, Output)
            and self.journal.entry
            and self.journal.entry.item == event.item
        ):
            self.last_lines.append(event.activity.line)

    @property
    def place(self) -> Place:
        plan = self.plan_guard.file.path.resolve() if self.plan_guard else None
        return Place(self.project, self.git.root, plan, self.checks.commands, self.env, self)

    async def checkpoint(self, message: str = CHECKPOINT) -> GitStatus:
        """Commit the person's own changes to tracked files, so that no job takes them."""
        tree = self.tree
        status = await tree.status(recent_will_do=not self._plan_moved())
        tree.require_steady(status)
        for path, why in (await commits.unstage_unfit(tree)).items():
            self.warn(f"{path} was unstaged and left out of the checkpoint: it {why}.", True)
        status = tree.latest
        new = [tree.plan] if tree.plan and tree.plan in status.untracked else []
        paths = [*status.tracked_changes, *new]
        if not paths:
            return status
        for path, why in (await unfit_changes(tree, status.modified)).items():
            raise SetupFault(
                f"{path} {why}, so tui-loop will not commit it for you. Take that out, or commit "
                "or stash the file yourself, or name it in 'commit_anyway'. Then run again."
            )
        if message == CHECKPOINT and paths == [tree.plan] and self.has_new_marks:
            message = PLAN_UPDATE
        await self.ownership.keep_staged()
        try:
            commit = await commits.commit_own(tree, message, new)
        except commits.HookRefused as refused:
            if paths == [tree.plan]:  # the plan can wait, and go in with the first task
                return tree.latest
            raise checkpoint_refused(paths, refused) from None
        self.has_new_marks = self.has_new_marks and bool(tree.latest.tracked_changes)
        if message == CHECKPOINT:
            self.run.notice(f"Checkpoint {commit[:7]}: {listing(paths, 5)}.")
        return tree.latest

    async def commit_plan(self, item: str, message: str) -> None:
        """Commit an edit that the tool has made to the plan between jobs, and push it."""
        before = self.tree.latest.head
        commit = (await self.checkpoint(message)).head
        if commit != before:
            event = Committed(item, commit, message.partition("\n")[0], (), checked=False)
            self.run.emit(event)
            await self.announce(event)

    async def announce(self, commit: Committed) -> None:
        """Do what follows a commit, such as the push."""
        for follow in self.after_commit:
            await follow(commit)

    async def announce_checked(self) -> None:
        """Do what has waited for the full checks, such as the push of a checkpoint."""
        for follow in self.after_full_checks:
            await follow()

    def _plan_moved(self) -> bool:
        plan = self.tree.plan
        return plan is not None and self.tree.signature(plan) != self.tree.plan_signature

    async def wait_for_index(self) -> None:
        """Wait while another git command holds the index, and raise GitFault if it goes on."""
        if (held_for := locks.age(self.git.dir / "index.lock")) is not None:
            if held_for < locks.PATIENCE:
                self.run.notice("git's index is locked; waiting up to a minute for it.")
            await self.git.require_unlocked()

    async def begin(self, job: NamedJob) -> None:
        """Checkpoint the person's changes and start the journal.

        Later changes are the job's work.
        """
        await self.wait_for_index()
        base = await self.tree.begin(await self.checkpoint())
        plan_guard, plan = self.plan_guard, None
        if plan_guard:
            plan_guard.current()
            plan_guard.sessions += 1
            plan = plan_guard.file.path
            plan = plan.relative_to(self.git.root) if plan.is_relative_to(self.git.root) else plan
        self.last_lines.clear()
        self.run.diffs[job.item] = lambda: shelf.diff(self.tree)
        self.journal.begin(
            JournalEntry(
                kind=job.kind,
                item=job.item,
                label=job.label,
                title=job.title,
                run=self.run.record.id,
                started=time.time(),
                base=base,
                plan_path=str(plan) if plan else None,
                plan_is_outside=bool(plan and plan.is_absolute()),
                plan=plan_guard.file.data if plan_guard else b"",
            )
        )

    def end(self) -> None:
        """End the job, once its work is committed or kept on a ref."""
        self._set_plan_trust(False)
        if self.journal.entry:
            self.run.diffs.pop(self.journal.entry.item, None)
            if self.plan_guard:
                self.plan_guard.sessions -= 1
        self.journal.end()
        self.tree.base = None

    def trust_plan(self) -> None:
        """Write the plan to the journal after the person edits it in a job, in case of a crash."""
        if self.plan_guard:
            self.journal.note(plan=self.plan_guard.file.data)

    def _set_plan_trust(self, trusted: bool) -> None:
        if self.plan_guard and trusted != self._trusts_plan:
            self.plan_guard.sessions += -1 if trusted else 1
        self._trusts_plan = trusted

    async def start_wait(self) -> None:
        entry = self.journal.entry
        if entry is None:
            await self.between_jobs.start_wait()
        elif entry.wait is None and entry.phase != "commit" and not self.is_disposable:
            work = await self.settle(entry.item, entry.label)
            self.journal.note(wait=await waits.start(self.tree, work))
            self._set_plan_trust(True)

    async def end_wait(self) -> None:
        entry = self.journal.entry
        if entry is None:
            await self.between_jobs.end_wait()
        elif entry.wait:
            await self.ownership.give_back(entry.wait, entry.item)
            await self.ownership.checkpoint_edits()
            if self.plan_guard:
                self.plan_guard.current(trust=True)
            self.trust_plan()
            self._set_plan_trust(False)
            self.journal.note(wait=None, base=self.tree.baseline)

    async def before_steps(self) -> None:
        """Note what must be known before an attempt's first session."""
        await self.ownership.note_clones()

    async def refuse_work_in_clones(self, job: NamedJob, *, has_other_work: bool) -> None:
        """Raise SetupFault if the session worked in a repository inside the project."""
        await self.ownership.refuse_work_in_clones(job.item, job.title, has_other_work)

    async def settle(self, item: str, label: str) -> Changes:
        """Undo what a session may not do, and return the job's work, without the person's."""
        tree, entry = self.tree, self.journal.entry
        wait = entry.wait if entry else None
        if wait:
            await self.ownership.give_back(wait, item)
        began_on = tree.baseline.head
        shared = await self.ownership.fold_commits(item, label)
        if shared:
            self.journal.note(base=tree.baseline)
        if self.plan_guard and wait:
            with suppress(BadInput):  # it is the person's edit, and the next run names the fault
                self.plan_guard.current(trust=True)
        elif self.plan_guard:
            self.plan_guard.current()
            if shared and not shared.made_here:
                await self._keep_pulled_ticks(self.plan_guard, began_on, shared.tip)
        await self.ownership.restore_persons_files(item)
        return await tree.changes(tree.latest)

    async def _keep_pulled_ticks(self, guard: PlanGuard, old: str, new: str) -> None:
        """Tick again the boxes that came ticked with a pull, since no session closed them."""
        history, done = History(self.git), []
        for commit in (old, new) if self.tree.plan else ():
            with suppress(BadInput):
                data = await history.file(commit, self.tree.plan or "") or b""
                tasks = PlanFile(guard.file.path, guard.file.settings).load(data).tasks
                done.append({task.key for task in tasks if task.state == "done"})
        if len(done) == 2 and (pulled := guard.find(done[1] - done[0])):
            guard.edit(lambda file: file.set_state(pulled, "done"))
            self.run.notice(f"Ticked, as the pull had it: {listing([t.label for t in pulled])}.")
            self.trust_plan()
