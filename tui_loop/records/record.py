"""A run's folder: `run.json` (its `RunInfo`), `events.jsonl` (everything) and `logs/`."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from tui_loop.files import state_home
from tui_loop.process.descendants import still_runs
from tui_loop.protocol import events
from tui_loop.protocol.activity import Usage
from tui_loop.protocol.events import Event
from tui_loop.protocol.tail import EVENTS_FILE
from tui_loop.protocol.traits import Traits, of_old_record
from tui_loop.protocol.view import RunView
from tui_loop.protocol.wire import as_line, event_in, line_starts
from tui_loop.records import store
from tui_loop.text import encodable, slug

PINNED = "pinned"  # a file in a run's folder


class RunInfo(store.Stored):
    """What a list of runs shows, so that it need not read their events."""

    id: str
    mode: str
    title: str
    project: str
    started: float
    ended: float | None = None  # stays None if the run was killed
    code: int | None = None
    message: str = ""
    usage: Usage = msgspec.field(default_factory=Usage)
    size: int = 0
    command: list[str] = []  # the arguments of tui-loop that started it, in `cwd`
    resume: list[str] = []  # and those that continue it
    cwd: str = ""
    series: str = ""  # runs that share one are one piece of work, resumed
    description: str = ""  # more words to find it by
    branch: str = ""
    own_branch: str = ""  # that of --branch. It ran in that worktree, on behalf of `project`
    has_more: bool = False  # it did all that was asked, which was not all the work
    is_partial: bool = False  # it was for one task, and does not stand for the rest of the plan
    asking: str = ""  # the question that is open now
    pid: int = 0
    born: float = 0  # tells that process from a later one with its pid
    socket: str = ""  # where it serves clients, while it runs
    declared_traits: Traits | None = msgspec.field(default=None, name="traits")

    @property
    def traits(self) -> Traits:
        return self.declared_traits or of_old_record(self.mode)

    @property
    def is_running(self) -> bool:
        """Whether the run is alive. This is the one test of that, for every mode."""
        return self.ended is None and self.pid > 0 and still_runs(self.pid, self.born)


class Record:
    def __init__(
        self, state_dir: Path, mode: str, title: str, project: Path, own_branch: str = ""
    ) -> None:
        now = time.time()
        stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime(now))
        self.id = f"{stamp}-{int(now % 1 * 0x10000):04x}"
        self.folder = state_dir / "runs" / self.id
        self.info = RunInfo(self.id, mode, encodable(title), encodable(str(project)), now)
        self.info.command = self.info.resume = [encodable(word) for word in sys.argv[1:]]
        self.info.cwd = encodable(os.getcwd())
        self.info.pid, self.info.born = os.getpid(), now
        self.info.own_branch = encodable(own_branch)
        self._logs = 0
        self._waiting = bytearray()
        state_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        (self.folder / "logs").mkdir(parents=True)
        self._events = (self.folder / EVENTS_FILE).open("ab", buffering=0)
        self._save()
        _index(state_dir)

    def append(self, event: Event) -> bool:
        """Write the event. Return whether it is the first that now waits for `flush`.

        Only output waits, since a write for each line cannot keep up with a flood.
        """
        is_first = not self._waiting
        self._waiting += as_line(event)
        if isinstance(event, events.Output):
            return is_first
        self.flush()
        return False

    def flush(self) -> None:
        data, self._waiting = memoryview(self._waiting), bytearray()
        while data:  # a short write means a full disk, which the next write then reports
            data = data[self._events.write(data) :]

    def update_info(self, view: RunView) -> None:
        """Keep what history shows of a live or killed run up to date."""
        info = self.info
        asking = next((question.title for question in view.questions.values()), "")
        now = encodable(view.branch), encodable(asking), view.usage
        if now != (info.branch, info.asking, info.usage):
            info.branch, info.asking, info.usage = now
            self._save()

    def declare(self, traits: Traits) -> None:
        self.info.declared_traits = traits
        self._save()

    def resumes_with(self, *arguments: str, series: str = "", description: str = "") -> None:
        """Tell history how to continue this run, if repeating its command would not."""
        info = self.info
        info.resume = [encodable(word) for word in arguments]
        info.series, info.description = encodable(series), encodable(description[:2000])
        self._save()

    def covers_only_a_part(self) -> None:
        """Note that the run is for one task, and does not stand for the rest of the plan."""
        self.info.is_partial = True

    def covers_the_plan(self) -> None:
        self.info.is_partial = False

    def serves_at(self, address: Path) -> None:
        self.info.socket = str(address)
        self._save()

    def new_log(self, label: str, title: str, attempt: int) -> Path:
        """Return a fresh name in `logs/`, to which `.log` and the like are added."""
        self._logs += 1
        name = "-".join(filter(None, (slug(label), slug(title, 30), f"try{attempt}")))
        return self.folder / "logs" / f"{self._logs:04}-{name}"

    def close(self, ended: events.RunEnded, usage: Usage) -> None:
        self._events.close()
        info = self.info
        info.ended, info.code, info.usage = ended.time, ended.code, usage
        info.message, info.socket = encodable(ended.message), ""
        with suppress(OSError):
            info.size = size_of(self.folder)
            self._save()

    def _save(self) -> None:
        store.save(self.folder / "run.json", self.info, sync=False)


class _IndexEntry(store.Stored):
    state: str  # a repository's state folder


def _index(state_dir: Path) -> None:
    """Add the repository to the index: one file each, so that two runs never write the same one."""
    from hashlib import blake2s

    entry = state_home() / "projects" / blake2s(os.fsencode(state_dir), digest_size=8).hexdigest()
    with suppress(OSError):  # a read-only home costs the history, not the run
        if not entry.exists():
            store.save(entry, _IndexEntry(str(state_dir)))


def indexed() -> list[Path]:
    """Return the state folder of every repository that has had a run, and is still there."""
    found = set()
    for entry in (state_home() / "projects").glob("[!.]*"):
        with suppress(store.UnreadableFile):
            if stored := store.load(entry, _IndexEntry):
                found.add(Path(stored.state))
    return sorted(filter(os.path.isdir, found))


def run_folders(state_dir: Path) -> list[Path]:
    """Return the folders of the runs, oldest first."""
    try:
        return sorted(path for path in (state_dir / "runs").iterdir() if path.is_dir())
    except OSError:
        return []


def load_info(folder: Path) -> RunInfo | None:
    """Return the run's `RunInfo`, or None if it is missing or damaged. Raises `NewerFile`."""
    return store.load_if_whole(folder / "run.json", RunInfo)


