"""A workflow run's folder: its input, each phase's output, and the manifest that resumes it."""

from __future__ import annotations

import re
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import blake2s
from itertools import count
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from tui_loop.errors import BadInput
from tui_loop.files import write_atomic
from tui_loop.modes.workflow.model import Workflow
from tui_loop.records import lookup, record, store
from tui_loop.records.journal import Baseline, WaitStart
from tui_loop.text import encodable, slug

_FILE = "manifest.json"


def now() -> str:
    return datetime.now(UTC).isoformat()


class AgentConfig(Struct):
    engine: str
    model: str | None


class StepRun(Struct, kw_only=True):
    step_id: str
    phase_id: str
    iteration: int
    started_at: str
    finished_at: str = field(default_factory=now)
    output: str
    exit_code: int
    agent_config: AgentConfig | None = None


class PhaseRun(Struct, kw_only=True):
    phase_id: str
    iteration: int = 0
    outcome: Literal["converged", "exhausted", "skipped"] = "converged"
    output: str = ""
    validation_output: str | None = None
    started_at: str = field(default_factory=now)
    finished_at: str | None = None
    step_runs: list[StepRun] = []
    commit: str | None = None


class PendingCommit(Struct):
    """A phase that passed and is about to be committed. It tells a resumed run what to look for."""

    result: PhaseRun
    base: str
    paths: list[str]


class Manifest(store.Stored, kw_only=True):
    """The stored state of a workflow run. The fields down to `phase_runs` are macrocycle's."""

    id: str
    workflow_id: str
    status: Literal["running", "completed", "failed", "paused"] = "running"
    started_at: str = field(default_factory=now)
    finished_at: str | None = None
    failure_reason: str | None = None
    artifacts_dir: str
    phase_runs: list[PhaseRun] = []
    workflow_file: str
    next_phase: str | None
    until: str | None = None
    awaits_approval: bool = False  # of the latest phase run
    revision: str = ""  # what the person wants changed, for the next phase
    visits_before: int = 0  # those that `max_phase_visits` no longer counts
    flags: dict[str, str | bool] = {}  # --cli, --model, --no-push and --in-place
    runs: list[str] = []  # the runs that worked on it, as `logs` and `history` name them
    first_branch: str = ""  # where its commits land, unless a step goes to another
    branch: str = ""  # the branch that a step has gone to
    staged: list[str] = []  # what steps have staged, in a workflow that commits nothing
    carried: str | None = None  # a ref with the work that waits for a phase with `commit`
    # The branches' commits at its start. They are not screened.
    persons_commits: list[str] = []
    # These three are found in format 1 only, whose phases shared the checkout with the person.
    baseline: Baseline | None = None  # the person's own files
    wait: WaitStart | None = None  # the phases' uncommitted work
    carried_at_ns: int = 0
    pending: PendingCommit | None = None
    owes_push: bool = False  # from a phase's commit until what follows it is done
    yes: bool = False  # --yes
    files_before: str = ""  # a digest of the project's files before the first phase

    @property
    def folder(self) -> Path:
        return Path(self.artifacts_dir)

    @property
    def input_file(self) -> Path:
        return self.folder / "input.txt"

    @property
    def can_resume(self) -> bool:
        is_owing = self.owes_push or self.carried is not None
        return self.next_phase is not None or self.awaits_approval or is_owing

    @property
    def latest(self) -> dict[str, PhaseRun]:
        return {each.phase_id: each for each in self.phase_runs}

    def save(self) -> None:
        store.save(self.folder / _FILE, self, indented=True)

    def keep(self, phase: str, name: str, text: str) -> Path:
        path = self.folder / file_name(phase) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(path, encodable(text).encode(), sync=False)
        return path

    def add(self, finished: PhaseRun) -> None:
        self.phase_runs.append(finished)
        visit = sum(each.phase_id == finished.phase_id for each in self.phase_runs)
        for name in (f"output.{visit}.md", "output.md"):
            self.keep(finished.phase_id, name, finished.output)


