"""A task's entries in words: for the screen, for the Planner, and for a fresh session."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import UNSET

from tui_loop.modes.supervise.answers import ExecutorReport
from tui_loop.modes.supervise.task import OVER, CycleRecord, SupervisedTask
from tui_loop.protocol.activity import Usage
from tui_loop.protocol.events import Item, ItemState
from tui_loop.text import (
    clean,
    duration,
    fenced,
    first_line,
    head,
    last_lines,
    listing,
    one_line,
    plural,
    trim,
)

_NOUNS = {"cycle": "Instruction", "plan": "Plan", "question": "Question", "done": "Final report"}
_FILES_SHOWN = 60
_RECAP_ROOM = 60_000


def board(task: SupervisedTask) -> tuple[Item, ...]:
    return (heading(task), *map(item, task.entries))


def heading(task: SupervisedTask) -> Item:
    state: ItemState = "done" if task.step in OVER else "open"
    return Item("task", task.title, state=state, group=True, detail=clean(task.text))


def item(entry: CycleRecord, *, running: bool = False) -> Item:
    label = str(entry.number) if entry.kind == "cycle" and entry.state != "skipped" else ""
    tags: tuple[str, ...] = ("running",) if running else ()
    if entry.commit:
        tags += (entry.commit[:7],)
    return Item(entry.id, title(entry), label, entry.state, tags=tags, detail=clean(_detail(entry)))


def title(entry: CycleRecord) -> str:
    short_title = first_line(entry.text, 100)
    if entry.kind == "planning":
        return "The Planner decides"
    return short_title if entry.kind == "cycle" else f"{_NOUNS[entry.kind]}: {short_title}"


def _detail(entry: CycleRecord) -> str:
    failure = entry.failure and f"{entry.failure}.\n{_fenced(last_lines(entry.output, 15))}"
    return _sections(
        ("Your message", "\n\n".join(entry.heard)),
        (_NOUNS.get(entry.kind, ""), entry.text),
        ("Answer" if entry.kind == "question" else "Approval", entry.approval),
        (f"Report: {entry.report.status}", _report(entry.report)) if entry.report else ("", ""),
        ("Checks", _checks(entry)),
        ("Refused" if entry.kind == "done" else "Not committed", failure),
        ("Denied", _bullets(entry.denied)),
        ("Changed files", _files(entry)),
        ("Commit", entry.commit[:7]),
        ("Usage", _bullets(list(_turns(entry)))),
        ("The Planner's reasons", entry.reasoning),
        ("Before your edit", entry.proposed),
    )


def outcome(entry: CycleRecord, uncommitted: list[str]) -> str:
    """Describe a cycle for the Planner: what the Executor says, beside what the tool saw."""
    claimed = {file.path for file in entry.report.changed_files} if entry.report else set()
    unreported = [
        path
        for path in entry.files
        if entry.report and not any(c.endswith(path) or path.endswith(c) for c in claimed)
    ]
    seconds = sum(turn.seconds for turn in entry.turns if turn.role == "executor")
    if entry.failure:
        result = f"NOT committed. {entry.failure}.\n{_fenced(trim(entry.output, 6000))}"
    else:
        result = f"Committed as {entry.commit[:7]}." if entry.commit else "Nothing to commit."
    said = f"Status: {entry.report.status}\n\n{_report(entry.report)}" if entry.report else ""
    return f"# Cycle {entry.number} has ended\n\n" + _sections(
        ("The person edited your instruction to", entry.text if entry.proposed else ""),
        ("What the Executor says", said or f"It gave no report. {entry.fault}"),
        ("Observed by tui-loop: result", f"{result.strip()}\nThe turn took {duration(seconds)}."),
        ("Observed: checks", _checks(entry) or "None ran."),
        ("Observed: files changed in this cycle", _files(entry) or "None."),
        ("Observed: changed, and missing from the report", listing(unreported, 20)),
        ("Observed: denied calls", _bullets(entry.denied)),
        ("Observed: still in the tree, uncommitted", listing(uncommitted, 20)),
    )


def recap(task: SupervisedTask) -> str:
    """Return a summary of all before the current entry, for a session that has lost its memory."""
    return trim("\n\n".join(filter(None, map(_brief, task.entries[:-1]))), _RECAP_ROOM)


def _brief(entry: CycleRecord) -> str:
    name = f"Cycle {entry.number}" if entry.base else _NOUNS.get(entry.kind, "")
    lines = [f"The person said: {message}" for message in entry.heard]
    if name:
        limit = 8000 if entry.kind == "plan" else 1500
        lines.append(f"{name}: {head(entry.text, limit)}")
    facts = (
        ("The person", entry.approval),
        ("Report", entry.report.summary if entry.report else ""),
        ("Files", listing(list(entry.files))),
        ("Did not pass", entry.failure),
        ("Commit", entry.commit[:7]),
    )
    return "\n".join([*lines, *(f"  {key}: {value}" for key, value in facts if value)])


def cost_by_role(task: SupervisedTask) -> Iterator[str]:
    for role_session in (task.planner, task.executor):
        turns = [
            turn for entry in task.entries for turn in entry.turns if turn.role == role_session.role
        ]
        if turns:
            facts = [plural(len(turns), "turn"), *_spent(sum((t.usage for t in turns), Usage()))]
            yield f"{role_session.role.title()} ({role_session.choice}): {', '.join(facts)}"


def _turns(entry: CycleRecord) -> Iterator[str]:
    for turn in entry.turns:
        facts = [duration(turn.seconds), *_spent(turn.usage)]
        yield f"{turn.role.title()} ({turn.model}): {', '.join(facts)}"


def _spent(usage: Usage) -> Iterator[str]:
    if usage.tokens:
        yield f"{usage.tokens:,} tokens"
    if usage.cost is not None:
        yield f"${usage.cost:.2f}"


def _report(report: ExecutorReport) -> str:
    tests = report.tests
    counts = (("passed", tests.passed), ("failed", tests.failed))
    facts = [f"{count} {word}" for word, count in counts if count is not UNSET]
    claim = ", ".join(filter(None, ("ran" if tests.ran else "not run", *facts, tests.notes)))
    points = [f"Tests, by its own word: {claim}", *(f"Problem: {p}" for p in report.problems)]
    points += [f"{file.path}: {file.note}" for file in report.changed_files if file.note]
    if report.question:
        points.append(f"Question: {report.question}")
    return f"{report.summary}\n\n{_bullets(points)}\n{_fenced(report.evidence)}"


def _checks(entry: CycleRecord) -> str:
    return _bullets([f"{c.status}: `{one_line(c.command, 200)}` ({c.scope})" for c in entry.checks])


def _files(entry: CycleRecord) -> str:
    lines = [f"`{path}` {counts}" for path, counts in entry.files.items()]
    more = [f"and {len(lines) - _FILES_SHOWN:,} more"] if len(lines) > _FILES_SHOWN else []
    return _bullets([*lines[:_FILES_SHOWN], *more])


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _fenced(text: str) -> str:
    return f"\n{fenced(text.strip())}" if text.strip() else ""


def _sections(*sections: tuple[str, str]) -> str:
    return "\n\n".join(f"## {name}\n{text.strip()}" for name, text in sections if text.strip())
