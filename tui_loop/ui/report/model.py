"""What became of each task, added up from a `RunView`."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tui_loop.plan.syntax import TO_VERIFY
from tui_loop.protocol import events as ev
from tui_loop.protocol.activity import Usage
from tui_loop.protocol.view import RunView

# "ticked" failed and was then ticked by hand; "removed" failed and has since left the plan.
TaskState = Literal[
    "done", "failed", "blocked", "skipped", "interrupted", "undone", "open", "ticked", "removed"
]
_STATES: dict[ev.Ending, TaskState] = {
    "done": "done",
    "failed": "failed",
    "skipped": "skipped",
    "interrupted": "interrupted",
    "asked": "open",
    "carried": "open",
}
_FAILED_EARLIER = "It was already marked [!], and was not tried again"


class TaskReport(Struct):
    """One task, or the tasks that shared a session and a commit."""

    item: str
    label: str
    title: str
    state: TaskState
    in_plan: bool = True  # an audit's fix or a repair of the checks is not
    needs_person: bool = False  # it is open, and only the person can do it
    is_criterion: bool = False  # it is left to the person to verify
    reason: str = ""
    detail: str = ""
    doubts: tuple[str, ...] = ()
    committed: ev.Committed | None = None
    denied: list[ev.Decided] = []
    remarks: list[ev.AuditRemark] = []
    kept: ev.WorkKept | None = None  # its latest work that was not committed
    left_out: dict[str, str] = {}  # of its work that was not committed; each file with why
    usage: Usage = Usage()
    seconds: float = 0
    attempts: int = 0
    lines: dict[str, tuple[int, int] | None] = {}  # added and removed, by file; None if binary
    reviewed: bool = False
    refused: bool = False  # by the judge
    waits_on: str = ""  # the branch that has its commit, until that can land

    @property
    def name(self) -> str:
        return f"{self.label} {self.title}".strip()

    @property
    def has_failed(self) -> bool:
        return self.state in ("failed", "blocked")

    @property
    def can_be_accepted(self) -> bool:
        return (
            self.refused and self.has_failed and self.in_plan and bool(self.kept and self.kept.ref)
        )

    @property
    def standing(self) -> ev.Committed | None:
        """Its commit, landed or waiting, unless that was undone."""
        return self.committed if self.state == "done" else None


class Report(Struct):
    view: RunView
    tasks: list[TaskReport]  # in the order in which they ran, and then those that did not
    waiting: int  # open tasks
    seconds: float
    runs: list[str] = []  # their ids
    is_live: bool = False
    closing_message: str = ""
    run_needs_a_look: bool = False  # the closing message asks something of the person
    other_commits: list[TaskReport] = []  # reverts, and commits of tasks that were done again

    @property
    def commits(self) -> list[TaskReport]:
        """All that have a commit, oldest first."""
        found = (task for task in (*self.tasks, *self.other_commits) if task.committed)
        return sorted(found, key=lambda task: task.committed.time if task.committed else 0)


def report_of(view: RunView, boxes: Mapping[str, ev.Item] | None = None) -> Report:
    """Return the report on what the view has seen.

    `boxes` are the plan's tasks as they are now, if it may have been edited since the last run.
    """
    if boxes is None:
        boxes = {item.id: item for item in view.items.values() if not item.group}
    parents = {box.parent for box in boxes.values()}
    left = [b for b in boxes.values() if b.id not in parents and b.state in ("open", "failed")]
    if view.traits.is_open_ended:
        left = []
    undone = {each.item.removeprefix(ev.UNDO) for each in view.commits if _is_undo(each.item)}
    undone.update(commit for each in view.commits for commit in each.reverts)
    commits = {each.commit: each for each in view.commits}
    tasks: dict[str, TaskReport] = {}
    covered: set[str] = set()
    for job in view.jobs.values():
        if not _is_undo(job.item) and job.item not in view.running:
            task = tasks[job.item] = _from_job(view, job, boxes, commits, undone)
            began = view.began.get(job.item)
            covered.update(began.items if began and task.has_failed else ())
    asked = (view.began.get(task.item) for task in tasks.values() if task.needs_person)
    in_a_question = {item for began in asked if began for item in began.items}
    is_due = True  # all the agent's work before this box has been tried
    for box in left:
        if box.id not in tasks and (box.state == "open" or box.id not in covered):
            tasks[box.id] = _not_tried(box)
            if TO_VERIFY in box.tags:
                tasks[box.id].needs_person = box.state == "open"
                tasks[box.id].is_criterion = True
                continue
            can_run = box.state == "open" and not box.held_back
            is_theirs = "USER" in box.tags and box.id not in in_a_question
            tasks[box.id].needs_person = is_due and can_run and is_theirs
            is_due &= not can_run or "USER" in box.tags
    others = [
        TaskReport(
            f"{each.item}-{each.commit}",
            view.label_of(each.item) if each.item in tasks else "",
            tasks[each.item].title if each.item in tasks else each.subject,
            "undone" if each.commit in undone else "done",
            in_plan=False,
            committed=each,
            waits_on=view.waits_on.get(each.commit, ""),
        )
        for each in commits.values()
        if each.evidence or each.files
    ]
    _add_calls_and_costs(view, tasks, others)
    failed_here = {task.item for task in tasks.values() if task.has_failed} | covered
    waiting = sum(box.state == "open" and box.id not in failed_here for box in left)
    for item in covered:  # the other boxes of a session that failed
        if item in tasks and tasks[item].state == "open":
            del tasks[item]
    listed = [task for task in tasks.values() if not _has_only_read(task)]
    return Report(view, listed, waiting, view.seconds, other_commits=others)


def _has_only_read(task: TaskReport) -> bool:
    """Return whether this is a session of the audit's that has left nothing to look at."""
    is_audits = task.item.startswith(ev.AUDIT_ITEMS)
    return (
        is_audits
        and task.state == "done"
        and not (task.committed or task.denied or task.doubts or task.remarks)
    )