def file_name(name: str) -> str:
    """Return a safe file name for an id, which may be any text, such as `../x`.

    A plain id is kept.
    """
    if re.fullmatch(r"\w[\w -]{0,59}", name):
        return name
    return f"{slug(name) or 'id'}-{blake2s(name.encode(), digest_size=3).hexdigest()}"


def create(state_dir: Path, workflow: Workflow, text: str) -> Manifest:
    _prune(state_dir)
    name = f"{datetime.now(UTC):%Y%m%d_%H%M%S}_{file_name(workflow.id)}"
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    folder = next(f for each in names if not (f := state_dir / "workflows" / each).exists())
    folder.mkdir(parents=True)
    manifest = Manifest(
        id=folder.name,
        workflow_id=workflow.id,
        artifacts_dir=str(folder),
        workflow_file=str(workflow.path),
        next_phase=workflow.entry,
    )
    write_atomic(manifest.input_file, encodable(text).encode())
    return manifest


def read(folder: Path) -> Manifest:
    path = folder / _FILE
    try:
        manifest = store.load(path, Manifest)
    except store.NewerFile as error:
        raise BadInput(str(error)) from None
    except store.DamagedFile as error:
        raise BadInput(f"{error.problem}. Start a new run.") from None
    if manifest is None:
        raise BadInput(f"{path} is missing. Start a new run.")
    _follow_move(manifest, folder)
    # Older versions noted only the reason.
    manifest.owes_push |= (manifest.failure_reason or "").startswith("The push failed")
    return manifest


def _follow_move(manifest: Manifest, folder: Path) -> None:
    """Point the manifest's paths at this project, if it was written in another place."""
    (old, found, _), new = manifest.artifacts_dir.rpartition("/.git/"), str(folder)
    if found and "/.git/" in new and manifest.workflow_file.startswith(f"{old}/"):
        manifest.workflow_file = new.rpartition("/.git/")[0] + manifest.workflow_file[len(old) :]
    manifest.artifacts_dir = new


def _folders(state_dir: Path) -> list[Path]:
    """Return the folders of the workflow runs, the most recently worked on first."""
    files = (state_dir / "workflows").glob(f"*/{_FILE}")
    return [f.parent for f in sorted(files, key=lambda f: (f.stat().st_mtime_ns, f), reverse=True)]


def find(state_dir: Path, name: str | None) -> Manifest | None:
    """Return the latest run, or the one named by its id, its folder, or its id in history."""
    folders = _folders(state_dir)
    if name is None:
        return read(folders[0]) if folders else None
    wanted, readable = Path(name).name, []
    for folder in folders:
        if folder.name == wanted:
            return read(folder)
    for folder in folders:
        with suppress(BadInput):
            manifest = read(folder)
            if wanted == manifest.workflow_id:
                return manifest
            readable.append(manifest)
    return lookup.find_one(wanted, readable, lambda each: [each.id, *each.runs], "workflow run")


def latest_unfinished(state_dir: Path, workflow_id: str | None) -> Manifest | None:
    """Return the latest run that can go on, or else the latest run. An id limits both."""
    ours = []
    for folder in _folders(state_dir):
        with suppress(BadInput):
            if workflow_id in (None, (manifest := read(folder)).workflow_id):
                ours.append(manifest)
    return next((each for each in ours if each.can_resume), ours[0] if ours else None)


def is_running(state_dir: Path, manifest: Manifest) -> bool:
    infos = (record.read_info(state_dir / "runs" / run) for run in manifest.runs[-1:])
    return any(info and info.is_running for info in infos)


def _prune(state_dir: Path) -> None:
    """Remove each workflow folder that cannot go on, and has none of its runs left in history."""
    for folder in _folders(state_dir):
        with suppress(BadInput, OSError):
            manifest = read(folder)
            is_listed = any((state_dir / "runs" / run).exists() for run in manifest.runs)
            if not is_listed and not manifest.can_resume:
                shutil.rmtree(folder)
