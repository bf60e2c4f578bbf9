"""A run as a Markdown report, made from its events."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress

from tui_loop.protocol import events as ev
from tui_loop.protocol.activity import Usage
from tui_loop.protocol.filtering import without_secrets
from tui_loop.protocol.view import RunView
from tui_loop.records import record
from tui_loop.records.rows import Row
from tui_loop.text import clean, duration, one_line
from tui_loop.ui.history import dollars, when
from tui_loop.ui.markdown import IN_A_FILE, Form, code_span


def _events(row: Row) -> Iterator[ev.Event]:
    for folder in row.folders:
        with suppress(OSError):
            # A run knew only the secrets of its own time.
            yield from map(without_secrets, record.read_events(folder, [ev.Output, ev.CheckOutput]))


def report(row: Row, form: Form = IN_A_FILE) -> str:
    view, info = RunView(_events(row)), row.info
    kept = [f"Uncommitted work is kept on {code_span(each.ref)}." for each in view.kept if each.ref]
    facts = {
        "Run": row.id,
        "Mode": info.mode,
        "Project": info.project,
        "Branch": info.branch,
        "Status": row.status,
        "Last started": when(info.started),
        "Time": duration(view.seconds) if view.seconds else "",
    }
    records = (f"- {code_span(str(folder))}" for folder in row.folders)
    parts = [
        f"# {form.escaped(one_line(row.title, 200))}",
        "\n".join(f"- {name}: {form.escaped(value)}" for name, value in facts.items() if value),
        form.escaped_lines(row.closing_message),
        *_work(view, form),
        *_doubts(view, form),
        *_costs(view, form),
        *(_timeline(view, form) if info.traits.is_open_ended else ()),
        *_section("Notes", "\n\n".join([*map(form.escaped_lines, view.remarks), *kept])),
        *_section("Every prompt and raw output", "\n".join(records)),
    ]
    return clean("\n\n".join(filter(None, parts))) + "\n"


def _section(title: str, body: str) -> Iterator[str]:
    if body:
        yield f"## {title}"
        yield body


def _work(view: RunView, form: Form) -> Iterator[str]:
    rows = [
        (
            f"{job.label} {job.title}",
            job.ending,
            duration(job.seconds),
            (job.commit or "")[:7],
        )
        for job in view.jobs.values()
    ]
    # In a cell, a reason would make the table wider than a terminal.
    reasons = "\n".join(
        "- " + form.escaped(f"{job.label} {job.ending}: {one_line(job.reason, 400)}")
        for job in view.jobs.values()
        if job.reason
    )
    work = form.table(("Task", "Result", "Time", "Commit"), rows)
    return _section("Work", f"{work}\n\n{reasons}".strip())


def _doubts(view: RunView, form: Form) -> Iterator[str]:
    lines = []
    for job in view.jobs.values():
        name = job.label or one_line(job.title, 60)
        lines += ["- " + form.escaped(f"{name}: {doubt}") for doubt in job.doubts]
    return _section("Doubts", "\n".join(lines))


def _costs(view: RunView, form: Form) -> Iterator[str]:
    ways: dict[str, Callable[[ev.SessionEnded], str]] = {
        "task": lambda session: view.name_of(session.item) or session.item or session.role,
        "model": lambda session: f"{session.agent} {session.model or ''}",
        "role": lambda session: session.role,
    }
    for way, name_of in ways.items() if view.turns else ():
        groups: dict[str, list[ev.SessionEnded]] = defaultdict(list)
        for session in view.turns:
            groups[name_of(session)].append(session)
        rows = [_cost(*group) for group in (*groups.items(), ("Total", view.turns))]
        yield from _section(
            f"Cost by {way}", form.table((way.title(), "Turns", "Tokens", "Cost"), rows)
        )
    if any(session.usage.cost is None for session in view.turns):
        yield "Some turns reported no cost, and the dollars leave those out."
    if not view.is_billed and any(session.usage.cost for session in view.turns):
        yield "Dollars are the API-price equivalent: a subscription is not billed for them."


def _cost(name: str, sessions: list[ev.SessionEnded]) -> tuple[str, ...]:
    usage = sum((session.usage for session in sessions), Usage())
    return name, str(len(sessions)), f"{usage.tokens:,}", dollars(usage) or "-"


def _timeline(view: RunView, form: Form) -> Iterator[str]:
    for item in view.items.values():
        name = f"Cycle {item.label}: " if item.label else ""
        heading = "The task" if item.group else f"{name}{item.title} ({item.state})"
        yield from _section(form.escaped(heading), form.nested(item.detail))
