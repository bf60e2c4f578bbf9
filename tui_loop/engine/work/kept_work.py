"""Keeping work that will not be committed, and telling the person where it is."""

from __future__ import annotations

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from tui_loop.engine.folders.folder import Folder
from tui_loop.engine.run.run import Run
from tui_loop.engine.work.candidate import Candidate
from tui_loop.protocol.events import WorkKept
from tui_loop.records.journal import Interruption, JournalEntry
from tui_loop.repo import shelf, submodules
from tui_loop.repo.commit_screening import unfit_files

LAST_LINES = 20  # of a session's output, that an interruption keeps


@dataclass(frozen=True, slots=True)
class Kept:
    ref: str | None
    paths: list[str]  # those on the ref
    aside: dict[str, str]  # those that no ref may hold, and where each went
    objections: dict[str, str]  # why no commit may hold a path of either kind


async def keep(
    folder: Folder,
    entry: JournalEntry,
    candidate: Candidate,
    kind: str,
    keep_as: tuple[str, str] | None = None,
) -> Kept:
    """Put the candidate on a ref, and the files that a ref must not hold aside."""
    git, changes = folder.git, candidate.changes
    name, message = keep_as or (
        shelf.new_name(kind, entry.label),
        f"tui-loop: {kind}: {entry.title}",
    )
    ref, objections = None, dict(changes.held)
    if changes.paths:
        ref = await shelf.keep_tree(git, name, candidate.tree, candidate.base, message)
        objections |= await unfit_files(git, folder.screen, candidate.base, candidate.commit)
    folder.note_kept(candidate.tree)
    aside = folder.set_aside(changes.held, name)
    for path in changes.submodules:
        patch = git.aside / name.replace("/", "-") / f"{path}.patch"
        if await submodules.take_out_changes(git, path, patch):
            aside[path] = str(patch)
    return Kept(ref, changes.paths, aside, objections)


def tell_kept(run: Run, entry: JournalEntry, kept: Kept, *, can_redo: bool = True) -> None:
    if kept.paths or kept.aside:
        hint = shelf.how_to_restore(run.git.root, kept.ref, kept.paths) if kept.ref else ""
        redo = _how_to_redo(run, entry) if kept.ref and can_redo else ""
        paths = tuple(kept.paths)
        run.emit(WorkKept(entry.item, kept.ref, paths, kept.aside, hint, redo, kept.objections))


def _how_to_redo(run: Run, entry: JournalEntry) -> str:
    """Return the command that runs a plan's task again from its kept work, if the job is one."""
    info, plan = run.record.info, entry.plan_file(run.git.root)
    if not info.traits.is_on_plan or entry.kind != "task" or not plan or not entry.label:
        return ""
    # A branch's plan is named as it is in the person's own checkout.
    inside = plan if entry.plan_is_outside else os.path.relpath(plan, run.project)
    name = os.path.relpath(Path(info.project, inside), info.cwd)
    file = "" if name == "PLAN.md" else f" --file {shlex.quote(name)}"
    return f"tui-loop redo {entry.label} --from-kept{file}"


def interruption_of(
    entry: JournalEntry, ended: float, lines: list[str], ref: str | None
) -> Interruption:
    last_lines = "\n".join(lines).splitlines()[-LAST_LINES:]
    return Interruption(
        kind=entry.kind,
        label=entry.label,
        title=entry.title,
        phase=entry.phase,
        time=ended,
        seconds=ended - entry.started,
        last_lines=[line[:300] for line in last_lines],
        item=entry.item,
        ref=ref,
        resumable=entry.resumable,
    )
