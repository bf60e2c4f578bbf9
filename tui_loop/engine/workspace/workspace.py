"""A checkout that jobs work in: the person's own, or a worktree."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from tui_loop.engine.job.job import Job
from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.request import Place
from tui_loop.engine.workspace.checking import Checks
from tui_loop.engine.workspace.journal import Entry, Interruption, Journal
from tui_loop.errors import SetupFault
from tui_loop.plan.file import PlanFile
from tui_loop.plan.guard import PlanGuard
from tui_loop.protocol.events import Committed, Event, Output
from tui_loop.repo import commits, nested, shelf
from tui_loop.repo.git import Git
from tui_loop.repo.screening import CommitFilter
from tui_loop.repo.status import Status
from tui_loop.repo.tree import Changes, WorkTree
from tui_loop.text import listing, plural

LAST_LINES = 20
_REMEMBERED = 12
_CHECKPOINT = "tui-loop: checkpoint\n\nChanges made outside a task."


class Workspace:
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
        self.clones = nested.NestedClones(git)
        self.checks = Checks(run, project, git, self.env)
        self.journal = Journal(git.state_dir)
        self.interruption: Interruption | None = None  # of the previous run, until it is dealt with
        self.finished_work: set[str] | None = None  # the names of its refs, once they are listed
        self.after_commit: list[Callable[[Committed], Awaitable[None]]] = []
        self.last_lines: deque[str] = deque(maxlen=LAST_LINES)
        self.earlier: deque[str] = deque(maxlen=_REMEMBERED)  # the rolling summary for prompts
        run.subscribe(self._overhear)

    def inside(self, path: Path) -> str | None:
        real = Path(os.path.realpath(path))
        return str(real.relative_to(self.git.root)) if real.is_relative_to(self.git.root) else None

    def warn(self, text: str, summary: bool) -> None:
        self.run.notice(text, "warning", summary=summary)

    def _overhear(self, event: Event) -> None:
        if (
            isinstance(event, Output)
            and self.journal.entry
            and self.journal.entry.item == event.item
        ):
            self.last_lines.append(f"{event.activity.tool} {event.activity.text}".strip())

    @property
    def place(self) -> Place:
        plan = self.plan_guard.file.path.resolve() if self.plan_guard else None
        return Place(self.project, self.git.root, plan, self.checks.commands, self.env)

    async def checkpoint(self, message: str = _CHECKPOINT) -> Status:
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
        try:
            commit = await commits.commit_own(tree, message, new)
        except commits.Refused as refused:
            if paths == [tree.plan]:  # the plan can wait, and go in with the first task
                return tree.latest
            raise SetupFault(
                f"A commit hook refused the checkpoint of your changes to {listing(paths)}. "
                f"Commit or stash them yourself and run again.\n{refused}"
            ) from None
        if message == _CHECKPOINT:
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

    def _plan_moved(self) -> bool:
        plan = self.tree.plan
        return plan is not None and self.tree.signature(plan) != self.tree.plan_signature

    async def begin(self, job: Job) -> None:
        """From here on, what changes in the tree is the job's work."""
        await self.git.require_unlocked()
        base = self.tree.begin(await self.checkpoint())
        plan_guard = self.plan_guard
        if plan_guard:
            plan_guard.current()
            plan_guard.sessions += 1
        self.last_lines.clear()
        self.run.diffs[job.item] = lambda: shelf.diff(self.tree)
        self.journal.begin(
            Entry(
                kind=job.kind,
                item=job.item,
                label=job.label,
                title=job.title,
                run=self.run.record.id,
                started=time.time(),
                base=base,
                plan_path=str(plan_guard.file.path) if plan_guard else None,
                plan=plan_guard.file.data if plan_guard else b"",
            )
        )

    def end(self) -> None:
        """The job's work is committed or shelved."""
        if self.journal.entry:
            self.run.diffs.pop(self.journal.entry.item, None)
            if self.plan_guard:
                self.plan_guard.sessions -= 1
        self.journal.end()
        self.tree.base = None

    def trust_plan(self) -> None:
        """The person has edited the plan during a job: a crash must not undo that."""
        if self.plan_guard:
            self.journal.note(plan=self.plan_guard.file.data)

    async def before_steps(self) -> None:
        """Note what must be known before an attempt's first session."""
        await self.clones.note([*self.tree.latest.untracked, *self.tree.latest.ignored])

    async def refuse_work_in_clones(self, job: Job, *, has_other_work: bool) -> None:
        """Raise SetupFault if the session worked in a repository inside the project.

        A clone that git ignores, or that is new, counts only when the session did nothing else.
        """
        clones, untracked = self.clones, self.tree.latest.untracked
        changed, added = await clones.changed(), clones.added(untracked)
        if worked_in := [path for path in changed if path in untracked or not has_other_work]:
            message = f"tui-loop: {job.title}"
            told = [await clones.take_out(path, message) for path in worked_in]
            raise nested.work_inside(worked_in, " ".join(told))
        if not has_other_work and (dirty := [p for p in added if await clones.has_changes(p)]):
            raise nested.work_inside(dirty)
        for path in (*changed, *added):
            text = f"{path} is a git repository of its own. It is left as it is, out of the commit."
            self.run.notice(text, "warning", item=job.item, summary=True, once=True)

    async def settle(self, item: str, label: str) -> Changes:
        """After a session: undo what it may not do, and see what work is left."""
        run, tree = self.run, self.tree
        if ref := await shelf.fold_commits(tree, label):
            run.notice(
                f"Commits made during the session are folded into the attempt; the originals are "
                f"on {ref}.",
                "warning",
                item=item,
            )
        if self.plan_guard:
            self.plan_guard.current()
        if gone := tree.put_back_deleted(self.git.aside / run.record.id):
            run.notice(
                f"The session deleted {plural(len(gone), 'untracked file')} of yours, now put "
                f"back: {listing(gone)}.",
                "warning",
                item=item,
            )
        return await tree.changes(tree.latest)
