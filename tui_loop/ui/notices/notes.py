"""Which events are worth a notice, and in what words."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from tui_loop import errors
from tui_loop.config.channels import TOPICS, Topic
from tui_loop.engine import events as ev
from tui_loop.text import clean, duration, head, one_line
from tui_loop.ui.tally import Tally, job_line

Mood = Literal["info", "success", "warning", "failure"]  # apprise's, mildest first

_MOODS: dict[str, Mood] = {"info": "info", "warning": "warning", "error": "failure"}
_LONGEST = 1000


@dataclass(frozen=True, slots=True)
class Note:
    topics: tuple[Topic, ...]
    mood: Mood
    text: str
    is_question: bool = False


def note_for(event: ev.Event, tally: Tally, *, git_fault: bool = False) -> Note | None:
    """A check's output and a question's detail are left out: they may hold code or secrets."""
    match event:
        case ev.JobEnded(ending="done"):
            return Note(("done",), "success", job_line(event).text + _progress(tally, " · "))
        case ev.JobEnded(ending="failed"):
            text = f"{job_line(event).text}\n{one_line(event.reason, 300)}"
            return Note(("failed",), "failure", text.strip())
        case ev.Asked(question=question):
            text = f"You are needed: {one_line(f'{question.label} {question.title}', 300)}"
            return Note(("needed",), "warning", text, is_question=True)
        case ev.StateChanged(state="failed"):
            text = f"You are needed, to retry or skip: {one_line(event.detail, 300)}"
            return Note(("needed",), "warning", text)
        case ev.Notice(topic=topic) if topic in TOPICS:
            topics = tuple(each for each in TOPICS if each == topic)
            return Note(topics, _MOODS[event.level], head(clean(event.text), _LONGEST))
        case ev.RunEnded():
            return _last_note(event, tally, git_fault)
    return None


def _progress(tally: Tally, lead: str) -> str:
    return f"{lead}{tally.done:,} of {tally.total:,} done" if tally.total else ""


def _last_note(ended: ev.RunEnded, tally: Tally, git_fault: bool) -> Note:
    topics: list[Topic] = ["finished"]
    mood: Mood = "warning"
    if ended.code == errors.OK:
        word, mood = "finished", "success"
    elif ended.code >= errors.PAUSED:
        word = "stopped"
    else:
        word, mood = "failed", "failure"
    if ended.code in (errors.SETUP_FAULT, errors.PAUSED):
        topics.append("needed")
    if git_fault:
        topics.append("git")
    lines = [
        f"Run {word} after {duration(ended.seconds)}{_progress(tally, ', ')}.",
        one_line(ended.message.partition("\n")[0], _LONGEST).removesuffix(":"),
        f"UNCHECKED commits: {tally.unchecked:,}" if tally.unchecked else "",
        tally.cost(),
    ]
    return Note(tuple(topics), mood, "\n".join(filter(None, lines)))
