"""Which events are worth a notice, and in what words."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from tui_loop import errors
from tui_loop.config.channels import TOPICS, Topic
from tui_loop.protocol import events as ev
from tui_loop.protocol.view import RunView
from tui_loop.secret_filter import mask
from tui_loop.text import clean, duration, head, listing, one_line
from tui_loop.ui.report.model import Report
from tui_loop.ui.report.points import all_points, headline, hint_for, point_line
from tui_loop.ui.summary import cost, doubt_lines, job_line, plan_report_of

NoticeType = Literal["info", "success", "warning", "failure"]  # apprise's, mildest first

_MOODS: dict[str, NoticeType] = {"info": "info", "warning": "warning", "error": "failure"}
_LONGEST = 1000
_MOST_POINTS = 8


@dataclass(frozen=True, slots=True)
class Note:
    topics: tuple[Topic, ...]
    mood: NoticeType
    text: str
    is_question: bool = False


class Notes:
    def __init__(self, view: RunView) -> None:
        self._view = view

    def __call__(self, event: ev.Event) -> Note | None:
        """Return the event's notice, if any.

        Output and details are left out: they may hold secrets.
        """
        match event:
            case ev.JobEnded():
                return self._job_note(event)
            case ev.Asked(question=question):
                text = f"You are needed: {one_line(f'{question.label} {question.title}', 300)}"
                return Note(("needed",), "warning", text, is_question=True)
            case ev.Notice(topic=topic) if topic in TOPICS:
                topics = tuple(each for each in TOPICS if each == topic)
                return Note(topics, _MOODS[event.level], head(clean(event.text), _LONGEST))
            case ev.RunEnded():
                return _last_note(event, self._view)
        return None

    def _job_note(self, job: ev.JobEnded) -> Note | None:
        view, line = self._view, job_line(job).text
        began = view.began.get(job.item)
        items = [view.items.get(each) for each in began.items] if began else []
        doubts = head("".join(f"\n{mask(doubt)}" for doubt in doubt_lines(job)), _LONGEST)
        if job.ending == "failed":
            reason = one_line(mask(job.reason), _LONGEST if job.blocked else 300)
            return Note(("failed",), "failure", f"{line}\n{reason}{doubts}".strip())
        if job.ending != "done":
            return None
        # A mode may mark its items only after their job has ended.
        unmarked = sum(view.is_leaf(item) and item.state != "done" for item in items if item)
        return Note(
            ("done",), "success", line + _progress(view.done + unmarked, view.total) + doubts
        )


def _progress(done: int, total: int) -> str:
    return f" · {done:,} of {total:,} done" if total else ""


def _leading_points(report: Report) -> list[str]:
    """Return the report's first line and its first points. A denied call is named, not quoted."""
    points, lines = all_points(report), [headline(report)]
    for point in points[:_MOST_POINTS]:
        call = point.call
        text = f"Denied: a {call.tool} call. {hint_for(call)}" if call else point.text
        lines.append(f"! {one_line(point_line(point._replace(text=mask(text))), 300)}")
    more = len(points) - _MOST_POINTS
    return lines + ([f"! {more:,} more: 'tui-loop report' shows all."] if more > 0 else [])


def _last_note(ended: ev.RunEnded, view: RunView) -> Note:
    topics: list[Topic] = ["finished"]
    mood: NoticeType = "warning"
    if ended.code == errors.OK:
        word, mood = "finished", "success"
    elif ended.code >= errors.PAUSED:
        word = "stopped"
    else:
        word, mood = "failed", "failure"
    if ended.code in (errors.SETUP_FAULT, errors.PAUSED):
        topics.append("needed")
    if ended.topic == "git":
        topics.append("git")
    report = plan_report_of(view)
    doubted = [job.label for job in view.jobs.values() if job.doubts]
    lines = [
        f"Run {word} after {duration(ended.seconds)}{_progress(view.done, view.total)}",
        *(_leading_points(report) if report else ()),
        one_line(ended.message.partition("\n")[0], _LONGEST).removesuffix(":"),
        f"Doubts were reported on: {listing(doubted)}" if doubted else "",
        f"UNCHECKED commits: {view.unchecked:,}" if view.unchecked else "",
        cost(view),
    ]
    return Note(tuple(topics), mood, "\n".join(filter(None, lines)))
