"""Reading the task lists that are Markdown with no boxes: Cursor's, GSD's, and plain headings."""

from __future__ import annotations

import html
import re
from collections import defaultdict
from typing import NamedTuple

import msgspec

from tui_loop.documents import parse_yaml
from tui_loop.plan import phrases
from tui_loop.plan.importing.held_tasks import read_status
from tui_loop.plan.importing.model import ForeignList, ForeignTask
from tui_loop.plan.model import Plan, Section
from tui_loop.text import listing

# Comments and blank lines may come first: Cursor writes the plan's id there.
FRONT_MATTER = re.compile(r"\A(?:\s|<!--.*?-->)*+---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_TAG = re.compile(r"<(/?)([\w-]++)(\s[^<>]*+)?>")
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


class Element(NamedTuple):
    name: str
    attributes: str
    inside: str
    start: int
    end: int


def elements(text: str, name: str | None = None) -> list[Element]:
    """Return the outermost elements, or those of one name. A tag that never closes is text."""
    tags = [tag for tag in _TAG.finditer(text) if name in (None, tag[2])]
    next_closing: dict[str, re.Match[str]] = {}
    pairs = []
    for tag in reversed(tags):
        if tag[1]:
            next_closing[tag[2]] = tag
        elif tag[2] in next_closing:
            pairs.append((tag, next_closing[tag[2]]))
    found: list[Element] = []
    for opening, closing in reversed(pairs):
        if not found or opening.start() >= found[-1].end:
            inside = text[opening.end() : closing.start()]
            found.append(
                Element(opening[2], opening[3] or "", inside, opening.start(), closing.end())
            )
    return found


def cursor(text: str) -> ForeignList:
    front = FRONT_MATTER.match(text)
    assert front is not None
    first_line = text.count("\n", 0, front.start(1)) + 1
    data = msgspec.convert(parse_yaml(front[1], first_line), dict)
    todos = msgspec.convert(data.get("todos") or [], list[_Todo])
    tasks = [
        ForeignTask(
            str(todo.id or number),
            todo.content,
            done=read_status(todo.status)[0],
            needs=list(map(str, todo.dependencies)),
            held=read_status(todo.status)[1],
        )
        for number, todo in enumerate(todos, 1)
    ]
    context = f"{data.get('overview', '')}\n\n{text[front.end() :]}"
    return ForeignList(str(data.get("name", "")), tasks, context)


def gsd_tasks(text: str) -> list[Element]:
    """Return a GSD plan's tasks. A plan of the type `tdd` has one feature in their place."""
    is_tdd = _front_value(text, "type").strip("\"'") == "tdd"
    return elements(text, "task") or (elements(text, "feature") if is_tdd else [])


def _front_value(text: str, key: str) -> str:
    """Return what the front matter has under a key, as written. It is often not valid YAML."""
    front = FRONT_MATTER.match(text)
    pattern = rf"^( *+){key}:([^#\n]*+).*((?:\n(?:\1[ -].*|$))*+)"
    found = re.search(pattern, front[1], re.MULTILINE) if front else None
    value = (found[2] + found[3]).strip() if found else ""
    return "" if value == "[]" else value


def gsd(text: str, *, done: bool) -> ForeignList:
    """Read a GSD plan.

    Its elements are not XML: their text has bare `<` and `&`, so no parser takes them.
    """
    tasks, written = [], gsd_tasks(text)
    for number, element in enumerate(written, 1):
        parts = {each.name: _unindented(each.inside) for each in elements(element.inside)}
        title = parts.pop("name", "") or parts.get("what-built") or parts.get("decision")
        title = title or parts.get("action") or element.inside  # a checkpoint may have no name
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
                by_person="checkpoint" in element.attributes,
            )
        )
    starts = [0, *(each.end for each in written)]
    ends = [*(each.start for each in written), len(text)]
    rest = "".join(text[start:end] for start, end in zip(starts, ends, strict=True))
    around = {each.name: each.inside for each in elements(rest)}
    criteria = _items(around.get("verification", "")) + _items(around.get("success_criteria", ""))
    context = "\n\n".join(
        around[name].strip() for name in ("objective", "context") if name in around
    )
    criteria += (truth.strip("\"'") for truth in _items(_front_value(text, "truths")))
    return ForeignList("", tasks, context, criteria, [] if done else _gsd_left_out(text))


def _gsd_left_out(text: str) -> list[str]:
    said = []
    if names := listing(re.findall(r"\w[\w.-]*", _front_value(text, "depends_on"))):
        said.append(f"This plan depends on {names}. Run that first, if it is not done.")
    if _front_value(text, "user_setup"):
        said.append("Left out, as for you to do by hand: what the plan lists under user_setup.")
    return said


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
    chosen = set(numbered)
    return [s for s in numbered if chosen.isdisjoint(s.lineage()[:-1])]


def headings(plan: Plan, text: str) -> ForeignList:
    lines, steps = text.split("\n"), set(step_headings(plan))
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
