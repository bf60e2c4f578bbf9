"""What needs the person, the riskiest first. Every form of the report leads with these."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from tui_loop.protocol import events as ev
from tui_loop.text import duration, listing, one_line, plural
from tui_loop.ui.report.model import Report, TaskReport

PointKind = Literal[
    "no_verdict",
    "failed",
    "yours",
    "left_out",
    "doubt",
    "tests",
    "unjudged",
    "denied",
    "found",
    "evidence",
    "excused",
    "older",
    "not_tried",
    "screenshot",
]
HEADINGS: dict[PointKind, str] = {  # of what needs the person, the riskiest first
    "no_verdict": "Landed with no verdict",
    "failed": "Failed and blocked",
    "yours": "Waiting for you",
    "left_out": "Files left out",
    "doubt": "Doubts",
    "tests": "Changed tests and the judge",
    "unjudged": "Not judged",
    "denied": "Denied calls",
}
REMARKS: dict[PointKind, str] = {  # of what is only good to know
    "found": "What sessions found",
    "evidence": "Weak evidence",
    "excused": "Flaky and excused tests",
    "older": "Older bugs",
    "not_tried": "What the audit could not try",
    "screenshot": "Screenshots",
}
_KINDS = [*HEADINGS, *REMARKS]
_SHARED = ("no_verdict", "unjudged", "denied", "evidence", "excused")  # equal ones are joined
_WEAK = {  # the weakest first
    "unchecked": "Unchecked: no check passed",
    "checked": "Only checked: no test of the change was seen to pass",
    "tested": "Only tested: no test was seen to fail without the change",
}
_FAILURES = {
    "failed": "Failed",
    "skipped": "Skipped",
    "removed": "Failed, and no longer in the plan",
}


class Point(NamedTuple):
    kind: PointKind
    text: str
    tasks: tuple[TaskReport, ...]
    call: ev.Decided | None = None
    names: Sequence[str] = ()  # its allow rules, flaky tests or verdict, as a notice names them

    @property
    def labels(self) -> str:
        return listing([task.label or one_line(task.title, 30) for task in self.tasks], 8)


def headline(report: Report) -> str:
    """Return the one line that a report opens with."""
    view, tasks = report.view, report.tasks
    committed = [task for task in tasks if task.standing]  # an audit that only reads has not
    unlanded = sum(bool(task.waits_on) for task in committed)
    parts = [f"{len(committed) - unlanded:,} landed"]
    if unlanded:
        parts.append(f"{unlanded:,} not landed yet")
    if unjudged := sum(bool(task.standing and task.standing.no_verdict) for task in tasks):
        parts.append(f"{unjudged:,} of them not judged")
    parts.append(f"{sum(task.has_failed for task in tasks):,} failed")
    for state in ("skipped", "undone"):
        if count := sum(task.state == state for task in tasks):
            parts.append(f"{count:,} {state}")
    if not view.traits.is_open_ended:
        parts.append(f"{report.waiting:,} waiting")
    if report.seconds:
        parts.append(duration(report.seconds))
    if view.usage.cost is not None:
        parts.append(f"${view.usage.cost:.2f}{'' if view.is_billed else ' (API-price equivalent)'}")
    return ", ".join(parts)


def points_of(task: TaskReport) -> list[Point]:
    """Return what needs the person in this task, the riskiest first."""
    return [point for point in points_and_remarks_of(task) if point.kind in HEADINGS]


def points_and_remarks_of(task: TaskReport) -> list[Point]:
    found = [Point(kind, text, (task,)) for kind, text in _texts(task)]
    if task.standing:
        found += _commit_points(task.standing, (task,))
    found += (Point(remark.kind, remark.text, (task,)) for remark in task.remarks)
    for call in task.denied:
        found.append(Point("denied", _denial(call), (task,), call, call.rules))
    return sorted(found, key=_rank)


def _texts(task: TaskReport) -> Iterator[tuple[PointKind, str]]:
    if task.state == "blocked":
        yield "failed", task.reason
    elif word := _FAILURES.get(task.state):
        yield "failed", task.reason if task.state == "skipped" else f"{word}: {task.reason}"
    if task.needs_person and task.is_criterion:
        yield "yours", "Nobody has verified this criterion. Tick it if it holds"
    elif task.needs_person:
        yield "yours", f"Needs you: {task.reason}" if task.reason else "Only you can do this task"
    if task.state == "done" and task.reason:
        yield "found", task.reason
    if task.standing and task.waits_on:
        yield "yours", f"Not landed yet: the commit waits on {task.waits_on}"
    if task.state not in ("undone", "ticked", "removed"):
        yield from (("doubt", f"Doubt: {doubt}") for doubt in task.doubts)
        left_out = task.left_out | (task.committed.left_out if task.committed else {})
        if files := listing([f"{path} {why}" for path, why in left_out.items()], 5):
            yield "left_out", f"Left out: {files}. To allow a file, name it in commit_anyway"


def _commit_points(commit: ev.Committed, tasks: tuple[TaskReport]) -> Iterator[Point]:
    if commit.no_verdict:
        yield Point("no_verdict", f"Committed with no verdict. {commit.no_verdict}", tasks)
    elif commit.judged == "no" and commit.changes_code:
        yield Point("unjudged", "Not judged: the judge was not asked", tasks)
    if commit.changed_tests:
        text = f"Changed tests or their settings: {listing(list(commit.changed_tests))}"
        yield Point("tests", text, tasks)
    for verdict in commit.verdicts:
        yield Point("tests", verdict, tasks, names=(verdict,))
    word = commit.evidence or ("" if commit.checked else "unchecked")
    if commit.files and commit.changes_code and word in _WEAK:
        yield Point("evidence", _WEAK[word], tasks)
    if commit.flaky:
        text = f"Flaky, and passed when run again: {listing(list(commit.flaky))}"
        yield Point("excused", text, tasks, names=commit.flaky)
    if commit.known_failing:
        text = f"Excused, as failing before: {listing(list(commit.known_failing))}"
        yield Point("excused", text, tasks)


def _denial(call: ev.Decided) -> str:
    return f"Denied: {call.tool} {call.subject}. {hint_for(call)}"


def hint_for(call: ev.Decided, quoted: str = "") -> str:
    """Return the rule that would allow a denied call, or why none is offered."""
    if call.rules:
        rules = quoted or ", ".join(map(json.dumps, call.rules))
        return f"To allow it, add {rules} to allow under [permissions]"
    if call.by == "rule":
        return "Reason: " + one_line(call.why.removeprefix("Denied: "), 200).rstrip(".")
    return "No rule is suggested for it"


def all_points(report: Report) -> list[Point]:
    """Return the points of the tasks that are not marked as reviewed. Equal ones are joined."""
    return [point for point in all_points_and_remarks(report) if point.kind in HEADINGS]


def all_points_and_remarks(report: Report, *, with_reviewed: bool = False) -> list[Point]:
    joined: dict[tuple[PointKind, str, str], list[Point]] = {}
    for task in report.tasks:
        for point in () if task.reviewed and not with_reviewed else points_and_remarks_of(task):
            is_shared = point.kind in _SHARED
            is_shared |= point.kind == "yours" and bool(task.waits_on)
            key = point.kind, point.text, "" if is_shared else task.item
            joined.setdefault(key, []).append(point)
    points = (
        same[0]._replace(tasks=tuple({p.tasks[0].item: p.tasks[0] for p in same}.values()))
        for same in joined.values()
    )
    return sorted(points, key=_rank)


def _rank(point: Point) -> tuple[int, int]:
    weakness = list(_WEAK.values()).index(point.text) if point.kind == "evidence" else 0
    return _KINDS.index(point.kind), weakness


def by_need(report: Report) -> list[TaskReport]:
    """Return the tasks, those that most need a look first."""

    def order(task: TaskReport) -> tuple[bool, list[tuple[int, int]], bool, bool, int]:
        ranks = sorted({_rank(point) for point in points_and_remarks_of(task)})
        has_code = bool(task.standing and task.standing.changes_code)
        size = sum(sum(counts) for counts in task.lines.values() if counts) if has_code else 0
        is_open = task.state == "open"
        return task.reviewed, [*ranks, (len(_KINDS), 0)], is_open, not has_code, -size

    return sorted(report.tasks, key=order)


def point_line(point: Point) -> str:
    """Return the point as plain text, with the tasks that it is about."""
    if len(point.tasks) > 1:
        return f"{point.labels}: {point.text}"
    return f"{one_line(point.tasks[0].name, 50)}: {point.text}"


def diffstat(task: TaskReport) -> str:
    files = len(task.committed.files) if task.committed else 0
    text = plural(files, "file")
    if not (counts := [each for each in task.lines.values() if each]):
        return text
    return f"{text}, +{sum(each[0] for each in counts):,} -{sum(each[1] for each in counts):,}"


def kept_warning(kept: ev.WorkKept) -> str:
    """Return what a person must know before they share kept work, or ""."""
    unfit = [f"{path} {why}" for path, why in kept.objections.items() if path not in kept.aside]
    if not (kept.ref and unfit):
        return ""
    return (
        f"The kept work holds what no commit may: {listing(unfit, 5)}. "
        "tui-loop never pushes it, but 'git push --mirror' would."
    )
