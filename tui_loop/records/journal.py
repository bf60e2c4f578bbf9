"""What the next run must know if this one dies: the job in flight, or how it was interrupted."""

from __future__ import annotations

import json
import os
import time
from datetime import datetime
from hashlib import blake2s
from pathlib import Path
from typing import Any

import msgspec

from tui_loop.files import located, read_text, write_atomic
from tui_loop.plan.model import BoxState
from tui_loop.protocol.activity import Usage
from tui_loop.records import store
from tui_loop.repo.git import Git

JOURNAL = "in-flight.jsonl"
PHASE_START = "phase-start.json"  # in its place, for a workflow's phase that commits nothing
REPEATABLE_JOB = "undo"  # a kind of job whose work can be made again, and so is not kept


class Baseline(msgspec.Struct):
    """The commit that a job began on, and the branch that it is for.

    The fields after `ignored` are those of format 1, whose jobs shared the person's checkout.
    """

    head: str
    branch: str
    ignored: list[str] = []  # what git ignored before the first session
    untracked: dict[str, str] = {}  # the person's own files, with their signatures
    dirty_submodules: list[str] = []
    time_ns: int = 0
    hidden: dict[str, tuple[str, str]] = {}  # local edits that git skips: the flag, the signature
    output: list[str] = []  # where the run wrote its own output
    spellings: dict[str, str] = {}


class WaitStart(msgspec.Struct):
    """In format 1: all of a job's work, at the start of a wait in which no session or check ran."""

    head: str
    tree: str
    paths: list[str]
    held: list[str]


class Resumable(msgspec.Struct):
    """A session that a usage limit cut short."""

    cli: str
    session: str | None
    totals: Usage


class JournalEntry(store.Stored):
    kind: str
    item: str
    label: str
    title: str
    run: str
    started: float
    base: Baseline
    plan_path: str | None  # relative to the repository, unless `plan_is_outside`
    plan: bytes  # as last trusted, if the sessions have no copy of their own
    phase: str = "session"  # then "checks" and "commit"; or "limited"
    resumable: Resumable | None = None
    plan_is_outside: bool = False
    wait: WaitStart | None = None
    owner: str | None = None  # the worktree that the run was for, or "" for the checkout
    candidate: str = ""  # a commit of the work, once the session has ended
    finished_as: tuple[str, str] | None = None  # its ref and message, if it needs no more sessions
    commit: str = ""  # the checked commit, once it is made
    made_on: str = ""  # the commit under that one, if it has been noted
    marks: dict[str, BoxState] = {}  # what that commit sets in the plan, by the tasks' keys
    parts: dict[str, list[str]] = {}  # and the subtasks that it adds

    @property
    def base_of_commit(self) -> str:
        """What `commit` lies on. The work may have moved to a newer commit since it began."""
        return self.made_on or self.base.head

    def with_plan(self, path: Path, root: Path, text: bytes) -> JournalEntry:
        is_outside = not path.is_relative_to(root)
        name = str(path if is_outside else path.relative_to(root))
        return msgspec.structs.replace(self, plan_path=name, plan_is_outside=is_outside, plan=text)

    def plan_file(self, root: Path) -> Path | None:
        """Return where the job's plan is now, even if the repository was moved or copied."""
        if self.plan_path is None:
            return None
        return Path(self.plan_path) if self.plan_is_outside else located(self.plan_path, root)


class Interruption(store.Stored):
    kind: str  # "task", "audit", or another mode's name for its jobs
    label: str
    title: str
    phase: str
    time: float
    seconds: float
    last_lines: list[str]
    item: str = ""
    ref: str | None = None
    resumable: Resumable | None = None


def owner_of(git: Git) -> str:
    """Return a name for a checkout or worktree that stays when the repository is moved."""
    return "" if git.dir == git.common else git.dir.name


def has_work_in_flight(git: Git) -> bool:
    """Return whether a job for this checkout or worktree is in flight, in whichever folder."""
    folders = (path.parent for path in git.common.glob(f"worktrees/*/tui-loop/{JOURNAL}"))
    entries = filter(None, (Journal(folder).left_behind() for folder in folders))
    owners = {entry.owner for entry in entries}
    return owner_of(git) in owners or (git.state_dir / JOURNAL).exists()


