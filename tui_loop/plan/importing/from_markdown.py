"""Reading the task lists that are Markdown with no boxes: Cursor's, GSD's, and plain headings."""

from __future__ import annotations

import html
import re
from collections import defaultdict

import msgspec

from tui_loop.plan import phrases
from tui_loop.plan.importing.model import ForeignList, ForeignTask
from tui_loop.plan.model import Plan, Section
from tui_loop.text import listing

FRONT_MATTER = re.compile(r"\A---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
TASK_ELEMENT = re.compile(r"<task(\s[^>]*)?>(.*?)</task>", re.DOTALL)
_ELEMENT = re.compile(r"<([\w-]+)(?:\s[^>]*)?>(.*?)</\1>", re.DOTALL)
_GSD_NEEDS = re.compile(r"^depends_on:([^#\n]*(?:\n *- .*)*)", re.MULTILINE)
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(?:\[.\]\s*)?(\S.*)")
_CHECK_MARK = r"(?:[✅✔✓]\ufe0f?|\[x\])"
# A check mark at either end of a heading is its ticked box. Words are no such mark.
_DONE_MARK = re.compile(rf"^[*_]*{_CHECK_MARK}|{_CHECK_MARK}[*_]*$")
_SOUNDS_DONE = re.compile(rf"{_CHECK_MARK}|[(\[](?:done|completed?)[)\]]|\bDONE\b|\bCOMPLETED?\b")
_WORK_HEADING = re.compile(r"\W*(?:step|task|phase|story|milestone|stage|part|change)\W*\d", re.I)


class _Todo(msgspec.Struct):
    content: str
    id: int | str = ""
    status: str = "pending"
    dependencies: list[int | str] = []


def cursor(text: str) -> ForeignList:
    import yaml

    front = FRONT_MATTER.match(text)
    assert front is not None
    try:
        data = yaml.load(front[1], yaml.BaseLoader)  # every value stays text
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" on line {mark.line + 2}" if mark else ""
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise ValueError(f"its front matter is not valid YAML{where}: {problem}") from None
    todos = msgspec.convert(data["todos"] or [], list[_Todo])
    tasks = [
        ForeignTask(
            str(todo.id or number),
            todo.content,
            done=todo.status in ("completed", "done"),
            needs=list(map(str, todo.dependencies)),
        )
        for number, todo in enumerate(todos, 1)
        if todo.status != "cancelled"
    ]
    context = f"{data.get('overview', '')}\n\n{text[front.end() :]}"
    cancelled = [todo.content for todo in todos if todo.status == "cancelled"]
    left_out = [f"Left out, as cancelled: {listing(cancelled)}."] if cancelled else []
    return ForeignList(str(data.get("name", "")), tasks, context, left_out=left_out)


def gsd(text: str, *, done: bool) -> ForeignList:
    """Read a GSD plan.

    Its elements are not XML: their text has bare `<` and `&`, so no parser takes them.
    """
    tasks = []
    for number, (attributes, inside) in enumerate(TASK_ELEMENT.findall(text), 1):
        parts = {name: _unindented(value) for name, value in _ELEMENT.findall(inside)}
        title = parts.pop("name", "") or parts.get("what-built") or parts.get("decision") or inside
        criteria = [*_items(parts.pop("acceptance_criteria", "")), *_items(parts.pop("done", ""))]
        details = (
            value if name == "action" else f"{name.capitalize()}: {value}"
            for name, value in parts.items()
        )
        tasks.append(
            ForeignTask(
                str(number),
                re.sub(r"^Task \d+:\s*", "", html.unescape(title)),
                html.unescape("\n\n".join(details)),
                done=done,
                criteria=list(map(html.unescape, criteria)),
                by_person="checkpoint" in attributes,
            )
        )
    around = dict(_ELEMENT.findall(TASK_ELEMENT.sub("", text)))
    criteria = _items(around.get("verification", "")) + _items(around.get("success_criteria", ""))
    context = "\n\n".join(
        around[name].strip() for name in ("objective", "context") if name in around
    )
    front = FRONT_MATTER.match(text)
    needs = _GSD_NEEDS.search(front[1]) if front and not done else None
    names = listing(re.findall(r"\w[\w.-]*", needs[1])) if needs else ""
    left_out = [f"This plan depends on {names}. Run that first, if it is not done."]
    return ForeignList("", tasks, context, criteria, left_out if names else [])


def _unindented(text: str) -> str:
    import textwrap

    return textwrap.dedent(text).strip()


def _items(text: str) -> list[str]:
    """Return the items of a list, or else the text as one item."""
    found = [match[1] for line in text.splitlines() if (match := _LIST_ITEM.match(line))]
    return found or ([text.strip()] if text.strip() else [])


def step_headings(plan: Plan) -> list[Section]:
    """Return the numbered headings that are a plan's steps, without those inside them."""
    numbered = [s for s in plan.sections if s.level > 1 and phrases.is_numbered_heading(s.title)]
    if named := [s for s in numbered if _WORK_HEADING.match(s.title) or s.is_batch]:
        numbered = named
    elif numbered:  # bare numbers: the longest run under one heading, the deepest on a tie
        runs: dict[Section | None, list[Section]] = defaultdict(list)
        for section in numbered:
            runs[section.parent].append(section)
        numbered = max(runs.values(), key=lambda run: (len(run), run[0].level))
        numbered = numbered if len(numbered) > 1 else []
    return [s for s in numbered if not any(each in numbered for each in s.lineage()[:-1])]


def headings(plan: Plan, text: str) -> ForeignList:
    lines, steps = text.split("\n"), step_headings(plan)
    ends = [*(section.line - 1 for section in plan.sections[1:]), len(lines)]
    body = {s: "\n".join(lines[s.line : end]) for s, end in zip(plan.sections, ends, strict=True)}
    found = ForeignList(plan.title, [])
    tasks: dict[Section, ForeignTask] = {}
    for section in plan.sections:
        owner = next((tasks[each] for each in reversed(section.lineage()) if each in tasks), None)
        prose = f"{'#' * section.level} {section.title}\n{body[section]}".strip()
        if section in steps or (owner and _WORK_HEADING.match(section.title)):
            done = bool(_DONE_MARK.search(section.title)) or bool(owner and owner.done)
            if not done and _SOUNDS_DONE.search(section.title):
                found.left_out.append(
                    f"'{section.title}' is imported as open. If it is done, tick it."
                )
            task = tasks[section] = ForeignTask(section.title, section.title, body[section], done)
            (owner.subtasks if owner else found.tasks).append(task)
        elif phrases.list_kind(section.title) == "criteria":
            (owner or found).criteria += _items(body[section])
        elif owner:
            owner.details += f"\n{prose}"
        else:
            found.context += f"{prose}\n\n"
    return found
