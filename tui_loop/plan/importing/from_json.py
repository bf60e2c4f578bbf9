"""Reading the task lists that are JSON: Taskmaster's, Ralph's and beads'."""

from __future__ import annotations

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from tui_loop.files import read_text
from tui_loop.plan.importing.model import ForeignList, ForeignTask
from tui_loop.text import listing

_TASKMASTER_RANKS = {"critical": 0, "high": 1, "medium": 2, "low": 3}
_NOT_TO_RUN = ("cancelled", "canceled", "deferred", "tombstone", "pinned", "review")
_Text = str | list[str] | None  # a file that an agent wrote may have a list for any text


class _TaskmasterTask(Struct, rename="camel"):
    id: int | float | str  # some files number a subtask 2.1
    title: str
    description: _Text = None
    details: _Text = None
    test_strategy: _Text = None
    acceptance_criteria: _Text = None
    status: str = "pending"
    priority: str | None = None
    dependencies: list[int | float | str] | None = None
    subtasks: list[_TaskmasterTask] | None = None


class _Story(Struct, rename="camel"):
    title: str
    id: int | str = ""
    description: _Text = None
    notes: _Text = None
    acceptance_criteria: _Text = None
    depends_on: list[int | str] = []
    dependencies: list[int | str] = []
    priority: float | str | None = None
    passes: bool = False


class _Link(Struct):
    depends_on_id: str = ""
    issue_id: str = ""
    type: str = "blocks"

    @property
    def other(self) -> str:
        """The issue that is needed. Files that an agent wrote may have it in `issue_id` alone."""
        return self.depends_on_id or self.issue_id


class _Bead(Struct):
    id: str
    title: str
    description: _Text = None
    design: _Text = None
    notes: _Text = None
    acceptance_criteria: _Text = None
    status: str = "open"
    priority: float | str | None = None
    dependencies: list[_Link] | None = None


def _paragraphs(*parts: _Text) -> str:
    texts = ("\n".join(f"- {each}" for each in p) if isinstance(p, list) else p for p in parts)
    return "\n\n".join(text.strip() for text in texts if text and text.strip())


def _other_fields(story: dict[str, Any]) -> list[str]:
    """Return a story's fields that Ralph does not define. Its agent reads them all the same."""
    return [
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in story.items()
        if value and name not in _Story.__struct_encode_fields__
    ]


def _name(written: float | str) -> str:
    """Return an id as text. The numbers 2 and 2.0 are one id."""
    return written if isinstance(written, str) else str(written).removesuffix(".0")


def _as_list(text: _Text) -> list[str]:
    return text if isinstance(text, list) else [line for line in (text or "").splitlines() if line]


def _not_run(tasks: list[str]) -> list[str]:
    return [f"Left out, as cancelled, deferred or in review: {listing(tasks)}."] if tasks else []


def taskmaster_tags(data: dict[str, Any]) -> dict[str, Any]:
    """Return the task lists in a Taskmaster file, by tag.

    An older file has one list and no tags.
    """
    tags = {"master": data} if isinstance(data.get("tasks"), list) else data
    return {
        tag: value["tasks"]
        for tag, value in tags.items()
        if isinstance(value, dict) and isinstance(value.get("tasks"), list)
    }


