"""A run's totals, added up from its events, and the summary that is made of them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from tui_loop.agents.base import Usage
from tui_loop.protocol import events as ev
from tui_loop.text import clean, duration, last_lines, one_line, plural

_MOST_LISTED = 30


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    style: str = ""  # a Rich style


class Tally:
    def __init__(self) -> None:
        self.started: ev.RunStarted | None = None
        self.ended: ev.RunEnded | None = None
        self.items: dict[str, ev.Item] = {}
        self.running: dict[str, ev.JobStarted] = {}
        self.jobs: dict[str, ev.JobEnded] = {}
        self.usage = Usage()
        self.kept: list[ev.WorkKept] = []
        self.remarks: dict[str, ev.Notice] = {}
        self.unchecked = 0
        self._leaves: Counter[str] = Counter()  # how many are in each state
        self.pace = 0.0  # the mean seconds that a finished item took
        self._finished = 0
        self._parents: set[str] = set()

    def __call__(self, event: ev.Event) -> None:
        match event:
            case ev.Output():
                pass
            case ev.RunStarted():
                self.started = event
            case ev.RunEnded():
                self.ended = event
            case ev.Board(items=items):
                self.items = {item.id: item for item in items}
                self._recount()
            case ev.ItemsChanged(items=items):
                self._change(items)
            case ev.JobStarted(item=item):
                self.running[item] = event
            case ev.JobEnded(item=item):
                started = self.running.pop(item, None)
                if started and event.ending == "done":
                    spent = self.pace * self._finished + event.seconds
                    self._finished += len(started.items) or 1
                    self.pace = spent / self._finished
                self.jobs.pop(item, None)
                self.jobs[item] = event
            case ev.SessionEnded(usage=usage):
                self.usage += usage
            case ev.WorkKept():
                self.kept.append(event)
            case ev.Committed(checked=checked, files=files):
                self.unchecked += bool(files) and not checked
            case ev.Notice(summary=True, text=text):
                self.remarks[text] = event

    @property
    def total(self) -> int:
        return self._leaves.total()

    @property
    def done(self) -> int:
        return self._leaves["done"]

    @property
    def open(self) -> int:
        return self._leaves["open"]

    @property
    def failed(self) -> int:
        return self._leaves["failed"]

    def is_leaf(self, item: ev.Item) -> bool:
        return not item.group and item.id not in self._parents and item.state != "skipped"

    def _recount(self) -> None:
        self._parents = {item.parent for item in self.items.values()}
        self._leaves = Counter(item.state for item in self.items.values() if self.is_leaf(item))

    def _change(self, items: tuple[ev.Item, ...]) -> None:
        reshaped = False
        for item in items:
            old, self.items[item.id] = self.items.get(item.id), item
            if old is None or old.parent != item.parent or "skipped" in (old.state, item.state):
                reshaped = True
            elif self.is_leaf(item):
                self._leaves[old.state] -= 1
                self._leaves[item.state] += 1
        if reshaped:
            self._recount()

    @property
    def remaining(self) -> list[ev.Item]:
        return [item for item in self.items.values() if self.is_leaf(item) and item.state != "done"]

    @property
    def is_open_ended(self) -> bool:
        """A supervised task's items are its past: a failed cycle is not work that remains."""
        return self.started is not None and self.started.mode == "supervise"

    def cost(self) -> str:
        """Tokens and dollars. On a subscription nobody is billed those dollars, so it says so."""
        usage = self.usage
        if not usage.tokens and not usage.cost:
            return ""
        text = f"{usage.tokens:,} tokens"
        if usage.cost is None:
            return text
        billed = self.started is not None and self.started.billing != "subscription"
        return f"{text}, ${usage.cost:.2f}{'' if billed else ' (API-price equivalent)'}"

    def summary(self) -> list[Line]:
        """Everything but the last word, which is the message of `ended`."""
        lines = [*self._job_lines(), *self._kept_lines()]
        if not self.is_open_ended and (remaining := self.remaining):
            failed = sum(item.state == "failed" for item in remaining)
            upcoming = next((item for item in remaining if item.state == "open"), None)
            text = f"Remaining: {len(remaining):,} of {self.total:,}"
            text += f", {failed:,} failed" if failed else ""
            text += f". Next: {upcoming.label} {one_line(upcoming.title, 60)}" if upcoming else ""
            lines.append(Line(text))
        if self.unchecked:
            text = f"UNCHECKED: {plural(self.unchecked, 'commit')} passed no check."
            lines.append(Line(text, "bold yellow"))
        for notice in self.remarks.values():
            lines.append(Line(notice.text, "" if notice.level == "info" else "yellow"))
        if self.ended and self.jobs:
            spent = ", ".join(filter(None, (duration(self.ended.seconds), self.cost())))
            lines.append(Line(f"Total: {spent}"))
        return lines

    def _job_lines(self) -> list[Line]:
        jobs = list(self.jobs.values())
        hidden = [job for job in jobs if job.ending == "done"][:-_MOST_LISTED]
        lines = [Line(f"✓ {plural(len(hidden), 'earlier task')}", "green")] if hidden else []
        for job in (
            jobs
            if not hidden
            else [j for j in jobs if j.time > hidden[-1].time or j.ending != "done"]
        ):
            lines.append(job_line(job))
            if job.ending == "failed":
                lines.append(Line(f"    {clean(job.reason)}", "red"))
                tail = last_lines(clean(job.detail), 8).splitlines()
                lines += (Line(f"    {line[:300]}", "dim") for line in tail)
        return lines

    def _kept_lines(self) -> list[Line]:
        """In full even if the task passed later: the person's own edits may be among the paths."""
        told = dict.fromkeys(tuple(kept_lines(kept)) for kept in self.kept)
        return [line for lines in told for line in lines]


def job_line(job: ev.JobEnded) -> Line:
    glyph, style = {"done": ("✓", "green"), "failed": ("✗", "red")}.get(job.ending, ("-", "yellow"))
    facts = [duration(job.seconds)]
    facts += [plural(job.attempts, "attempt")] if job.attempts > 1 else []
    facts += [job.commit[:7]] if job.commit else []
    facts += [job.ending] if job.ending != "done" else []
    return Line(f"{glyph} {job.label} {one_line(job.title, 70)} ({', '.join(facts)})", style)


def kept_lines(kept: ev.WorkKept, *, brief: bool = False) -> list[Line]:
    lines = []
    if kept.ref:
        lines.append(Line(f"{plural(len(kept.paths), 'file')} reverted, and kept on {kept.ref}"))
        if not brief:
            lines += (Line(f"    {clean(path)}", "dim") for path in kept.paths)
            lines.append(Line(f"  To get them back: {kept.cure}"))
    for path, where in kept.aside.items():
        lines.append(Line(f"{clean(path)} was moved aside to {clean(where)}"))
    return lines
