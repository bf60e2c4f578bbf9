"""What happened to one work item, or to the whole run, in the form that the panes show."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from rich.text import Text

from tui_loop.protocol import events as ev
from tui_loop.protocol.activity import Activity
from tui_loop.text import both_ends, clean, duration, one_line, plural
from tui_loop.ui.summary import check_status, kept_lines
from tui_loop.ui.tui.paragraphs import (
    BLANK,
    MUTED,
    Paragraph,
    emphasised,
    facts,
    lines_of,
    plain,
    quoted,
)

KEPT = 4000  # paragraphs; the log on disk has them all
CHECK_LOOKS = {
    "passed": ("✓", "green"),
    "failed": ("✗", "red"),
    "empty": ("!", "yellow"),
    "excused": ("!", "yellow"),
    "fails without the change": ("◆", "cyan"),
    "stopped": ("■", "yellow"),
    "waiting": ("○", MUTED),
}
_LEVELS = {"info": ("· ", MUTED), "warning": ("! ", "yellow"), "error": ("✗ ", "red")}
_COUNTS = re.compile(r" (\+\d+)(?: (-\d+))?$")
_FAILURE_LINES = 8
_LIVE_OUTPUT_KEPT = 16_000


@dataclass(slots=True)
class ShownCheck:
    command: str
    scope: str
    began: float
    status: str = "running"
    seconds: float = 0
    output: str = ""
    failed_tests: tuple[str, ...] = ()


class ItemHistory:
    def __init__(self) -> None:
        self.paragraphs: list[Paragraph] = []
        self.dropped = 0
        self.checks: dict[str, ShownCheck] = {}
        self.checked = ("", 0)  # the item and the attempt that the checks are of
        self._outdated = False  # a retry counts its attempts from 1 again
        self.failure: ShownCheck | None = (
            None  # the latest, which outlives the next attempt's checks
        )
        self.attempts: list[ev.AttemptEnded] = []
        self.session: ev.SessionStarted | None = None
        self.logs: list[str] = []
        self.commit: ev.Committed | None = None
        self.kept: ev.WorkKept | None = None

    def add(self, paragraphs: Iterable[Paragraph]) -> None:
        self.paragraphs += paragraphs
        if (extra := len(self.paragraphs) - KEPT) > KEPT // 4:
            del self.paragraphs[:extra]
            self.dropped += extra

    def note(self, event: ev.Event, attempt: int) -> None:
        match event:
            case ev.SessionStarted():
                self.session, self.logs = event, [*self.logs[-19:], event.log]
            case ev.AttemptStarted():
                self._outdated |= event.item == self.checked[0]
            case ev.AttemptEnded():
                self.attempts = [*self.attempts[-19:], event]
            case ev.Committed():
                self.commit = event
            case ev.WorkKept(ref=str()):
                self.kept = event
            case ev.CheckStarted():
                # A worktree is set up between an attempt's checks, and starts no new round of them.
                is_setup = event.scope == "setup" and not event.item
                if not is_setup and (self._outdated or self.checked != (event.item, attempt)):
                    self.checked, self._outdated = (event.item, attempt), False
                    self.checks = {
                        name: ShownCheck(name, "", event.time, "waiting")
                        for name, check in self.checks.items()
                        if check.scope in ("start", "targeted", "full", "")
                    }
                self.checks[event.name] = ShownCheck(event.command, event.scope, event.time)
            case ev.CheckOutput() if event.name in self.checks:
                check = self.checks[event.name]
                output = (check.output + event.text)[-_LIVE_OUTPUT_KEPT:]
                self.checks[event.name] = replace(check, output=output)
            case ev.CheckEnded():
                self.checks[event.name] = check = ShownCheck(
                    command=event.command,
                    scope=event.scope,
                    began=0,
                    status=check_status(event),
                    seconds=event.seconds,
                    output=event.output,
                    failed_tests=event.failed_tests,
                )
                if check.status == "failed":
                    self.failure = check


def paragraphs_of(event: ev.Event) -> Iterator[Paragraph]:
    """Yield the paragraphs that the Session pane shows for an event."""
    match event:
        case ev.Output():
            yield from activity(event.activity)
        case ev.Notice():
            lead, style = _LEVELS[event.level]
            yield from plain(event.text, style, lead, style)
        case ev.AttemptStarted() if event.number > 1:
            yield BLANK
            text = facts(f"Attempt {event.number} of {event.most}", event.model or event.agent)
            yield from plain(text, "bold yellow", "↻ ", "yellow")
        case ev.SessionStarted() if event.role != "worker":
            yield from plain(
                facts(event.role, event.agent, event.model), "magenta", "◇ ", "magenta"
            )
        case ev.CheckEnded():
            glyph, style = CHECK_LOOKS[check_status(event)]
            rest = facts(check_status(event), event.scope, duration(event.seconds))
            line = Text.assemble(one_line(event.command, 200), "  ", (rest, MUTED))
            yield Paragraph(line, "", f"{glyph} ", style)
        case ev.AttemptEnded(passed=False):
            yield from plain(f"Attempt {event.number} failed: {event.reason}", "red", "✗ ", "red")
            excerpt = lines_of(both_ends(event.detail, _FAILURE_LINES))
            yield from quoted("\n".join(line[:400] for line in excerpt), MUTED, "red")
        case ev.Decided() if event.by != "rule" or not event.allowed:
            verb, style = ("approved", "green") if event.allowed else ("denied", "yellow")
            yield from plain(f"{verb} ({event.by})", style, "  └ ")
        case ev.WorkKept():
            for each in kept_lines(event):
                yield from plain(each.text, MUTED, "  ")
        case ev.Committed():
            word = event.evidence or ("" if event.checked else "unchecked")
            rest = facts(plural(len(event.files), "file"), word)
            rest = rest if event.files or event.evidence else one_line(event.subject, 200)
            line = Text.assemble("Committed ", (event.commit[:7], "bold"), "  ", (rest, MUTED))
            style = "green" if event.checked or not event.files else "yellow"
            yield Paragraph(line, style, "✓ ", style)
        case ev.JobEnded() if not event.commit:
            looks = {"done": ("✓ ", "green"), "failed": ("✗ ", "red")}
            lead, style = looks.get(event.ending, ("■ ", "yellow"))
            text = f"{event.label} {event.ending} after {duration(event.seconds)}".strip()
            yield from plain(text, f"bold {style}", lead, style)


def heading(label: str, title: str) -> Paragraph:
    text = Text.assemble((f"{clean(label)} " if label else "", "blue"), one_line(title, 2000))
    return Paragraph(text, "bold", "▌ ", "blue")


def _outline(value: object, lead: str = "") -> Iterator[str]:
    """Yield data as indented `name: value` lines."""
    under = " " * len(lead)
    if isinstance(value, dict) and value:
        for key, each in value.items():
            name, lead = f"{lead}{one_line(key).replace('_', ' ')}:", under
            if isinstance(each, dict | list) and each:
                yield name
                yield from _outline(each, under + "  ")
            else:
                yield from _outline(each, name + " ")
    elif isinstance(value, list) and value:
        for each in value:
            yield from _outline(each, lead + "- ")
            lead = under
    elif isinstance(value, bool):
        yield lead + ("yes" if value else "no")
    else:
        yield f"{lead}{'none' if value in (None, [], {}) else value}"


def _in_words(said: str) -> str:
    """Return a message that is all JSON as an outline. Codex and custom agents give verdicts so."""
    if said.startswith(('{"', "{\n")):
        with suppress(ValueError, RecursionError):
            return "\n".join(_outline(json.loads(said)))
    return said


def activity(done: Activity) -> Iterator[Paragraph]:
    indent = "  ┆ " * done.depth
    lines = lines_of(_in_words(done.text) if done.kind == "say" else done.text)
    if done.kind == "say":
        for line in lines:
            yield Paragraph(emphasised(line), "", indent + "  ")
    elif done.kind == "tool":
        text = Text.assemble((one_line(done.tool), "bold"), " ", (lines[0], "cyan"))
        if done.tool != "Bash" and (counts := _COUNTS.search(text.plain)):
            text.stylize("green", *counts.span(1))
            if counts[2]:
                text.stylize("red", *counts.span(2))
        yield Paragraph(text, "", indent + "● ", "red" if done.failed else "blue")
        for line in lines[1:4]:
            yield Paragraph(line, "cyan", indent + "    ")
        if len(lines) > 4:
            yield Paragraph(f"… {plural(len(lines) - 4, 'more line')}", MUTED, indent + "    ")
    elif done.kind == "note":
        yield from plain(done.text, MUTED, indent + "· ")
    elif done.failed or done.text != "done":
        yield from plain(done.text, "red" if done.failed else MUTED, indent + "  └ ")