def taskmaster(data: dict[str, Any], path: Path) -> ForeignList:
    tags = taskmaster_tags(data)
    state = msgspec.json.decode(read_text(path.parent.parent / "state.json") or "{}", type=dict)
    wanted = (state.get("currentTag"), "master", *tags)
    tag = next((each for each in wanted if isinstance(each, str) and tags.get(each)), wanted[-1])
    dropped: list[str] = []

    def convert(tasks: list[_TaskmasterTask], parent: str) -> list[ForeignTask]:
        siblings = {_name(task.id) for task in tasks}

        def full_id(written: float | str) -> str:
            name = _name(written)
            is_short = parent and name in siblings and not name.startswith(f"{parent}.")
            return f"{parent}.{name}" if is_short else name

        dropped.extend(full_id(task.id) for task in tasks if task.status in _NOT_TO_RUN)
        return [
            ForeignTask(
                full_id(task.id),
                task.title,
                _paragraphs(
                    task.description,
                    task.details,
                    task.test_strategy and f"How to test it: {_paragraphs(task.test_strategy)}",
                ),
                done=task.status in ("done", "completed"),
                criteria=_as_list(task.acceptance_criteria),
                needs=[full_id(need) for need in task.dependencies or ()],
                subtasks=convert(task.subtasks or [], full_id(task.id)),
                rank=(_TASKMASTER_RANKS.get(task.priority or "", 2), len(task.dependencies or ())),
            )
            for task in tasks
            if task.status not in _NOT_TO_RUN
        ]

    found = ForeignList("", convert(msgspec.convert(tags[str(tag)], list[_TaskmasterTask]), ""))
    found.title, found.left_out = "" if tag == "master" else str(tag), _not_run(dropped)
    if others := [name for name, tasks in tags.items() if name != tag and tasks]:
        found.left_out.append(
            f"Only the current tag, {tag}, is imported. For {listing(others)}, make it current "
            "with 'task-master use-tag' and import again."
        )
    return found


def ralph(data: dict[str, Any]) -> ForeignList:
    rows: Any = data.get("userStories", data.get("stories"))
    stories = msgspec.convert(rows, list[_Story])
    tasks = [
        ForeignTask(
            str(story.id or number),
            story.title,
            _paragraphs(story.description, story.notes, *_other_fields(rows[number - 1])),
            done=story.passes,
            criteria=_as_list(story.acceptance_criteria),
            needs=[str(need) for need in (*story.depends_on, *story.dependencies)],
            rank=(_rank(story.priority),),
        )
        for number, story in enumerate(stories, 1)
    ]
    title = data.get("project") or data.get("name") or ""
    return ForeignList(str(title), tasks, str(data.get("description") or ""))


def _rank(priority: float | str | None) -> float:
    if not isinstance(priority, str):
        return float("inf") if priority is None else priority
    digits = priority.lstrip("pP")
    return int(digits) if digits.isdecimal() else _TASKMASTER_RANKS.get(priority.lower(), 2)


def beads(rows: list[Any]) -> ForeignList:
    """Convert beads' rows.

    An epic becomes its issues' parent; a later row replaces one of its id.
    """
    issues = {bead.id: bead for bead in msgspec.convert(rows, list[_Bead])}
    kept = {name: bead for name, bead in issues.items() if bead.status not in _NOT_TO_RUN}
    children: dict[str, list[_Bead]] = defaultdict(list)
    for bead in kept.values():
        children[_bead_parent(bead, kept)].append(bead)

    def convert(bead: _Bead) -> ForeignTask:
        return ForeignTask(
            bead.id,
            bead.title,
            _paragraphs(bead.description, bead.design, bead.notes),
            done=bead.status == "closed",
            criteria=_as_list(bead.acceptance_criteria),
            needs=[link.other for link in bead.dependencies or () if link.type == "blocks"],
            subtasks=[convert(child) for child in children.pop(bead.id, ())],
            rank=(2 if bead.priority is None else _rank(bead.priority),),
        )

    tasks = [convert(bead) for bead in children.pop("", ())]
    for task in (each for top in tasks for each in top.with_subtasks()):
        # An issue stays open when its epic is closed.
        task.done = all(each.done for each in task.with_subtasks())
    if children:
        names = listing([bead.id for each in children.values() for bead in each])
        raise ValueError(f"these issues are each other's parents: {names}")
    dropped = [name for name, bead in issues.items() if bead.status in ("deferred", "review")]
    return ForeignList("", tasks, left_out=_not_run(dropped))


def _bead_parent(bead: _Bead, kept: dict[str, _Bead]) -> str:
    links = (link.other for link in bead.dependencies or () if link.type == "parent-child")
    return next((name for name in links if name in kept), "")
