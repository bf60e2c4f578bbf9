"""A supervised task as it is stored: all that `--resume` needs, saved after every turn."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from tui_loop.agents.choice import Choice
from tui_loop.config.supervise import Approval
from tui_loop.errors import BadInput
from tui_loop.modes.supervise.answers import ExecutorReport
from tui_loop.protocol.activity import Usage
from tui_loop.protocol.events import ItemState
from tui_loop.records import lookup, record, store
from tui_loop.records.branches import Finish
from tui_loop.text import first_line, one_line

FILE = "task.json"  # in the folder of the task's first run, as is its lock
LOCK = "task.lock"

# What happens next. An entry on the timeline goes from "plan" to one of the five after it.
CycleStage = Literal[
    "plan", "approve", "question", "verify", "execute", "check", "offer", "finished"
]
OVER = ("offer", "finished")


class RoleSession(Struct):
    """The agent and the current session of one role: the Planner or the Executor."""

    role: str
    choice: Choice
    session: str | None = None
    totals: Usage = field(default_factory=Usage)  # what that session last reported in all
    context: int = 0
    handoff: str = ""  # written, and not yet given to a fresh session
    must_hand_off: bool = False
    cannot_hand_off: bool = False


class Turn(Struct):
    role: str
    model: str
    seconds: float
    usage: Usage


class CycleCheck(Struct):
    command: str
    scope: str
    status: str


class CycleRecord(Struct):
    """One decision of the Planner, and what came of it."""

    id: str
    number: int  # of the cycle that it is, or that comes next
    kind: Literal["planning", "cycle", "plan", "question", "done"] = "planning"
    state: ItemState = "open"
    reasoning: str = ""
    text: str = ""  # the instruction, the plan, the question or the final report
    heard: list[str] = []  # the person's messages that led to it
    approval: str = ""  # or the answer, to a question
    proposed: str = ""  # the Planner's words, where the person edited them
    skills: list[str] = []
    may_repeat: bool = False  # the person was told of the loop, and resumed
    base: str = ""  # the commit, and the tree, that the cycle began from
    before: str = ""
    report: ExecutorReport | None = None
    fault: str = ""  # why there is no report
    denied: list[str] = []
    files: dict[str, str] = {}  # what really changed, with its counts of lines
    checks: list[CycleCheck] = []
    failure: str = ""
    output: str = ""
    commit: str = ""
    turns: list[Turn] = []


class SupervisedTask(store.Stored):
    id: str
    text: str
    project: str
    approval: Approval
    planner: RoleSession
    executor: RoleSession
    max_cycles: int | None = None  # as given on the command line
    step: CycleStage = "plan"
    entries: list[CycleRecord] = []
    news: list[str] = []  # for the Planner's next turn
    messages: list[str] = []  # from the person, and not yet among the news
    accounts: dict[str, str] = {}  # pinned, by agent
    before_planning: str = ""  # during the Planner's turn: a commit of the worktree before it
    verified: str = ""  # the commit on which the full checks accepted `done`
    plan_approved: bool = False
    follow_up: bool = False  # reopened, and no instruction has been approved since
    refusals: int = 0  # answers of the Planner in a row that led to nothing
    loops_seen: int = 0  # cycles up to this one have been shown to the person as a loop
    finish: Finish | None = None  # --finish, until it is carried out
    yes: bool = False  # --yes

    @property
    def title(self) -> str:
        return title_of(self.text)

    @property
    def branch(self) -> str:
        return f"tui-loop/{self.id}"

    @property
    def cycles(self) -> list[CycleRecord]:
        """The entries that have reached the Executor."""
        return [entry for entry in self.entries if entry.base]

    @property
    def resume_command(self) -> str:
        return f"tui-loop supervise --resume {self.id}"

    def save(self, state_dir: Path) -> None:
        store.save(folder_of(state_dir, self.id) / FILE, self)


def title_of(text: str) -> str:
    return first_line(text, 100) or one_line(text, 100)


def folder_of(state_dir: Path, task_id: str) -> Path:
    return state_dir / "runs" / task_id


def load(folder: Path) -> SupervisedTask:
    try:
        task = store.load(folder / FILE, SupervisedTask)
    except store.NewerFile as error:
        raise BadInput(str(error)) from None
    except store.DamagedFile as error:
        raise _cannot_resume(folder, error.problem) from None
    if task is None:
        raise _cannot_resume(folder, f"{folder / FILE} is missing")
    return task


def _cannot_resume(folder: Path, problem: str) -> BadInput:
    return BadInput(
        f"{problem}, so that task cannot be resumed. "
        f"Its commits are on the branch tui-loop/{folder.name}."
    )


def find(state_dir: Path, wanted: str) -> SupervisedTask:
    """Return the task whose id begins or ends with `wanted`, or else the latest unfinished one."""
    folders = [each for each in record.run_folders(state_dir) if (each / FILE).exists()]
    if not folders:
        raise BadInput('No supervised task is on record here. Start one: tui-loop supervise "..."')
    if not wanted:
        latest = load(folders[-1])
        for folder in reversed(folders):
            try:
                if (task := load(folder)).step != "finished":
                    return task
            except BadInput:
                continue
        return latest
    return load(lookup.find_one(wanted, folders[::-1], lambda f: [f.name], "supervised task"))
