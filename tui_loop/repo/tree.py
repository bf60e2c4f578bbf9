"""The work tree during a job: what it was when the job began, and what has changed since."""

from __future__ import annotations

import asyncio
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from tui_loop.config.load import STEERING
from tui_loop.repo import case
from tui_loop.repo import status as statuses
from tui_loop.repo.backups import Backups, signature
from tui_loop.repo.git import Git, GitFault
from tui_loop.repo.hidden import HiddenEdits
from tui_loop.repo.nested import is_clone
from tui_loop.repo.screening import (
    CommitFilter,
    has_secret_name,
    is_litter,
    is_output,
    without_litter,
)
from tui_loop.repo.status import GitStatus
from tui_loop.text import listing

_STILL_FRESH = 0.25  # seconds for which the status after a commit serves the next job


class Baseline(Struct):
    head: str
    branch: str
    untracked: dict[str, str]  # the person's own files, with their signatures
    ignored: list[str]
    dirty_submodules: list[str]
    time_ns: int
    hidden: dict[str, tuple[str, str]] = {}  # local edits that git skips: the flag, the signature
    output: list[str] = []  # where the run that began the job wrote its own output
    spellings: dict[str, str] = {}  # git's by the disk's, for the names whose case differs


@dataclass(frozen=True, slots=True)
class PersonsEdits:
    """The person's uncommitted changes to tracked files, made while a job waited."""

    tree: str = ""  # the commit's files with these edits, and without the job's work
    paths: list[str] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)  # files that the job has changed too


@dataclass(slots=True)
class Changes:
    """What a job has changed. Paths are relative to the repository's root."""

    added: list[str] = field(default_factory=list)  # and the untracked files that were edited
    modified: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    held: dict[str, str] = field(default_factory=dict)  # kept out of commits, and why
    submodules: list[str] = field(default_factory=list)  # with uncommitted work inside

    @property
    def paths(self) -> list[str]:
        return sorted([*self.added, *self.modified, *self.deleted])

    def only(self, wanted: set[str]) -> Changes:
        def some(paths: list[str]) -> list[str]:
            return [path for path in paths if path in wanted]

        held = {path: why for path, why in self.held.items() if path in wanted}
        return Changes(
            some(self.added), some(self.modified), some(self.deleted), held, some(self.submodules)
        )


