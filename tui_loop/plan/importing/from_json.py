"""Reading the task lists that are JSON: Taskmaster's and Ralph's."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from tui_loop import limits
from tui_loop.documents import explain_json, parse_json
from tui_loop.files import read_text
from tui_loop.plan.importing.held_tasks import read_status
from tui_loop.plan.importing.model import ForeignList, ForeignTask
from tui_loop.text import listing

_TASKMASTER_RANKS = {"critical": 0, "high": 1, "medium": 2, "low": 3}
Text = str | list[str] | None  # a file that an agent wrote may have a list for any text


class _TaskmasterTask(Struct, rename="camel"):
    id: int | float | str  # some files number a subtask 2.1
    title: str
    description: Text = None
    details: Text = None
    test_strategy: Text = None
    acceptance_criteria: Text = None
    status: str | None = None
    priority: str | None = None
    dependencies: list[int | float | str] | None = None
    subtasks: list[_TaskmasterTask] | None = None


class _Story(Struct, rename="camel"):
    title: str
    id: int | str = ""
    description: Text = None
    notes: Text = None
    acceptance_criteria: Text = None
    depends_on: list[int | str] = []
    dependencies: list[int | str] = []
    priority: float | str | None = None
    passes: bool = False
    status: str | None = None  # some forks of Ralph have this in place of `passes`


def paragraphs(*parts: Text) -> str:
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


def as_list(text: Text) -> list[str]:
    return text if isinstance(text, list) else [line for line in (text or "").splitlines() if line]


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
    state = _taskmaster_state(path.parent.parent / "state.json")
    wanted = (state.get("currentTag"), "master", *tags)
    tag = next((each for each in wanted if isinstance(each, str) and tags.get(each)), wanted[-1])

    def convert(tasks: list[_TaskmasterTask], parent: str) -> list[ForeignTask]:
        siblings = {_name(task.id) for task in tasks}

        def full_id(written: float | str) -> str:
            name = _name(written)
            is_short = parent and name in siblings and not name.startswith(f"{parent}.")
            return f"{parent}.{name}" if is_short else name

        return [
            ForeignTask(
                full_id(task.id),
                task.title,
                paragraphs(
                    task.description,
                    task.details,
                    task.test_strategy and f"How to test it: {paragraphs(task.test_strategy)}",
                ),
                done=read_status(task.status)[0],
                criteria=as_list(task.acceptance_criteria),
                needs=[full_id(need) for need in task.dependencies or ()],
                subtasks=convert(task.subtasks or [], full_id(task.id)),
                rank=(rank_of(task.priority or "medium"), len(task.dependencies or ())),
                held=read_status(task.status)[1],
            )
            for task in tasks
        ]

    found = ForeignList("", convert(msgspec.convert(tags[str(tag)], list[_TaskmasterTask]), ""))
    _hold_those_with_unknown_needs(found)
    found.title = "" if tag == "master" else str(tag)
    if others := [name for name, tasks in tags.items() if name != tag and tasks]:
        found.left_out.append(
            f"Only the current tag, {tag}, is imported. For {listing(others)}, make it current "
            "with 'task-master use-tag' and import again."
        )
    return found


def _hold_those_with_unknown_needs(found: ForeignList) -> None:
    """Taskmaster starts a task only when each one that it needs is there, and is done."""
    everything = [each for task in found.tasks for each in task.with_subtasks()]
    known = {task.id for task in everything}
    for task in everything:
        unknown = [need for need in task.needs if need not in known]
        if unknown and not task.done and not task.held:
            task.held = f"waiting for {listing(unknown)}, which the list lacks"


def _taskmaster_state(path: Path) -> dict[str, Any]:
    text = read_text(path, limits.SETTINGS)
    try:
        return msgspec.convert(parse_json(text or "{}"), dict)
    except ValueError as error:
        raise explain_json(path, error) from None


def ralph(data: dict[str, Any]) -> ForeignList:
    rows: Any = data.get("userStories", data.get("stories"))
    stories = msgspec.convert(rows, list[_Story])
    tasks = [
        ForeignTask(
            str(story.id or number),
            story.title,
            paragraphs(story.description, story.notes, *_other_fields(rows[number - 1])),
            done=story.passes or read_status(story.status)[0],
            criteria=as_list(story.acceptance_criteria),
            needs=[str(need) for need in (*story.depends_on, *story.dependencies)],
            rank=(rank_of(story.priority),),
            held="" if story.passes else read_status(story.status)[1],
        )
        for number, story in enumerate(stories, 1)
    ]
    title = data.get("project") or data.get("name") or ""
    return ForeignList(str(title), tasks, str(data.get("description") or ""))


def rank_of(priority: float | str | None) -> float:
    if not isinstance(priority, str):
        return float("inf") if priority is None else priority
    digits = priority.strip().lstrip("pP")
    return int(digits) if digits.isdecimal() else _TASKMASTER_RANKS.get(priority.strip().lower(), 2)