def read_info(folder: Path) -> RunInfo | None:
    """Return the run's `RunInfo`, or None if it is missing, damaged or from a newer tui-loop."""
    try:
        return load_info(folder)
    except store.NewerFile:
        return None


def alive(folders: Iterable[Path]) -> list[Path]:
    """Return those of these runs that are running."""
    return [each for each in folders if (info := read_info(each)) and info.is_running]


def live_infos(state_dir: Path) -> list[RunInfo]:
    """Return the `RunInfo` of the repository's running runs, oldest first."""
    return [each for each in map(read_info, run_folders(state_dir)) if each and each.is_running]


def latest_run(state_dir: Path, own_branch: str = "") -> Path | None:
    """Return the folder of a run that waits for the person, else of a live one, else the latest."""
    folders = run_folders(state_dir)
    if own_branch:
        folders = [f for f in folders if (its := read_info(f)) and its.own_branch == own_branch]
    live = alive(folders)
    asking = [each for each in live if (info := read_info(each)) and info.asking]
    return (asking or live or folders)[-1] if folders else None


def read_events(folder: Path, without: Collection[type[Event]] = ()) -> Iterator[Event]:
    """Yield a run's events. Torn lines, and kinds that a later version added, are skipped."""
    unwanted = line_starts(without)
    with suppress(FileNotFoundError), (folder / EVENTS_FILE).open("rb") as file:
        for line in file:
            if not line.startswith(unwanted) and (event := event_in(line)):
                yield event


def size_of(folder: Path) -> int:
    return sum(os.lstat(f"{top}/{name}").st_size for top, _, all in os.walk(folder) for name in all)
