"""The work in flight: from a job's start until it is committed, or kept on a ref.

Only this module writes the journal, from which the next run recovers after a kill.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from hashlib import blake2s
from typing import Literal, Protocol, get_args

from msgspec import structs

from tui_loop.engine.folders.failure import Failure
from tui_loop.engine.folders.folder import Folder
from tui_loop.engine.work.candidate import Candidate
from tui_loop.engine.work.kept_work import Kept, keep, tell_kept
from tui_loop.engine.work.session_files import SessionPlan, SessionSettings
from tui_loop.plan.model import BoxState
from tui_loop.records.journal import Journal, JournalEntry, Resumable, owner_of
from tui_loop.repo import checkouts, patches, shelf
from tui_loop.repo.git import Git
from tui_loop.repo.screening import is_litter, is_output
from tui_loop.repo.status import GitStatus
from tui_loop.text import listing
from tui_loop.toolchains.registry import is_manifest

Use = Literal["candidate", "stacked", "rewritten"]
_STRAYED = Failure(
    "The session moved git to other commits, or left a merge or a rebase open",
    advice="Its changes were removed. Do not pull, merge, reset or switch branches.",
)


class NamedJob(Protocol):
    """What the journal knows of a job."""

    kind: str
    item: str
    label: str
    title: str


class Work:
    def __init__(
        self, folder: Folder, entry: JournalEntry, plan: SessionPlan | None, spared: Collection[str]
    ) -> None:
        """Begin the work, in a folder that is on the entry's base.

        `spared` has the paths whose changes are never part of it, such as the plan's.
        """
        self._run = folder.run
        self._folder = folder
        self._plan = plan
        self._spared = spared
        self._journal = Journal(folder.git.state_dir)
        self._journal.begin(entry)
        self._settings: SessionSettings | None = None
        self._ignored: set[str] | None = None  # what git ignored here before the first session
        self.candidate: Candidate | None = None  # None while a session may be changing the folder
        self.has_lost_folder = False  # others have used it since the last session
        self._run.diffs[entry.item] = self.patch

    @property
    def entry(self) -> JournalEntry:
        assert self._journal.entry is not None, "the work has ended"
        return self._journal.entry

    @property
    def base(self) -> str:
        return self.entry.base.head

    @property
    def is_over(self) -> bool:
        return self._journal.entry is None

    async def open(self) -> None:
        """Make the folder ready for a session, with the work so far in it."""
        if self.candidate:
            await self._put(self.candidate)
            self.candidate = None
            self._journal.note(phase="session", candidate="", finished_as=None)
        if self._ignored is None:
            ignored = (await self._folder.status()).ignored
            self._ignored = set(ignored)
            self._journal.note(base=structs.replace(self.entry.base, ignored=list(ignored)))
        self._settings = self._settings or SessionSettings(self._folder)
        if self._plan:
            self._plan.hand_out()

    async def _put(self, candidate: Candidate) -> None:
        """Make the folder hold the candidate, if that has been rewritten or moved since."""
        if self.has_lost_folder:
            await self._folder.hold(candidate.base, candidate.tree, self.entry.item)
            self.has_lost_folder = False
        folder, status = self._folder, await self._folder.status()
        now = await folder.snapshot(status, self._spared)
        if (status.head, now.tree) == (candidate.base, candidate.tree) and not status.staged:
            return
        if status.head == candidate.base:  # a reset would remove the files that no tree may hold
            await checkouts.move_files(folder.git, now.tree, candidate.tree)
        else:
            await folder.reset(candidate.base, candidate.tree, undo=False)
        await checkouts.move_head(folder.git, folder.branch, candidate.base)

    def mark_folder_for_reset(self) -> None:
        """Let others use the sessions' folder. `open` puts the candidate back."""
        self.has_lost_folder = True

    @contextmanager
    def guarding_plan(self) -> Iterator[None]:
        """If sessions have no copy of the plan, undo what they may not do to it in this block."""
        plan = self._plan if self._plan and self._plan.is_lent else None
        if plan:
            plan.hand_out()
        try:
            yield
        finally:
            if plan:
                plan.take_back()

    async def collect(self) -> Candidate | Failure:
        """Return what the sessions have made. If one has misused git, the work starts afresh."""
        if self._plan:
            self._plan.take_back()
        status, has_strayed = await self._back_on_base()
        candidate = await Candidate.of(
            self._folder.git, self.base, await self._folder.snapshot(status, self._spared)
        )
        if has_strayed:
            await self._keep(candidate, "strayed", None)
            await self._folder.reset(self.base)
            return _STRAYED
        self._restore_settings(candidate)
        self._tell_of_ignored(status)
        changes_a_manifest = any(map(is_manifest, candidate.changes.paths))
        if changes_a_manifest and await self._folder.has_new_packages(status):
            self._folder.checks.shared.installer.follow_the_session()
        await self.replace(candidate)
        return candidate

    async def _back_on_base(self) -> tuple[GitStatus, bool]:
        """Turn what a session committed or staged back into plain changes.

        Return the status, and whether the session had gone beyond commits of its own.
        """
        folder, git, entry = self._folder, self._folder.git, self.entry
        status = await folder.status()
        has_strayed = bool(git.unfinished() or status.conflicted)
        if status.head and status.head != self.base:
            has_strayed = has_strayed or await checkouts.has_others_commits(git, self.base, status)
            ref = await shelf.keep_commit(git, shelf.new_name("commits", entry.label), status.head)
            text = f"Commits made during the session are part of the attempt now, and on {ref}."
            self._run.notice(text, "warning", item=entry.item, summary=True)
        if (
            has_strayed
            or status.staged
            or (status.head, status.branch) != (self.base, folder.branch)
        ):
            await checkouts.move_head(git, folder.branch, self.base)
            status = await folder.status()
        return status, has_strayed

    def _restore_settings(self, candidate: Candidate) -> None:
        if self._settings and (restored := self._settings.restore(but=candidate.changes.entries)):
            text = f"The agent changed settings that git does not track: {listing(restored)}."
            self._run.notice(
                f"{text} That is undone.", "warning", item=self.entry.item, summary=True
            )

    def _tell_of_ignored(self, status: GitStatus) -> None:
        new = (path for path in status.ignored if path not in (self._ignored or ()))
        paths = [
            p for p in new if not (is_litter(p) or is_output(p) or self._folder.is_not_work(p))
        ]
        if paths and self._ignored is not None:
            text = f"git ignores the new {listing(paths, 5)}, so no commit will have it."
            self._run.notice(text, "warning", item=self.entry.item, once=True)

    async def replace(self, candidate: Candidate) -> None:
        """Take this candidate for the work, as after a formatter or a move to a newer commit."""
        if candidate is not self.candidate:
            await self.pin("candidate", candidate.commit)
            base = structs.replace(self.entry.base, head=candidate.base)
            self._journal.note(
                phase="checks", resumable=None, candidate=candidate.commit, base=base
            )
            self.candidate = candidate
            self._folder.note_kept(candidate.tree)

    async def pin(self, use: Use, commit: str) -> None:
        """Keep a commit from `git gc` for as long as the work is in flight."""
        await shelf.pin(self._folder.git, f"{_name_of(self._folder.git)}/{use}", commit)

    async def bring_back(
        self, commit: str, spare: Folder, more: Sequence[str] = (), *, join_additions: bool = False
    ) -> list[str]:
        """Make a kept commit's changes the work. Return the paths that conflict, and are left out.

        `spare` is a folder to merge in. The changes of the commits in `more` are added.
        """
        kept = await Candidate.in_commit(self._folder.git, commit)
        candidate, conflicts = await kept.replayed_onto(
            self.base, spare, join_additions=join_additions
        )
        for other in more:
            kept = await Candidate.in_commit(self._folder.git, other)
            merged, left_out = await kept.replayed_onto(candidate.commit, spare)
            candidate = await candidate.with_tree(merged.tree)
            conflicts += left_out
        await self.replace(candidate)
        await self.open()
        return conflicts

    async def patch(self) -> str:
        """Return the work so far, as a patch. Files that no commit may hold are not shown."""
        if self.is_over:
            return ""
        if self.candidate:
            return await self.candidate.patch()
        base, folder = self.base, self._folder
        now = await folder.snapshot(await folder.status(), self._spared)
        return await patches.patch_between(folder.git, base, now.tree)

    def note_limit(self, resumable: Resumable) -> None:
        self._journal.note(phase="limited", resumable=resumable)

    def note_plan(self, text: bytes) -> None:
        """Note the plan as the person has just changed it, in case of a kill."""
        self._journal.note(plan=text)

    def note_finished(self, keep_as: tuple[str, str] | None) -> None:
        """Note the ref and message under which an interrupted candidate needs no more sessions."""
        if keep_as != self.entry.finished_as:
            self._journal.note(finished_as=keep_as)

    def note_committing(self, marks: Mapping[str, BoxState]) -> None:
        self._journal.note(phase="commit", marks=dict(marks))

    async def note_commit(
        self, commit: str, base: str, marks: Mapping[str, BoxState], parts: Mapping[str, list[str]]
    ) -> None:
        """Note the checked commit. From here on, the next run lands it if this one cannot."""
        await self.pin("candidate", commit)
        self._journal.note(commit=commit, made_on=base, marks=dict(marks), parts=dict(parts))

    async def shelve(self, kind: str, keep_as: tuple[str, str] | None = None) -> str | None:
        """End the work: put it on a ref and out of the folder, and return that ref.

        `keep_as` is the ref's name and its commit's message, in place of those made from `kind`.
        """
        candidate = self.candidate or await self.collect()
        ref = None
        if isinstance(candidate, Candidate):
            ref = await self._keep(candidate, kind, keep_as)
        await self._folder.give_up(self.base)
        await self.end()
        return ref

    async def keep_for_next_job(self, name: str, message: str) -> None:
        """End the work, and put it on the ref of this name, for a later job to go on with."""
        assert self.candidate is not None, "a session may still be changing the folder"
        kept = await keep(self._folder, self.entry, self.candidate, "carried", (name, message))
        if kept.ref is None:  # the message counts even with no change
            await shelf.keep_tree(self._folder.git, name, self.candidate.tree, self.base, message)
        tell_kept(self._run, self.entry, Kept(None, [], kept.aside, kept.objections))
        await self._folder.give_up(self.base)
        await self.end()

    async def leave(self) -> None:
        """End the work, and leave it uncommitted in the folder, for a later job to go on with."""
        candidate = self.candidate or await self.collect()
        if isinstance(candidate, Candidate):
            await self._put(candidate)
        await self.end()

    async def discard(self) -> None:
        """End work that no agent did, and that is not worth keeping."""
        await self._folder.give_up(self.base)
        await self.end()

    async def _keep(
        self, candidate: Candidate, kind: str, keep_as: tuple[str, str] | None
    ) -> str | None:
        kept = await keep(self._folder, self.entry, candidate, kind, keep_as)
        tell_kept(self._run, self.entry, kept, can_redo=not keep_as)
        return kept.ref

    async def end(self) -> None:
        """End the work, once it is committed or kept on a ref, or has changed nothing."""
        if self._plan:
            self._plan.take_back()
        self._run.diffs.pop(self.entry.item, None)
        await _unpin_all(self._folder.git)  # first, as only a journal leads the next run to them
        self._journal.end()

    @staticmethod
    async def end_recovered(git: Git) -> None:
        """End the work that a killed run left in this folder, once it is committed or kept."""
        await _unpin_all(git)
        Journal(git.state_dir).end()


async def _unpin_all(git: Git) -> None:
    await shelf.unpin(git, [f"{_name_of(git)}/{use}" for use in get_args(Use)])


def _name_of(git: Git) -> str:
    return blake2s(os.fsencode(owner_of(git)), digest_size=6).hexdigest()
