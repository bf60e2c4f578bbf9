"""What the next run must know if this one dies: the job in flight, or how it was interrupted."""

from __future__ import annotations

import json
import os
import time
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from tui_loop.files import located, read_text, write_atomic
from tui_loop.protocol.activity import Usage
from tui_loop.records import store
from tui_loop.repo.tree import Baseline
from tui_loop.repo.waits import WaitStart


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
    plan: bytes  # as last trusted
    phase: str = "session"  # then "checks" and "commit"; or "limited"
    resumable: Resumable | None = None
    plan_is_outside: bool = False
    wait: WaitStart | None = None  # while no session or check runs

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


class Journal:
    def __init__(self, state_dir: Path) -> None:
        self._flight = state_dir / "in-flight.jsonl"
        self._interruption = state_dir / "interrupted.json"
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
            # Recovery treats these two phases alike, so losing this one line does no harm.
            is_routine = (self.entry.phase, fields.get("phase")) == ("session", "checks")
            self.entry = msgspec.structs.replace(self.entry, **fields)
            with self._flight.open("ab") as file:
                file.write(store.encode(fields))
                file.flush()
                if not is_routine:
                    os.fsync(file.fileno())

    def end(self) -> None:
        self.entry = None
        self._flight.unlink(missing_ok=True)

    def is_damaged(self) -> bool:
        """Return whether a job was in flight, and its entry cannot be read."""
        return self._flight.exists() and self.left_behind() is None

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

    def save_interruption(self, interruption: Interruption) -> None:
        store.save(self._interruption, interruption)

    def interruption(self, project: Path) -> Interruption | None:
        ours = store.load_if_whole(self._interruption, Interruption)
        return ours or _from_mcloop(project / ".mcloop/interrupted.json")

    def forget_interruption(self, project: Path) -> None:
        self._interruption.unlink(missing_ok=True)
        (project / ".mcloop/interrupted.json").unlink(missing_ok=True)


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
