"""An investigation's names, and all that it remembers from one run to the next."""

from __future__ import annotations

from hashlib import blake2s
from pathlib import Path

from tui_loop.errors import BadInput
from tui_loop.modes.investigate.evidence import Clues
from tui_loop.modes.investigate.findings import ReproductionStep
from tui_loop.records import lookup, record, store
from tui_loop.records.branches import Finish
from tui_loop.repo.git import Git
from tui_loop.repo.worktrees import made_by_us
from tui_loop.text import encodable, slug

FILE = "investigation.json"
_LONGEST_SLUG = 60
_MOST_SOURCES = 8
_MOST_SEEN = 12


def slug_of(description: str) -> str:
    """Return the investigation's short name.

    It gets a hash if it loses part of the description, so that two cannot resume each other.
    """
    words = " ".join(description.lower().split())
    plain = slug(words, len(words))
    lost = any(each.isalnum() and not each.isascii() for each in words) or (words and not plain)
    if len(plain) <= _LONGEST_SLUG and not lost:
        return plain or "investigation"
    digest = blake2s(encodable(words).encode(), digest_size=3).hexdigest()
    return f"{slug(words, _LONGEST_SLUG - 7)}-{digest}".lstrip("-")


def branch_of(description: str) -> str:
    return f"investigate-{slug_of(description)}"


def worktree_of(root: Path, description: str) -> Path:
    return root.with_name(f"{root.name}-{branch_of(description)}")


class Case(store.Stored):
    """An investigation's stored state.

    It is kept in the worktree's git directory, away from sessions.
    """

    description: str
    base: str  # the commit that has the bug
    evidence: Clues = {}
    reproduction: list[ReproductionStep] = []  # only once it has been seen to fail
    trusted: bool = False  # the reproduction is the person's own
    symptom: str = ""  # how it last failed
    cause: str = ""
    eliminated: list[str] = []
    seen: list[str] = []  # what earlier steps and observations gave
    failed_rounds: int = 0
    is_proven: bool = False  # the latest replay passed
    subject: str = ""  # of the latest fix's commit
    doubts: list[str] = []  # that the sessions of the fixes reported
    unsquashed: str = ""  # the steps' last commit, while they are being made into one
    repro: str = ""  # --repro, until it has been tried
    finish: Finish | None = None  # --finish, until it has been carried out
    yes: bool = False  # --yes

    @classmethod
    def load(cls, path: Path) -> Case | None:
        return store.load(path, cls)

    def save(self, path: Path) -> None:
        self.seen = [encodable(each) for each in self.seen[-_MOST_SEEN:]]
        store.save(path, self, mode=0o600)

    def add_evidence(self, evidence: Clues) -> None:
        self.evidence = dict([*(evidence | self.evidence | evidence).items()][:_MOST_SOURCES])

    def eliminate(self, hypothesis: str) -> None:
        if not self.is_eliminated(hypothesis):
            self.eliminated.append(hypothesis)

    def is_eliminated(self, hypothesis: str) -> bool:
        return _gist(hypothesis) in map(_gist, self.eliminated)


def find(git: Git, wanted: str) -> Case:
    """Return the investigation with this name or run id. With none, the latest unfinished one."""
    paths = (made.git_dir / "tui-loop" / FILE for made in made_by_us(git))
    latest_first = sorted(filter(Path.is_file, paths), key=lambda path: -path.stat().st_mtime)
    cases = list(filter(None, map(Case.load, latest_first)))
    if not cases:
        raise BadInput('No investigation is open here. Start one: tui-loop investigate "..."')
    if not wanted:
        return next((case for case in cases if not case.is_proven), cases[0])
    runs = list(filter(None, map(record.read_info, record.run_folders(git.state_dir))))

    def ids_of(case: Case) -> list[str]:
        name = slug_of(case.description)
        own = (run.id for run in runs if run.mode == "investigate" and run.series == name)
        return [name, branch_of(case.description), case.description, *own]

    return lookup.find_one(wanted, cases, ids_of, "open investigation")


def _gist(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
