"""How an investigation ends: with an offer to merge, or with what is known so far."""

from __future__ import annotations

import shlex
import shutil
from collections.abc import Collection

from tui_loop.engine.job.branch import Branch, Offer
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Stop
from tui_loop.modes.investigate.case import FILE, Case, slug_of
from tui_loop.modes.investigate.findings import FOLDER
from tui_loop.modes.investigate.squash import notes_of, squash
from tui_loop.plan import select
from tui_loop.plan.model import Task
from tui_loop.prompts.notes import NOTES
from tui_loop.repo import contents
from tui_loop.text import last_lines, listing, one_line, trim


def how_to_resume(description: str) -> str:
    if len(description) > 200 or "\n" in description:
        return f"tui-loop investigate --resume {slug_of(description)}"
    return shlex.join(["tui-loop", "investigate", *filter(None, [description])])


def _remaining(space: Workspace) -> list[Task]:
    """Return the tasks that are not done. An observation that failed counts as done."""
    assert space.plan_guard is not None
    tasks = (task for task in space.plan_guard.plan.tasks if task.state != "done")
    return [task for task in tasks if task.state != "failed" or not select.observed(task)]


async def unresolved(space: Workspace, case: Case, why: Stop) -> Stop:
    learned = await _learned(space, case) or "Nothing yet."
    left = "\n".join(f"{task.label} {one_line(task.title)}" for task in _remaining(space))
    for heading, text in (("Learned", learned), ("Remains", left or "To pass the replay")):
        body = "\n".join(f"  {line}" for line in text.splitlines())
        space.run.notice(f"{heading}:\n{body}", summary=True)
    return Stop(
        f"Unresolved. {why}\nThe worktree is kept: {space.git.root}\n"
        f"To go on: {how_to_resume(case.description)}"
    )


async def _learned(space: Workspace, case: Case) -> str:
    name = space.git.inside(space.project / NOTES) or NOTES
    before = (await contents.content_in(space.git, case.base, name)).decode(errors="replace")
    known = set(before.splitlines())
    notes = (line for line in notes_of(space).splitlines() if line not in known)
    facts = [
        *(f"Reproduction: {one_line(str(step), 200)}" for step in case.reproduction),
        *(f"Last seen: {line}" for line in case.symptom.splitlines()[:1]),
        *([f"Cause: {case.cause}"] if case.cause else []),
        *(f"Eliminated: {each}" for each in case.eliminated),
        last_lines(trim("\n".join(filter(str.strip, notes)), 6000), 40),
    ]
    return "\n".join(facts).strip()


async def conclude(
    space: Workspace, case: Case, branch: Branch, their_plans: Collection[str], *, approved: bool
) -> str | None:
    """Offer the fix, and return the closing words.

    Return None if a session has resolved a merge conflict, so that the fix must be proven again.
    """
    run = space.run
    await squash(space, case, their_plans)
    if case.cause:
        run.notice(f"Cause: {case.cause}", summary=True)
    if skipped := [task.title for task in _remaining(space)]:
        run.notice(f"These steps were skipped: {listing(skipped)}.", "warning", summary=True)
    offer = Offer(
        title=f"Fix: {one_line(case.description or case.cause, 100)}",
        report=await _learned(space, case),
        task=f"Fix: {case.description}\n\nThe cause: {case.cause}",
        resume_command=how_to_resume(case.description),
        may_resolve=approved or case.yes,
    )
    branch.answer(case.finish)
    fate = await branch.finish(space, offer)
    if fate == "resolved":
        return None
    case.finish = None
    case.save(space.git.state_dir / FILE)
    proven = "The reproduction failed before the fix, and passes after it."
    if fate in ("keep", "pr"):
        return (
            f"{proven} The fix is not merged.\nTo be asked again: {how_to_resume(case.description)}"
        )
    await remove(space, branch)
    return f"{proven} {'Nothing is left to merge' if fate == 'empty' else 'The fix is merged'}."


async def remove(space: Workspace, branch: Branch) -> None:
    """Keep the investigation's files with the run, and remove its worktree and its branch."""
    kept = space.run.record.folder / "investigation"
    shutil.copytree(space.project / FOLDER, kept, symlinks=True, dirs_exist_ok=True)
    if notes := notes_of(space):
        (kept / NOTES).write_bytes(notes.encode(errors="replace"))
    await branch.remove()