def any_in_flight(git: Git) -> bool:
    """Return whether a live or killed run has a job in any folder of this repository."""
    in_worktrees = git.common.glob(f"worktrees/*/tui-loop/{JOURNAL}")
    return (git.state_dir / JOURNAL).exists() or any(in_worktrees)


class Journal:
    def __init__(self, state_dir: Path) -> None:
        self._flight = state_dir / JOURNAL
        self.entry: JournalEntry | None = None

    def begin(self, entry: JournalEntry) -> None:
        self._flight.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.entry = entry
        write_atomic(self._flight, store.encode(entry))

    def note(self, **fields: Any) -> None:
        """Append these fields to the entry.

        A torn line is ignored when read, so no kill can corrupt it.
        """
        if self.entry:
            self.entry = msgspec.structs.replace(self.entry, **fields)
            with self._flight.open("ab") as file:
                file.write(store.encode(fields))
                file.flush()
                os.fsync(file.fileno())

    def end(self) -> None:
        self.entry = None
        self._flight.unlink(missing_ok=True)

    def exists(self) -> bool:
        """Return whether a job is or was in flight, even if its entry cannot be read."""
        return self._flight.exists()

    def left_behind(self) -> JournalEntry | None:
        fields: dict[str, Any] = {}
        for line in read_text(self._flight).split("\n"):
            try:
                fields |= json.loads(line)
            except (ValueError, TypeError):
                continue
        try:
            return store.convert(fields, JournalEntry, self._flight)
        except store.DamagedFile:
            return None


class Interruptions:
    """How the last run on a branch was interrupted, until that is dealt with."""

    def __init__(self, state_dir: Path, project: Path) -> None:
        self._path = state_dir / "interrupted.json"
        self._mcloop = project / ".mcloop/interrupted.json"
        self.earlier = self.stored()  # that of the run before this one

    def stored(self) -> Interruption | None:
        return store.load_if_whole(self._path, Interruption) or _from_mcloop(self._mcloop)

    def save(self, interruption: Interruption) -> None:
        """Store this run's interruption, for the next run. Another lane's moves aside for it."""
        other = store.load_if_whole(self._path, Interruption)
        if other and other.resumable and other.item != interruption.item:
            store.save(self._path_for(other.item), other)
        store.save(self._path, interruption)

    def take(self, item: str) -> Interruption | None:
        """Return how an earlier run was interrupted in this item, if it was, and forget it."""
        found = store.load_if_whole(self._path_for(item), Interruption)
        self._path_for(item).unlink(missing_ok=True)
        if self.earlier and self.earlier.item == item:
            found = self.earlier
            self.forget()
        return found

    def _path_for(self, item: str) -> Path:
        name = blake2s(item.encode(errors="replace"), digest_size=8).hexdigest()
        return self._path.with_name(f"interrupted-{name}.json")

    def save_earlier(self, interruption: Interruption) -> None:
        """Store the interruption of a killed run, which this run has just found."""
        self.save(interruption)
        self.earlier = interruption

    def forget(self) -> None:
        self.earlier = None
        self._path.unlink(missing_ok=True)
        self._mcloop.unlink(missing_ok=True)


def _from_mcloop(path: Path) -> Interruption | None:
    try:
        data = json.loads(read_text(path))
        phase, output = data.get("phase") or "task", data.get("last_output") or []
        stamp = data.get("timestamp")
        return Interruption(
            kind={"audit": "audit", "user_prompt": "user"}.get(phase, "task"),
            label=str(data.get("task_label") or ""),
            title=str(data.get("task_text") or ""),
            phase="session" if phase == "task" else str(phase),
            time=datetime.fromisoformat(stamp).timestamp() if stamp else time.time(),
            seconds=float(data.get("elapsed_seconds") or 0),
            last_lines=output.splitlines() if isinstance(output, str) else list(map(str, output)),
        )
    except (ValueError, TypeError, AttributeError):
        return None
