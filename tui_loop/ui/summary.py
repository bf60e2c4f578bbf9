"""The summary of a run, as lines."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import get_args

from tui_loop.protocol import events as ev
from tui_loop.protocol.activity import Usage
from tui_loop.protocol.view import RunView
from tui_loop.secret_filter import mask
from tui_loop.text import both_ends, clean, duration, one_line, plural, unbroken
from tui_loop.ui.report.model import Report, report_of
from tui_loop.ui.report.points import Point, all_points, headline, kept_warning, point_line

_MOST_LISTED = 30
_NEVER_CUT = ("no_verdict", "failed", "doubt", "tests")
_MOST_POINTS = 12


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    style: str = ""  # a Rich style


def cost(view: RunView, usage: Usage | None = None) -> str:
    """Return the tokens and dollars spent, with a note if nobody is billed those dollars."""
    usage = usage or view.usage
    if not usage.tokens and not usage.cost:
        return ""
    text = f"{usage.tokens:,} tokens"
    if usage.cost is None:
        return text
    return f"{text}, ${usage.cost:.2f}{'' if view.is_billed else ' (API-price equivalent)'}"


def summary(view: RunView) -> list[Line]:
    """Return the summary's lines, without the closing message of `view.ended`."""
    report = plan_report_of(view)
    points = all_points(report) if report else []
    shown = _worth_showing(points)
    lines = [Line(headline(report), "bold"), *_point_lines(shown)] if report else []
    if cut := len(points) - len(shown):
        lines.append(Line(f"! {cut:,} more: 'tui-loop report' shows all."))
    lines += [*_job_lines(view, brief=bool(report)), *_kept_lines(view)]
    if not view.traits.is_open_ended and (remaining := view.remaining):
        upcoming = next((item for item in remaining if _can_start(view, item)), None)
        text = f"Remaining: {len(remaining):,} of {view.total:,}"
        if view.failed:
            text += f", {view.failed:,} failed"
        if upcoming:
            text += f". Next: {upcoming.label} {one_line(upcoming.title, 60)}"
        lines.append(Line(text))
    if view.evidence.total() > 1:
        counts = (f"{n:,} {word}" for word in get_args(ev.Evidence) if (n := view.evidence[word]))
        lines.append(Line(f"Evidence: {', '.join(counts)}"))
    if view.unchecked:
        text = f"UNCHECKED: {plural(view.unchecked, 'commit')} passed no check."
        lines.append(Line(text, "bold yellow"))
    lines += _remark_lines(view, shown)
    if judged := [turn for turn in view.turns if turn.role == "judge"]:
        seconds, usage = (
            sum(turn.seconds for turn in judged),
            sum((t.usage for t in judged), Usage()),
        )
        facts = (plural(len(judged), "session"), duration(seconds), cost(view, usage))
        lines.append(Line(f"Judge: {', '.join(filter(None, facts))}"))
    if view.ended and view.jobs:
        spent = ", ".join(filter(None, (duration(view.ended.seconds), cost(view))))
        lines.append(Line(f"Total: {spent}"))
    return lines


def _can_start(view: RunView, item: ev.Item) -> bool:
    parent = view.items.get(item.parent)
    has_failed_parent = parent is not None and parent.state == "failed"
    return item.state == "open" and not (item.held_back or item.is_criterion or has_failed_parent)


def plan_report_of(view: RunView) -> Report | None:
    """Return the report on this run, if it has worked on a plan."""
    return report_of(view) if view.traits.ends_with_report and view.jobs else None


def _worth_showing(points: list[Point]) -> list[Point]:
    """Return the first points. This run's own failures, doubts and verdicts are never cut."""
    shown, room = [], _MOST_POINTS
    for point in points:
        has_run = point.tasks[0].seconds > 0
        if (has_run and point.kind in _NEVER_CUT) or (room := room - 1) >= 0:
            shown.append(point)
    return shown


def _point_lines(points: list[Point]) -> list[Line]:
    lines = []
    for point in points:
        style = "red" if point.kind == "failed" else "yellow"
        lines.append(Line(f"! {clean(point_line(point))}", style))
        if point.kind == "failed":
            lines += _excerpt(point.tasks[0].detail)
    return lines


def _remark_lines(view: RunView, shown: list[Point]) -> list[Line]:
    """Return the notices that the summary repeats, without those that a shown point has told."""
    named = {name for point in shown for name in point.names}
    return [
        Line(notice.text, "" if notice.level == "info" else "yellow")
        for notice in view.remarks.values()
        if not (notice.names and named.issuperset(notice.names))
    ]


def _excerpt(detail: str) -> list[Line]:
    lines = both_ends(mask(clean(detail)), 8).splitlines()
    return [Line(f"    {line[:300]}", "dim") for line in lines]


