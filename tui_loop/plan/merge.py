"""Combining two versions of a plan: the one that a run ticks, and the one that a person edits."""

from __future__ import annotations

import re
from collections import Counter

from tui_loop.plan.match import carry_over, match
from tui_loop.plan.parse import parse
from tui_loop.plan.syntax import LINE_END


def merge_plans(base: str, edited: str, current: str) -> str | None:
    """Return `current` with the edits that turned `base` into `edited`, or None if they clash."""
    old, new, now = map(_plain, (base, edited, current))
    if old == now:
        return edited
    # A box that both sides have ticked is no edit.
    ticked = {_unticked(line): line for line in set(new.split("\n")) & set(now.split("\n"))}
    kept = set(new.split("\n"))
    lines = (
        line if line in kept else ticked.get(_unticked(line), line) for line in old.split("\n")
    )
    merged = now if new == now else carry_over("\n".join(lines), new, now)
    if merged is None or _titles(merged) - (
        _titles(new) | _titles(now)
    ):  # a task would appear twice
        return None
    return in_style_of(current, merged)


def with_new_tasks(base: str, edited: str, current: str) -> str:
    """Return `current` with, at its end, the open tasks that only `edited` has."""
    plan, lines = parse(edited), _plain(edited).split("\n")
    known = {task for other in (base, current) for task in match(parse(other), plan).values()}
    added: list[str] = []
    for task in plan.tasks:
        if task not in known and task.state == "open" and known.issuperset(task.ancestors()):
            added.append(lines[task.line - 1].lstrip())
            after = plan.line_after(task) if task.is_heading else None
            for line in lines[task.line : after - 1 if after else None]:
                if line.strip() and len(line) - len(line.lstrip()) <= task.indent:
                    break
                added.append(line[max(task.indent, 0) :])
    new = "\n".join(added).rstrip()
    return in_style_of(current, f"{_plain(current)}\n{new}\n") if new else current


def _plain(text: str) -> str:
    return LINE_END.sub("\n", text).removesuffix("\n") + "\n"


def in_style_of(model: str, text: str) -> str:
    ending = LINE_END.search(model)
    return text.replace("\n", ending[0]) if ending else text


def _unticked(line: str) -> str:
    return re.sub(r"\[.\]", "[ ]", line, count=1)


def _titles(text: str) -> Counter[str]:
    return Counter(task.title for task in parse(text).tasks)