class WorkTree:
    def __init__(
        self, git: Git, commit_filter: CommitFilter | None = None, plan: str | None = None
    ) -> None:
        """Track a work tree.

        `plan` is the plan's path: it is committed with the work, but is not work.
        """
        self.git = git
        self.commit_filter = commit_filter or CommitFilter(git)
        self.plan = plan
        self.backups = Backups(git.root, git.state_dir / "spares")
        self.hidden_edits = HiddenEdits(git)
        self.base: Baseline | None = None
        self.persons_edits = PersonsEdits()
        self.latest = GitStatus()
        self.plan_signature = ""  # when `latest` was read
        self._latest_at = 0.0
        self._leftovers: dict[str, str] = {}  # what checks wrote, which is nobody's work

    @property
    def baseline(self) -> Baseline:
        assert self.base is not None, "no job has begun"
        return self.base

    def signature(self, path: str) -> str:
        return signature(os.path.join(self.git.root, path))

    async def status(self, *, recent_will_do: bool = False) -> GitStatus:
        is_fresh = time.monotonic() - self._latest_at <= _STILL_FRESH and not self.latest.renamed
        if not (recent_will_do and is_fresh):
            self.plan_signature = self.signature(self.plan) if self.plan else ""
            self.latest = await self.read_status()
            self._latest_at = time.monotonic()
        return self.latest

    async def read_status(self) -> GitStatus:
        """Ask git for the status, with the renames that it misses on a disk that ignores case."""
        if not self.git.ignores_case:
            return await statuses.read(self.git)
        status, paths = await asyncio.gather(statuses.read(self.git), case.misspelled(self.git))
        status.spellings, status.renamed = self._tell_apart(paths)
        case.correct(status, paths)
        return status

    async def renames(self) -> dict[str, str]:
        """Return the files whose case the running job has changed: new names by old ones."""
        return self._tell_apart(await case.misspelled(self.git))[1]

    def _tell_apart(self, misspelled: dict[str, str]) -> tuple[dict[str, str], dict[str, str]]:
        """Return the spellings that were there before the job, and the job's renames."""
        known = case.spellings_of(misspelled)
        if self.base:  # one that has gone, as after `git mv`, counts as a rename if it comes back
            known = self.base.spellings = dict(known.items() & self.base.spellings.items())
        elif self.plan:
            self.plan = case.for_git(self.plan, known)
        names = ((old, case.for_git(on_disk, known)) for old, on_disk in misspelled.items())
        return known, {old: new for old, new in names if old not in (new, self.plan)}

    async def leave_renames(self, but: set[str]) -> None:
        """Take the renames of all files but these for the person's, and so for no work."""
        if self.latest.renamed.keys() - but:
            theirs = {o: n for o, n in (await case.misspelled(self.git)).items() if o not in but}
            self.baseline.spellings |= case.spellings_of(theirs)
            await self.status()

    def note_clean(self, head: str, untracked: list[str]) -> None:
        """Set the status without asking git, just after a commit of every tracked change."""
        old, output = self.latest, statuses.own_output(self.git.root)
        untracked = [path for path in untracked if path not in output]
        self.latest = GitStatus(head, old.branch, untracked=untracked, ignored=old.ignored)
        self.latest.dirty_submodules = old.dirty_submodules
        self.plan_signature = self.signature(self.plan) if self.plan else ""
        self._latest_at = time.monotonic()

    def require_steady(self, status: GitStatus) -> None:
        if operation := self.git.unfinished():
            raise GitFault(
                f"A {operation} is in progress in {self.git.root}. Finish it, or give it up with "
                f"'git {operation} --abort', and run again."
            )
        if status.conflicted:
            raise GitFault(f"Resolve the conflicts in {listing(status.conflicted)} and run again.")
        if self.base:
            self.require_branch(status, self.base.branch)

    def require_branch(self, status: GitStatus, branch: str) -> None:
        if status.branch != branch:
            raise GitFault(
                f"The branch was switched from {branch} to {status.branch} during a task. "
                f"Nothing was committed. Go back with 'git switch {branch}' and run again."
            )

    async def begin(self, status: GitStatus) -> Baseline:
        """Start a job from this status, which shows no uncommitted tracked work."""
        self._leftovers, self.persons_edits = {}, PersonsEdits()
        base = Baseline(
            status.head,
            status.branch,
            {},
            status.ignored,
            status.dirty_submodules,
            time.time_ns(),
            output=statuses.own_output(self.git.root),
            spellings=status.spellings,
        )
        await self._back_up(base, self._persons_files(status))
        self.base = base
        return base

    async def note_persons_files(self, *, also: list[str], but: set[str]) -> None:
        """Take the files that git does not track for the person's, as they are now."""
        base = self.baseline
        found = self._persons_files(self.latest) | {path: self.signature(path) for path in also}
        theirs = {p: v for p, v in found.items() if p not in but and self._leftovers.get(p) != v}
        await self._back_up(base, theirs | {p: v for p, v in base.untracked.items() if p in but})

    def _persons_files(self, status: GitStatus) -> dict[str, str]:
        # Most ignored files are build output, but these cannot be made again.
        precious = (p for p in status.ignored if has_secret_name(p) or p.lower().endswith(STEERING))
        return {path: self.signature(path) for path in (*self._untracked(status), *precious)}

    async def _back_up(self, base: Baseline, untracked: dict[str, str]) -> None:
        flags = await self.hidden_edits.find()
        not_theirs = (self.plan, *base.output)
        hidden = {p: sign for p in flags if p not in not_theirs and (sign := self.signature(p))}
        self.backups.hold({p: sign for p, sign in untracked.items() if p[-1] != "/"} | hidden)
        base.untracked = untracked
        base.hidden = {path: (flags[path], sign) for path, sign in hidden.items()}

    def _untracked(self, status: GitStatus) -> list[str]:
        return [path for path in without_litter(status.untracked) if path != self.plan]

    async def changes(self, status: GitStatus) -> Changes:
        """Return the job's work: the changes that are neither the person's nor our own."""
        base = self.baseline
        not_work = {self.plan, *base.output, *self.persons_edits.paths}
        changes = Changes(
            modified=[path for path in status.modified if path not in not_work],
            deleted=[path for path in status.deleted if path not in not_work],
            submodules=[p for p in status.dirty_submodules if p not in base.dirty_submodules],
        )
        for path in self._untracked(status):
            if path in not_work or not self._is_work(path):
                continue
            if why := await self.commit_filter.objection(path):
                changes.held[path] = why
            else:
                changes.added.append(path)
        return changes

    def _is_work(self, path: str) -> bool:
        base = self.baseline
        if path in self._leftovers and self._leftovers[path] == self.signature(path):
            return False
        if path in base.untracked:
            return path[-1] != "/" and not self.backups.is_unchanged(path, base.untracked[path])
        if path[-1] == "/" and is_clone(self.git.root / path):
            return False  # whoever added it, it stays where it is
        return not self.was_ignored(path)

    def edited_while_ignored(self) -> list[str]:
        """Return the person's files that have changed although git ignores them."""
        theirs = self.baseline.untracked
        hidden = (path for path in self.latest.ignored if path in theirs and path[-1] != "/")
        return [path for path in hidden if not self.backups.is_unchanged(path, theirs[path])]

    def was_ignored(self, path: str) -> bool:
        """Return whether this is the person's file, and ignored until .gitignore was edited."""
        base = self.baseline
        if not statuses.covers(base.ignored, path):
            return False
        try:
            return os.lstat(self.git.root / path).st_mtime_ns < base.time_ns
        except OSError:
            return False

    async def note_leftovers(self, work: Changes) -> None:
        """Note what failed checks wrote, so that it does not count as the next session's work."""
        ours = {*work.added, *work.held}
        for path in self._untracked(await self.status()):
            if path not in ours:
                self._leftovers[path] = self.signature(path)

    def put_back_deleted(self, aside: Path) -> list[str]:
        """Bring back the person's untracked files that are gone, as after `git clean`."""
        gone = []
        for path, version in self.baseline.untracked.items():
            now = self.signature(path)
            if now == version or not self.backups.has(path, version):
                continue
            if not now:
                with suppress(FileExistsError, NotADirectoryError):  # a file took its folder's name
                    self.backups.put_back(path, version)
                    gone.append(path)
                    continue
            file = self.git.root / path
            displaced = not now or (file.is_dir() and not file.is_symlink())
            if displaced and not os.path.lexists(aside / path):
                self.backups.put_back(path, version, aside / path)
                gone.append(f"{path} (as {aside / path}, since its place is taken)")
        return gone

    def newly_ignored(self) -> list[str]:
        """Return what has appeared that git ignores, and that does not look like build output."""
        known = set(self.baseline.ignored)
        new = (path for path in self.latest.ignored if path not in known)
        return [path for path in new if not is_litter(path) and not is_output(path)]