def _job_lines(view: RunView, *, brief: bool) -> list[Line]:
    """Return a line for each job. Unless `brief`, its failure and its doubts follow it."""
    jobs = list(view.jobs.values())
    if len(jobs) > _MOST_LISTED:  # the audit's readers make room for the tasks
        jobs = [j for j in jobs if j.commit or not (_is_plain(j) and _is_audits(j))]
    hidden = [job for job in jobs if _is_plain(job)][:-_MOST_LISTED]
    lines = [Line(f"✓ {plural(len(hidden), 'earlier task')}", "green")] if hidden else []
    for job in (
        jobs if not hidden else [j for j in jobs if j.time > hidden[-1].time or not _is_plain(j)]
    ):
        lines.append(job_line(job))
        if brief:
            continue
        if job.ending == "failed":
            lines += [Line(f"    {clean(job.reason)}", "red"), *_excerpt(job.detail)]
        lines += (Line(f"    {line}", "yellow") for line in doubt_lines(job))
    return lines


def _is_audits(job: ev.JobEnded) -> bool:
    return job.item.startswith(ev.AUDIT_ITEMS)


def _is_plain(job: ev.JobEnded) -> bool:
    return job.ending == "done" and not job.doubts


def doubt_lines(job: ev.JobEnded) -> list[str]:
    return [f"Doubt: {clean(doubt)}" for doubt in job.doubts]


def _kept_lines(view: RunView) -> list[Line]:
    """List all kept work, even of a task that passed later: it may hold the person's edits."""
    latest = {kept.item: kept for kept in view.kept if kept.ref}
    passed = {job.item for job in view.jobs.values() if job.ending == "done"}
    told = dict.fromkeys(
        tuple(kept_lines(kept, redo=kept is latest.get(kept.item), has_passed=kept.item in passed))
        for kept in view.kept
    )
    return [line for lines in told for line in lines]


def question_lines(question: ev.Question) -> list[Line]:
    """Return an open question in full, with the commands that answer it."""
    lines = [Line(f"Waiting for you: {f'{question.label} {question.title}'.strip()}", "bold cyan")]
    lines += (Line(f"    {text}") for text in mask(question.detail).splitlines())
    if question.why:
        lines.append(Line(f"  Why: {question.why}", "dim"))
    lines.append(Line(f"  To answer: tui-loop answer OPTION --question {question.id}"))
    for option in question.options:
        usage = f"{option.id}{' TEXT' if option.text else ''}"
        is_due = question.deadline and option.id == question.default
        left = duration(max((question.deadline or 0) - time.time(), 0))
        text = f"    {option.key}  {usage:<16} {option.label}"
        lines.append(Line(text + (f" (taken in {left})" if is_due else ""), "cyan"))
    return lines


def job_line(job: ev.JobEnded) -> Line:
    glyph, style = {"done": ("✓", "green"), "failed": ("✗", "red")}.get(job.ending, ("-", "yellow"))
    facts = [duration(job.seconds)]
    if job.attempts > 1:
        facts.append(plural(job.attempts, "attempt"))
    if job.commit:
        facts.append(job.commit[:7])
    if job.evidence:
        facts.append(job.evidence)
    if job.ending != "done":
        facts.append("blocked" if job.blocked else job.ending)
    name = f"{job.label} {one_line(job.title, 70)}".lstrip()
    return Line(f"{glyph} {name} ({', '.join(facts)})", style)


def check_status(check: ev.CheckEnded) -> str:
    """Return the word for how a check ended. On the old code, a failure is what is hoped for."""
    if check.scope == ev.OLD_CODE and check.status == "failed":
        return "fails without the change"
    return "excused" if check.excused else check.status


def kept_lines(
    kept: ev.WorkKept, *, brief: bool = False, redo: bool = True, has_passed: bool = False
) -> list[Line]:
    """Return the lines on kept work. With `has_passed`, its task was done after all."""
    lines = []
    if kept.ref:
        files = plural(len(kept.paths), "file")
        what = f"An earlier draft of {files} is" if has_passed else f"{files} not committed, but"
        lines.append(Line(f"{what} kept on {kept.ref}"))
        if warning := kept_warning(kept):
            lines.append(Line(f"  {clean(warning)}", "yellow"))
        if not brief:
            lines += (Line(f"    {clean(unbroken(path))}", "dim") for path in kept.paths)
            if redo and kept.redo and not has_passed:
                lines.append(Line(f"  To go on from there: {kept.redo}"))
            how = "To replace the finished work with it" if has_passed else "To get them back"
            lines.append(Line(f"  {how}: {kept.hint}"))
    for path, where in kept.aside.items():
        subject = path
        if why := kept.objections.get(path):
            subject = f"{path} {why}, so it"
        lines.append(Line(clean(unbroken(f"{subject} was moved aside to {where}"))))
    return lines
