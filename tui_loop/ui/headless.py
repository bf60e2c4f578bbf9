"""A run as lines on stdout, or as JSON lines."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TextIO

from tui_loop.protocol import events as ev
from tui_loop.protocol.filtering import filtered_line
from tui_loop.protocol.view import RunView
from tui_loop.secret_filter import mask
from tui_loop.text import both_ends, clean, duration, one_line
from tui_loop.ui.summary import Line, check_status, job_line, kept_lines, summary

_FAILURE_LINES = 20


class Printer:
    """Writes lines with no secret, in colour only on a terminal. A closed stream ends no run."""

    def __init__(self, stream: TextIO, *, is_for_questions: bool = False) -> None:
        """A person who answers at a terminal must see all that they approve, secrets included."""
        self._stream = stream
        self._is_filtered = not (is_for_questions and stream.isatty())
        self._console = None
        if stream.isatty():
            from rich.console import Console

            self._console = Console(file=stream, soft_wrap=True, highlight=False)

    def __call__(self, line: Line, prefix: str = "") -> None:
        line, prefix = Line(clean(line.text), line.style), clean(prefix)
        if self._is_filtered:
            line = Line(mask(line.text), line.style)
        with suppress(OSError):
            if self._console:
                from rich.text import Text

                self._console.print(Text.assemble((prefix, "dim"), (line.text, line.style)))
            else:
                self._stream.write(f"{prefix}{line.text}\n")
                self._stream.flush()


def print_json(event: ev.Event) -> None:
    with suppress(OSError):
        sys.stdout.buffer.write(filtered_line(event))
        sys.stdout.buffer.flush()


def print_ending(view: RunView, *, as_json: bool) -> int:
    """Print the summary and the closing message of a run that has ended. Return its exit code."""
    assert view.ended
    code, out = view.ended.code, Printer(sys.stdout)
    if not as_json and (lines := summary(view)):
        for line in (Line(""), Line("Summary", "bold"), *lines):
            out(line)
    style = {0: "bold green", 1: "bold red", 2: "bold red", 3: "bold red"}.get(code, "yellow")
    (Printer(sys.stderr) if as_json or code in (2, 3) else out)(Line(view.ended.message, style))
    return code


class Headless:
    def __init__(self, view: RunView, *, verbose: bool = False, quiet: bool = False) -> None:
        self._view = view
        self._verbose = verbose
        self._quiet = quiet
        self._print = Printer(sys.stdout)

    def __call__(self, event: ev.Event) -> None:
        for line in self._lines(event):
            if not self._quiet or line.style in ("red", "yellow"):
                prefix = self._prefix(event)
                for text in line.text.split("\n"):
                    self._print(Line(text, line.style), prefix)

    def _prefix(self, event: ev.Event) -> str:
        view, item = self._view, getattr(event, "item", "")
        job = view.running.get(item) or view.jobs.get(item)
        progress = f"{view.done}/{view.total}" if view.total else ""
        where = " · ".join(filter(None, (job.label, progress))) if job else ""
        where = f"[{where}] " if where else ""
        return f"{time.strftime('%H:%M:%S', time.localtime(event.time))} {where}"

    def _lines(self, event: ev.Event) -> Iterator[Line]:
        match event:
            case ev.Output(activity=activity):
                indent = "  " * (activity.depth + 1)
                if activity.kind == "tool":
                    yield Line(f"{indent}{activity.tool} {one_line(mask(activity.text), 160)}")
                elif self._verbose or activity.failed:
                    lines = mask(activity.text).split("\n")
                    yield from (Line(f"{indent}{text}", "dim") for text in lines)
            case ev.RunStarted():
                agent = f"{event.agent} {event.model or ''}".strip()
                using = f", with {agent}" if event.traits.starts_agent else ""
                yield Line(clean(f"{event.title} in {event.project}{using}"), "bold")
            case ev.Notice() if event.level != "info" or not event.summary:
                yield Line(event.text, {"warning": "yellow", "error": "red"}.get(event.level, ""))
            case ev.JobStarted():
                yield Line(f"▶ {one_line(event.title, 200)}", "bold")
            case ev.AttemptStarted() if event.number > 1:
                yield Line(f"Attempt {event.number} of {event.most}, {event.model or event.agent}")
            case ev.AttemptEnded(passed=False):
                yield Line(f"Attempt {event.number} failed: {clean(event.reason)}", "red")
                excerpt = both_ends(clean(event.detail), _FAILURE_LINES).splitlines()
                yield from (Line(f"  {text[:500]}", "dim") for text in excerpt)
            case ev.CheckEnded():
                facts = f"{event.scope}, {duration(event.seconds)}"
                status = check_status(event)
                text = f"  {status}: {one_line(event.command, 120)} ({facts})"
                yield Line(text, {"failed": "red", "excused": "yellow"}.get(status, "dim"))
            case ev.Decided() if event.by != "rule" or not event.allowed:
                verb, style = ("Approved", "") if event.allowed else ("Denied", "yellow")
                yield Line(f"{verb} ({event.by}): {event.tool} {event.subject}", style)
            case ev.Asked() if not os.isatty(0):  # at a terminal, the question itself follows
                yield Line(f"Waiting for an answer: {one_line(event.question.title)}", "yellow")
            case ev.CheckStarted() if self._verbose:
                yield Line(f"  running: {one_line(event.command, 120)}", "dim")
            case ev.WorkKept():
                yield from kept_lines(event, brief=True)
            case ev.JobEnded():
                yield job_line(event)
            case ev.StateChanged(state="paused"):
                yield Line("Paused.", "yellow")
