"""Reading beads' export. What `bd ready` leaves out is held back."""

from __future__ import annotations

from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from tui_loop.plan.importing.from_json import Text, as_list, paragraphs, rank_of
from tui_loop.plan.importing.held_tasks import read_status
from tui_loop.plan.importing.model import ForeignList, ForeignTask
from tui_loop.plan.parse import MAX_DEPTH
from tui_loop.text import listing, plural

_NO_WORK = ("gate", "message", "merge-request", "agent", "role", "rig", "event")
_APART = {"tombstone": "deleted", "pinned": "pinned"}  # statuses, each with our word for it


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
    issue_type: str | None = None
    description: Text = None
    design: Text = None
    notes: Text = None
    acceptance_criteria: Text = None
    status: str | None = None
    priority: float | str | None = None
    dependencies: list[_Link] | None = None
    defer_until: str | None = None
    pinned: bool | None = None
    ephemeral: bool | None = None
    is_template: bool | None = None

    def linked(self, kind: str) -> list[str]:
        return [link.other for link in self.dependencies or () if link.type.casefold() == kind]


def is_export(rows: list[Any], path: Path) -> bool:
    """Return whether beads wrote these rows. It leaves out an empty field, even the type."""
    usual = {"id", "title"}
    if path.name != "issues.jsonl":
        usual |= {"priority", "created_at"}
    fields = (row.keys() for row in rows if isinstance(row, dict))
    return any("issue_type" in names or names >= usual for names in fields)


def beads(rows: list[Any]) -> ForeignList:
    """Convert beads' rows.

    An epic becomes its issues' parent; a later row replaces one of its id.
    """
    own = [row for row in rows if not isinstance(row, dict) or row.get("_type", "issue") == "issue"]
    issues = {bead.id: bead for bead in msgspec.convert(own, list[_Bead])}
    # A deleted or a pinned issue blocks nothing, and holds none of its children back.
    apart = {name: read_status(bead.status)[1] for name, bead in issues.items()}
    apart = {name: why for name, why in apart.items() if why in _APART}
    children: dict[str, list[_Bead]] = defaultdict(list)
    for bead in issues.values():
        if bead.id not in apart:
            parents = (each for each in bead.linked("parent-child") if each not in apart)
            children[next((each for each in parents if each in issues), "")].append(bead)
    unplaced = issues.keys() - apart.keys()

    def convert(bead: _Bead, depth: int) -> ForeignTask:
        if depth > MAX_DEPTH or bead.id not in unplaced:
            raise ValueError(f"'{bead.id}' has no id, or over {MAX_DEPTH} levels of parents")
        unplaced.remove(bead.id)
        subtasks = [convert(child, depth + 1) for child in children.get(bead.id, ())]
        needs = [each for each in bead.linked("blocks") if each not in apart]
        for spawner in bead.linked("waits-for"):
            needs += [child.id for child in children.get(spawner, ()) if child is not bead]
        is_closed = read_status(bead.status)[0]
        return ForeignTask(
            bead.id,
            bead.title,
            paragraphs(bead.description, bead.design, bead.notes),
            # An issue stays open when its epic is closed.
            done=is_closed and all(each.done for each in subtasks),
            criteria=as_list(bead.acceptance_criteria),
            needs=needs,
            subtasks=subtasks,
            rank=(2 if bead.priority is None else rank_of(bead.priority),),
            held="" if is_closed else _why_held(bead, has_children=bool(subtasks)),
        )

    found = ForeignList("", [convert(bead, 1) for bead in children.get("", ())])
    if unplaced:
        raise ValueError(f"these issues are each other's parents: {listing(sorted(unplaced))}")
    for status, in_words in _APART.items():
        if names := [name for name, why in apart.items() if why == status]:
            found.left_out.append(f"Left out, as {in_words}: {listing(names)}.")
    if others := len(rows) - len(own):
        found.left_out.append(f"Left out, as memories: {plural(others, 'row')}.")
    return found


def _why_held(bead: _Bead, *, has_children: bool) -> str:
    kind = (bead.issue_type or "").casefold()
    if why := read_status(bead.status)[1]:
        return why
    if bead.defer_until and _is_ahead(bead):
        return "deferred"
    if bead.linked("conditional-blocks"):
        return "meant to run only if another issue fails"
    if any(each.startswith("external:") for each in bead.linked("blocks")):
        return "waiting for another project"
    if kind in _NO_WORK or (kind == "molecule" and not has_children):
        return f"no task, but of the type {kind}"
    flags = {"pinned": bead.pinned, "ephemeral": bead.ephemeral, "a template": bead.is_template}
    return next((why for why, is_set in flags.items() if is_set), "")


def _is_ahead(bead: _Bead) -> bool:
    try:
        until = datetime.fromisoformat((bead.defer_until or "").strip())
    except ValueError:
        raise ValueError(
            f"{bead.id} is deferred until {bead.defer_until!r}, which is no date such as 2030-01-31"
        ) from None
    return until.replace(tzinfo=until.tzinfo or UTC) > datetime.now(UTC)
