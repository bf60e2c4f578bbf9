"""The report as Markdown, and as JSON."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Callable, Iterator

from tui_loop.secret_filter import mask
from tui_loop.text import both_ends, clean, one_line
from tui_loop.ui import markdown
from tui_loop.ui.report.model import Report, TaskReport
from tui_loop.ui.report.points import (
    HEADINGS,
    REMARKS,
    Point,
    PointKind,
    all_points_and_remarks,
    by_need,
    diffstat,
    headline,
    hint_for,
    kept_warning,
    points_of,
)

_LONGEST_PUBLIC = 60_000  # GitHub takes 65,536 characters in a pull request
_CUT = "The rest does not fit here. `tui-loop report` shows all of it."


def as_markdown(report: Report, *, public: bool = False) -> str:
    """Return the report as Markdown.

    Secrets are masked before the text is escaped. A `public` one is for a pull request. It has no
    output of checks, it mentions nobody, it closes no issue, and it fits GitHub's limit.
    """

    def screened(text: str) -> str:
        return markdown.without_references(mask(text)) if public else mask(text)

    parts = [headline(report)]
    if report.closing_message and not public:
        parts.append(markdown.escaped(screened(report.closing_message)))
    points = all_points_and_remarks(report, with_reviewed=public)  # the marks are one person's
    if public:
        points = [point for point in points if point.kind != "screenshot"]  # on this machine

    def sections(headings: dict[PointKind, str]) -> Iterator[str]:
        for kind, heading in headings.items():
            if bullets := [_bullet(each, screened, public) for each in points if each.kind == kind]:
                yield from (f"### {heading}", "\n".join(bullets))

    needs, remarks = list(sections(HEADINGS)), list(sections(REMARKS))
    if needs:
        parts += ["## Needs you", *needs]
    elif public or not report.run_needs_a_look:
        parts.append("No task needs a look.")
    if remarks:
        parts += ["## Good to know", *remarks]
    if rows := [[screened(cell) for cell in _row(task)] for task in report.commits]:
        parts += [
            "## Commits",
            markdown.table(("Commit", "Task", "Evidence", "Change", "Cost"), rows),
        ]
    text = "\n\n".join(parts) + "\n"
    if public and len(text) > _LONGEST_PUBLIC:
        return text[:_LONGEST_PUBLIC].rpartition("\n")[0] + f"\n\n{_CUT}\n"
    return text


def _bullet(point: Point, screened: Callable[[str], str], public: bool) -> str:
    task = point.tasks[0]
    who = one_line(task.name, 120) if len(point.tasks) == 1 else point.labels
    said = markdown.escaped(screened(one_line(point.text, 2000)))
    if (call := point.call) and mask(point.text) == point.text:
        rules = ", ".join(markdown.code_span(json.dumps(rule)) for rule in call.rules)
        hint = hint_for(call, rules) if rules else markdown.escaped(screened(hint_for(call)))
        said = f"{markdown.code_span(f'{call.tool} {call.subject}')}. {hint}"
    more = () if public or point.kind != "failed" else _after_a_failure(task)
    lines = [f"- **{markdown.escaped(screened(who))}**: {said}"]
    return "\n".join([*lines, *(textwrap.indent(each, "  ") for each in more)])


def _after_a_failure(task: TaskReport) -> Iterator[str]:
    if excerpt := both_ends(mask(clean(task.detail)), 8).splitlines():
        yield markdown.code_block("\n".join(line[:300] for line in excerpt))
    if task.kept and task.kept.redo and task.in_plan:
        yield f"- To go on from its kept work: {markdown.code_span(task.kept.redo)}"
    if task.kept and (warning := kept_warning(task.kept)):
        yield f"- {markdown.escaped(mask(warning))}"
    if task.can_be_accepted:
        yield f"- To overrule the judge: {markdown.code_span(f'tui-loop accept {task.label}')}"


def _row(task: TaskReport) -> tuple[str, ...]:
    assert task.committed
    mark = ""
    if task.state == "undone":
        mark = " (undone)"
    elif task.reviewed:
        mark = " (reviewed)"
    if task.waits_on:
        mark += " (not landed yet)"
    cost = "" if task.usage.cost is None else f"${task.usage.cost:.2f}"
    evidence = task.committed.evidence or ("checked" if task.committed.checked else "unchecked")
    return task.committed.commit[:7], one_line(task.name) + mark, evidence, diffstat(task), cost


def as_json(report: Report) -> dict[str, object]:
    return {"tasks": [_task_json(task) for task in by_need(report)]}


def _task_json(task: TaskReport) -> dict[str, object]:
    commit = task.committed
    counts = [each for each in task.lines.values() if each]
    return {
        "label": task.label,
        "title": task.title,
        "state": task.state,
        "reason": task.reason,
        "commit": commit and commit.commit,
        "waits_on": task.waits_on or None,
        "evidence": commit and commit.evidence,
        "doubts": task.doubts,
        "denied": [
            {"tool": call.tool, "call": call.subject, "by": call.by, "rules": call.rules}
            for call in task.denied
        ],
        "files": commit.files if commit else (),
        "added": sum(each[0] for each in counts),
        "removed": sum(each[1] for each in counts),
        "changed_tests": commit.changed_tests if commit else (),
        "judged": commit.judged if commit else None,
        "verdicts": commit.verdicts if commit else (),
        "flaky": commit.flaky if commit else (),
        "known_failing": commit.known_failing if commit else (),
        "screenshots": [each.text for each in task.remarks if each.kind == "screenshot"],
        "kept": task.kept and task.kept.ref,
        "cost": task.usage.cost,
        "seconds": task.seconds,
        "attempts": task.attempts,
        "reviewed": task.reviewed,
        "points": [point.text for point in points_of(task)],
    }
