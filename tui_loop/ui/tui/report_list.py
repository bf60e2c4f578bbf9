"""The report screen's list of tasks, and the text that goes with each."""

from __future__ import annotations

from collections.abc import Iterator

from rich.text import Text

from tui_loop.text import both_ends, duration, one_line, plural
from tui_loop.ui.history import dollars
from tui_loop.ui.report.model import TaskReport
from tui_loop.ui.report.points import REMARKS, PointKind, diffstat, points_and_remarks_of, points_of
from tui_loop.ui.tui.paragraphs import MUTED, Paragraph, facts, plain, quoted, spread
from tui_loop.ui.tui.rows import Menu

_STATES = {
    "done": ("✓", "green"),
    "failed": ("✗", "red"),
    "blocked": ("✗", "red"),
    "undone": ("↶", "magenta"),
    "open": ("·", MUTED),
}
_OTHER_STATE = ("-", "yellow")
_FLAGS: dict[PointKind, str] = {
    "no_verdict": "no verdict",
    "yours": "yours",
    "doubt": "doubt",
    "tests": "tests",
    "excused": "excused",
    "denied": "denied",
}


class TaskList(Menu):
    tasks: list[TaskReport] = []

    @property
    def choices(self) -> int:
        return len(self.tasks)

    @property
    def selected(self) -> TaskReport | None:
        return self.tasks[self.cursor] if self.cursor < len(self.tasks) else None

    def row(self, index: int) -> Text:
        task = self.tasks[index]
        glyph, colour = _STATES.get(task.state, _OTHER_STATE)
        left = Text.assemble(
            (f"{glyph} ", colour),
            (f"{task.label} " if task.label else "", MUTED),
            (one_line(task.title, 200), MUTED if task.reviewed else ""),
        )
        kinds = dict.fromkeys(point.kind for point in points_of(task))
        flags = " ".join(_FLAGS[kind] for kind in kinds if kind in _FLAGS)
        word = (task.standing and task.standing.evidence) or task.state
        style = colour
        if task.standing:
            style = "green" if word == "proven" else MUTED
        right = Text.assemble(
            ("reviewed", "blue") if task.reviewed else (flags, "yellow"),
            (f" {word:>9}", "yellow" if word == "unchecked" else style),
        )
        if self.columns >= 70:
            right.append(f" {dollars(task.usage):>6}", MUTED)
        return spread(left, right, self.columns)


def about(task: TaskReport) -> Iterator[Paragraph]:
    """Return what is said of a task above its diff."""
    commit = task.committed
    yield Paragraph(one_line(task.title, 1000), "bold")
    yield Paragraph(
        facts(
            task.state,
            commit and commit.commit[:7],
            commit and commit.evidence,
            commit and diffstat(task),
            task.attempts > 1 and plural(task.attempts, "attempt"),
            task.seconds and duration(task.seconds),
            dollars(task.usage),
        ),
        MUTED,
    )
    for point in points_and_remarks_of(task):
        if point.kind in REMARKS:
            yield from plain(point.text, MUTED, "· ", MUTED)
            continue
        colour = "red" if point.kind == "failed" else "yellow"
        yield from plain(point.text, colour, "! ", colour)
        if point.kind == "failed":
            yield from quoted(both_ends(task.detail, 30))
    if task.kept and not commit:
        yield Paragraph(f"Its work is not committed. It is kept on {task.kept.ref}:", MUTED)