def _is_undo(item: str) -> bool:
    return item.startswith(ev.UNDO)


def _from_job(
    view: RunView,
    job: ev.JobEnded,
    boxes: Mapping[str, ev.Item],
    commits: dict[str, ev.Committed],
    undone: set[str],
) -> TaskReport:
    """Return the job's report, and take its commit out of `commits`."""
    box, began = boxes.get(job.item), view.began.get(job.item)
    committed = commits.pop(job.commit or "", None)
    if committed is None and job.ending == "done":  # it was cut short just after its commit
        since = began.time if began else 0
        own = [each for each in commits.values() if each.item == job.item and each.time >= since]
        committed = commits.pop(own[-1].commit) if own else None
    state: TaskState = "blocked" if job.blocked else _STATES[job.ending]
    is_from_earlier_run = view.started is not None and job.time < view.started.time
    if committed and committed.commit in undone:
        state = "undone"
    elif job.ending != "done" and is_from_earlier_run and not job.item.startswith(ev.REVISE):
        if box is None:
            state = "removed"
        elif box.state == "done":
            state = "ticked"
    is_alone = began is None or len(began.items) == 1
    return TaskReport(
        job.item,
        box.label if box and box.label and is_alone else job.label,
        job.title,
        state,
        in_plan=box is not None,
        needs_person=job.ending == "asked" and state == "open",
        reason=job.reason,
        detail=_detail_of(job),
        doubts=job.doubts,
        refused=job.refused,
        committed=committed,
        seconds=job.seconds,
        attempts=job.attempts,
        waits_on=view.waits_on.get(committed.commit, "") if committed else "",
    )


def _detail_of(job: ev.JobEnded) -> str:
    """Return the failure's output. Work that was refused may have failed last in another way."""
    if job.problems in job.detail:
        return job.detail
    return f"{job.detail}\n\nThe judge had refused it:\n{job.problems}".strip()


def _not_tried(box: ev.Item) -> TaskReport:
    if box.state == "failed":
        return TaskReport(box.id, box.label, box.title, "failed", reason=_FAILED_EARLIER)
    return TaskReport(box.id, box.label, box.title, "open")


def _add_calls_and_costs(
    view: RunView, tasks: dict[str, TaskReport], others: list[TaskReport]
) -> None:
    """Give each task its costs, kept work and denied calls. A session's cost goes to its commit."""
    earlier: dict[str, list[TaskReport]] = defaultdict(list)
    for other in others:
        earlier[other.committed.item if other.committed else ""].append(other)
    for turn in view.turns:
        later = (e for e in earlier[turn.item] if e.committed and e.committed.time >= turn.time)
        if owner := next(later, tasks.get(turn.item)):
            owner.usage += turn.usage
    for remark in view.audit_remarks:
        if remark.item in tasks:
            tasks[remark.item].remarks.append(remark)
    for kept in view.kept:
        if kept.item in tasks:
            reasons = {path: why for path, why in kept.objections.items() if path in kept.aside}
            tasks[kept.item].left_out |= reasons
        if kept.ref and kept.item in tasks:
            task = tasks[kept.item]
            task.kept = replace(kept, redo=_with_label(kept.redo, task.label))
    for call in view.denied.values():
        if call.item not in tasks:  # its session had no job, as an audit's has not
            title = view.name_of(call.item).strip() or "Outside any task"
            tasks[call.item] = TaskReport(call.item, "", title, "open", in_plan=False)
        tasks[call.item].denied.append(call)


def _with_label(redo: str, label: str) -> str:
    """Return the `redo` command for today's label. The plan may have been renumbered since."""
    if not redo:
        return ""
    program, command, _, *options = shlex.split(redo)
    return shlex.join([program, command, label, *options])
