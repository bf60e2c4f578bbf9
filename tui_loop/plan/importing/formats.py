"""Telling which tool wrote a file, and where such files are usually kept."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tui_loop import limits
from tui_loop.config.model import PlanSettings
from tui_loop.documents import explain_json, parse_json, parse_json_lines
from tui_loop.errors import BadInput
from tui_loop.files import read_exact_text, read_text
from tui_loop.plan.importing import from_beads, from_json, from_markdown
from tui_loop.plan.importing.held_tasks import leave_out_held
from tui_loop.plan.importing.model import ForeignList
from tui_loop.plan.parse import parse
from tui_loop.plan.syntax import LINE_END

ListReader = Callable[[], ForeignList]

_USUAL_PLACES = """
    .kiro/specs/*/tasks.md specs/*/tasks.md .specify/specs/*/tasks.md openspec/changes/*/tasks.md
    conductor/tracks/*/plan.md .taskmaster/tasks/tasks.json tasks/tasks.json prd.json
    scripts/ralph/prd.json .ralph/fix_plan.md @fix_plan.md fix_plan.md IMPLEMENTATION_PLAN.md
    .beads/issues.jsonl .cursor/plans/*.md .planning/phases/*/*PLAN.md docs/plans/*.md
    docs/superpowers/plans/*.md thoughts/shared/plans/*.md tasks/tasks-*.md PRD.md TODO.md tasks.md
""".split()
_MOST_LOOKED_AT = 40
_OBJECT_ON_THE_FIRST_LINE = re.compile(r"\s*+\{.*\}[ \t]*+\n")


def read(path: Path) -> ForeignList:
    """Return the file's tasks, or raise BadInput with what is wrong with it."""
    if not path.exists():
        raise BadInput(f"There is no file {path}. Name the task list to import.")
    if not path.is_file():
        raise BadInput(f"{path} is a folder, a pipe or a device. Name a file that has the list.")
    try:
        form = _form_of(path)
        found = form[1]() if form else None
    except BadInput:
        raise
    except json.JSONDecodeError as error:
        raise explain_json(path, error) from None
    except ValueError as error:
        raise BadInput(f"{path} cannot be imported: {error}. Fix that and import again.") from None
    if found and found.tasks:
        leave_out_held(found)
        if not found.tasks:
            found.if_empty = f"{path.name} has no task that is ready to run."
        return found
    if found is None and parse(read_text(path, limits.PLAN), name=str(path)).tasks:
        raise BadInput(f"{path} has boxes, so it needs no import. Run it with --file.")
    raise BadInput(
        f"{path} has no tasks in a form that import knows: Taskmaster's, Ralph's, beads', "
        "Cursor's, GSD's, or numbered headings. 'tui-loop draft' can make a plan from any text."
    )


def recognised(path: Path) -> str | None:
    """Return what kind of list the file is, if `read` finds tasks in it."""
    try:
        form = _form_of(path)
        return form[0] if form and form[1]().tasks else None
    except (ValueError, BadInput, OSError):
        return None


def _form_of(path: Path) -> tuple[str, ListReader] | None:
    text = LINE_END.sub("\n", read_exact_text(path, limits.IMPORT))
    if path.suffix.lower() in (".json", ".jsonl") or re.match(r'\s*+\[?\s*+\{\s*"', text):
        return _json_form(text, path)
    limits.PLAN.require(len(text), path)  # all of its text would go into the plan
    front = from_markdown.FRONT_MATTER.match(text)
    if front and re.search(r"^todos:[ \t]*(?:#.*)?\n(?:\s*+#.*)*+\s*+- ", front[1], re.MULTILINE):
        return "a Cursor plan", lambda: from_markdown.cursor(text)
    if from_markdown.gsd_tasks(text):
        summary = path.with_name(path.name.replace("PLAN", "SUMMARY"))  # GSD writes it when done
        return "a GSD plan", lambda: from_markdown.gsd(
            text, done=summary != path and summary.exists()
        )
    plan = parse(text, name=str(path))
    has_work = any(not (task.criterion_of or task.is_for_the_person) for task in plan.tasks)
    if not has_work and from_markdown.step_headings(plan):
        return "a plan made of headings", lambda: from_markdown.headings(plan, text)
    return None


def _json_form(text: str, path: Path) -> tuple[str, ListReader] | None:
    data = _json_in(text)
    if isinstance(data, dict) and ("userStories" in data or "stories" in data):
        return "Ralph's list of stories", lambda: from_json.ralph(data)
    if isinstance(data, dict) and from_json.taskmaster_tags(data):
        return "a Taskmaster list", lambda: from_json.taskmaster(data, path)
    rows = data if isinstance(data, list) else [data]
    if from_beads.is_export(rows, path):
        return "a list of beads", lambda: from_beads.beads(rows)
    return None


def _json_in(text: str) -> Any:
    """Return the text's one value, or a list if it has an object on each line."""
    if _OBJECT_ON_THE_FIRST_LINE.match(text):
        rows = parse_json_lines(text)
        return rows if len(rows) > 1 else rows[0]
    return parse_json(text)


def discover(project: Path, settings: PlanSettings) -> dict[Path, bool]:
    """Return the plans with open work in other tools' usual places, newest first.

    Each comes with whether it must be imported.
    """
    paths = {path for pattern in _USUAL_PLACES for path in project.glob(pattern) if path.is_file()}
    found = {}
    for path in sorted(paths, key=lambda each: -each.stat().st_mtime)[:_MOST_LOOKED_AT]:
        try:
            if recognised(path):
                if not all(task.done for task in read(path).tasks):
                    found[path] = True
            elif any(
                task.is_unfinished for task in parse(read_text(path, limits.PLAN), settings).tasks
            ):
                found[path] = False
        except (BadInput, OSError):
            continue
    return found
